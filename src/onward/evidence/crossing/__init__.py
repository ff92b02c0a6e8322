"""Crossing the tests with the code: the original tests on the new code, and the reverse."""
