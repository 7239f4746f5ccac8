"""The endpoints of machines and devices. Importing a module registers its routes."""

from sandbox.maas.nodes.api import (
    actions,
    bcaches,
    blockdevices,
    events,
    groups,
    hosts,
    interfaces,
    links,
    results,
    search,
)

__all__ = [
    "actions",
    "bcaches",
    "blockdevices",
    "events",
    "groups",
    "hosts",
    "interfaces",
    "links",
    "results",
    "search",
]
