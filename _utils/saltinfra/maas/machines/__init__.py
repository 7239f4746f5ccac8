"""Machines, from enlistment to release."""
