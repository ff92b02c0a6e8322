"""Reading plans, and deciding what may start next."""
