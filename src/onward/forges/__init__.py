"""Issues and pull requests on the host of a repository's remote."""
