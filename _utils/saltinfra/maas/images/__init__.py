"""Boot sources, the selections that are imported from them, and custom images."""
