"""A task's pull request: opening it, following it and merging it."""
