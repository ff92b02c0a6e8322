"""The demo: real runs in scratch folders, with a scripted stand-in for the agent."""
