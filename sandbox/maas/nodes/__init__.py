"""Machines and devices."""

from sandbox.maas.simulator import Simulator


class NodeEvents(Simulator):
    """What happens to machines outside the API."""
