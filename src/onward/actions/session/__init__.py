"""Listing and auditing the agents' own sessions."""
