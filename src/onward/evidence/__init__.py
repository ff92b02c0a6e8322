"""What really happened, and what it says about an agent's account."""
