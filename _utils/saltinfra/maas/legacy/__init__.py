"""The old maasng formula's functions, as adapters over the planner. Nothing else imports them."""
