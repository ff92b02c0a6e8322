"""Hidden checks: checks whose command and output the agent is not shown."""
