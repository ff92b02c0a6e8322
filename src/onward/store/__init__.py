"""What Onward keeps: one SQLite file, and a folder for each run."""
