"""Terminals that agents drive and people watch, all kept by one host."""
