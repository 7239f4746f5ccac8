"""Spaces, fabrics, VLANs, subnets and IP ranges."""
