"""A task's own checkout: making it, setting it up, landing its work and removing it."""
