"""Running tasks on other machines, which Temporal coordinates."""
