"""The endpoints of the region. Importing this package registers them."""
