"""`min_healthy` on a pool: traffic moves to it, and its old members go, only once enough members are up."""
