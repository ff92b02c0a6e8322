"""The parts of the spare checkout, in which Onward runs the checks on other trees."""
