"""A task's state: where it stands, and the transitions that are the only way to change it."""
