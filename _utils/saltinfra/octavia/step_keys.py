"""The keys by which one Octavia write waits for others."""

from collections.abc import Hashable

from saltinfra.core.plan import Path

QUOTAS = "quotas"  # every quota of this run is written


def filled(members: Path) -> Hashable:
    """The pool has all of its new members, and those that the run puts in service again."""
    return "filled", members


def disabled(path: Path) -> Hashable:
    """The listener or policy is disabled, so a write to it or its children does not take effect yet."""
    return "disabled", path


def arrived(listener: Path) -> Hashable:
    """The listener's new policies are in force, beside its old ones."""
    return "arrived", listener


def switched(listener: Path) -> Hashable:
    """The listener has its new default pool, and the policies that it keeps have their new targets."""
    return "switched", listener


def routed(listener: Path) -> Hashable:
    """All of the listener's policies are as declared."""
    return "routed", listener


def admitted(path: Path) -> Hashable:
    """The gate of the pool that the listener or policy moves traffic to has opened."""
    return "admitted", path


def cleared(balancer: Path) -> Hashable:
    """The probe policies that a killed run left on the load balancer are gone."""
    return "cleared", balancer
