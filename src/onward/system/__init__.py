"""Git, processes, files, locks and shell syntax: all that differs by system."""
