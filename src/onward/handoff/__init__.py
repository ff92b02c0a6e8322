"""HANDOFF.md: reading every dialect, writing ours, and holding it against the repository."""
