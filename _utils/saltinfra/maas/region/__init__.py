"""The region's settings, groups of machines, DNS, users and the like."""
