"""Ignored files and packages that the agent has changed, and whether a pass needs them."""
