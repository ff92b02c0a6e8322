"""Opening and driving terminals."""
