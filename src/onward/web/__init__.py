"""The board's server: check who asks, call one action, and push what changes."""
