"""Turns machine templates and a sheet into ordinary entries, before anything is validated."""
