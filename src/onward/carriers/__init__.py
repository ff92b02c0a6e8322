"""Carriers: what stores a parcel on its way, and says who holds the task."""
