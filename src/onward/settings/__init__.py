"""Files that people write: settings and charters."""
