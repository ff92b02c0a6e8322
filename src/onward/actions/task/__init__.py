"""Starting, following and steering a task."""
