"""Which requests carry out the changes to a load balancer."""
