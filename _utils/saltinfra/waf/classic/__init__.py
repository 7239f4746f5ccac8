"""AWS WAF Classic, global and regional, and its translation to WAFv2."""
