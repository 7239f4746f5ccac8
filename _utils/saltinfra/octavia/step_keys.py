"""The keys by which one Octavia write waits for others."""

from collections.abc import Hashable

from saltinfra.core.plan import Path

QUOTAS = "quotas"  # every quota of this run is written


def filled(members: Path) -> Hashable:
    """The pool has all of its new members."""
    return "filled", members


def disabled(path: Path) -> Hashable:
    """The listener or policy is disabled, so a write to it or its children does not take effect yet."""
    return "disabled", path


def whole(path: Path) -> Hashable:
    """The listener or policy has all of its children, and is enabled again."""
    return "whole", path
