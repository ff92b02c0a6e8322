"""HANDOFF.md: reading every dialect, writing ours, and comparing it with the repository."""
