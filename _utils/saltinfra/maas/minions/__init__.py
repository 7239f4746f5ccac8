"""Makes deployed machines Salt minions: their user data, their keys, and what a master checks."""
