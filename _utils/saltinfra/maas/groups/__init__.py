"""`machine_groups`: any few machines that fit, found again by a tag and planned as ordinary machines."""
