"""`infra.reinstall`: wipes and deploys machines a few at a time, each drained from its pools meanwhile."""
