"""A machine's disks: the pillar and the machine become two `Storage`s, and their difference the plan."""
