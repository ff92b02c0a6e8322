"""Running tasks on other machines."""
