"""What listeners and L7 policies share: each may send traffic to a pool of its load balancer."""

from collections.abc import Hashable, Iterator
from typing import Any

from saltinfra.core.bundles import goes_ahead
from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Obj, Order
from saltinfra.core.planning.item import Difference, Item, released
from saltinfra.octavia.octavia_kind import OctaviaKind, after_run
from saltinfra.octavia.step_keys import filled

PROXIES = ("PROXY", "PROXYV2")
POOL_PROTOCOLS = {
    "HTTP": ("HTTP", *PROXIES),
    "TERMINATED_HTTPS": ("HTTP", *PROXIES),
    "HTTPS": ("HTTPS", "TCP", *PROXIES),
    "TCP": ("HTTP", "HTTPS", "TCP", *PROXIES),
    "UDP": ("UDP",),
    "SCTP": ("SCTP",),
}


def check_protocols(listener: Item[Any], pool: Item[Any]) -> None:
    front, back = after_run(listener, "protocol"), after_run(pool, "protocol")
    if front and back and back not in POOL_PROTOCOLS.get(front, ()):
        takes = ", ".join(POOL_PROTOCOLS.get(front, ["none"]))
        raise InfraError(
            f"the pool `{pool.name}` is {back}; the pools that a {front} listener takes: {takes}"
        )


def check_pool(kind: OctaviaKind[Any], listener: Item[Any], change: Difference) -> None:
    if reference := change.values.get(kind.pool_key):
        check_protocols(listener, kind.pools.collection.find(reference))


def joins_pool(kind: OctaviaKind[Any], change: Difference, diverts: bool) -> Iterator[Order]:
    """`diverts`: the requests are served elsewhere now, so they move only once the pool has its members."""
    if reference := change.values.get(kind.pool_key):
        pool = kind.pools.collection.find(reference).path
        yield Order(needs=[pool, filled((*pool, "members")), goes_ahead(pool)] if diverts else [pool])


def leaves_pool(kind: OctaviaKind[Any], obj: Obj) -> list[Hashable]:
    """The key that lets the pool which `obj` uses now be deleted."""
    id = obj.get(f"{kind.pool_key}_id")
    return [released("pool", id)] if id else []
