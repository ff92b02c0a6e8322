"""What Onward keeps: one SQLite file, and a folder for each run."""

DATABASE_FILE = "onward.db"  # in the state folder
