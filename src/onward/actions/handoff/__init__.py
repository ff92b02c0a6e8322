"""Writing and checking handoffs."""
