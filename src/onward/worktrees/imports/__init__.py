"""Finding out whose code a check would import: the worktree's, or another checkout's."""
