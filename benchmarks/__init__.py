"""`make bench`: workloads through real `salt-call`, beside plain HTTP. See docs/performance.md."""
