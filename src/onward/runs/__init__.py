"""The supervisor: one detached process for each run."""
