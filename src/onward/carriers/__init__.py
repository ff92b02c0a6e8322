"""Carriers: what stores a parcel on its way, and says who has the task."""
