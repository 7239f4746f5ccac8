"""AWS WAF: v2 and Classic."""
