"""Sessions in the agents' own files: finding them and reading them."""
