"""Packing a whole task into one file, and unpacking one that a stranger may have made."""
