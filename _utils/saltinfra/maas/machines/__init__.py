"""Machines, from enlistment to release. Start with `machines`, then `writer` and `life_cycle`."""
