"""Plain types and errors. No I/O."""
