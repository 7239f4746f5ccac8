"""AWS WAFv2."""
