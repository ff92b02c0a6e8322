"""Handing a task to another person or machine."""
