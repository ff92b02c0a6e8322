"""The guard: a verdict at the end of each turn of a session that a person started."""
