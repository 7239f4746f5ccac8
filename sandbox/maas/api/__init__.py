"""The endpoints of the region. Importing this package registers them."""

from sandbox.maas.api import (
    boot_resources,
    boot_sources,
    config,
    controllers,
    dns,
    domains,
    fabrics,
    groups,
    ipaddresses,
    ranges,
    repositories,
    scripts,
    snippets,
    subnets,
    users,
)

__all__ = [
    "boot_resources",
    "boot_sources",
    "config",
    "controllers",
    "dns",
    "domains",
    "fabrics",
    "groups",
    "ipaddresses",
    "ranges",
    "repositories",
    "scripts",
    "snippets",
    "subnets",
    "users",
]
