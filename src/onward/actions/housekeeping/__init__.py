"""What Onward has cost, what it keeps on disk, and cleaning that up."""
