"""One file for each verb. Actions are synchronous and never print or prompt."""
