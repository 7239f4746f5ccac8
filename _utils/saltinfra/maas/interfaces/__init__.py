"""A machine's interfaces and their links to subnets."""
