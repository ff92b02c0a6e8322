"""Bringing a task's work onto its base, and removing its worktree."""
