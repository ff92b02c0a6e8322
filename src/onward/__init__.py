"""Onward keeps coding-agent work moving. Its public surface is the command line."""
