"""The code that runs in the OpenStack environment, in one process for each service."""
