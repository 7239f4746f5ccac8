"""Work that spans services: the plan of a whole site, and an apply that is held to a saved plan."""
