"""Ignored files and installed packages that the agent has changed, and whether a pass needs them."""
