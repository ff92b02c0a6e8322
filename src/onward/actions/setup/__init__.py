"""Setting Onward up on a machine."""
