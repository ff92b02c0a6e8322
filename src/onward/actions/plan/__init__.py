"""What a user can do with a plan."""
