"""The address pool: named addresses that MAAS reserves for hosts which it does not manage."""
