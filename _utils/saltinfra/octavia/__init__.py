"""OpenStack Octavia (LBaaS v2)."""
