"""Working from a forge's issues."""
