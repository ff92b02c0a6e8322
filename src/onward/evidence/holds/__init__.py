"""The inspection of work that is about to land or leave. What it finds is a hold."""
