"""Reads a pillar, plans, applies and waits. It knows no service, and nothing of Salt."""
