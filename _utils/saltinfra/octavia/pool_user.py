"""Listeners and L7 policies: the kinds that send traffic to a pool of their load balancer."""

from collections.abc import Hashable, Iterable
from typing import Any, ClassVar

from saltinfra.core.errors import InfraError
from saltinfra.core.kind import Difference, Item, released
from saltinfra.core.plan import Events, Failed, Obj
from saltinfra.octavia.all_or_nothing import filled, goes_ahead
from saltinfra.octavia.kind import E, OctaviaKind

PROXIES = ("PROXY", "PROXYV2")
POOL_PROTOCOLS = {
    "HTTP": ("HTTP", *PROXIES),
    "TERMINATED_HTTPS": ("HTTP", *PROXIES),
    "HTTPS": ("HTTPS", "TCP", *PROXIES),
    "TCP": ("HTTP", "HTTPS", "TCP", *PROXIES),
    "UDP": ("UDP",),
    "SCTP": ("SCTP",),
}


def after_run(item: Item[Any], key: str) -> Any:
    """A plain field's value once the run is done."""
    return getattr(item.spec, key) if item.spec.has(key) else (item.live or {}).get(key)


def check_protocols(listener: Item[Any], pool: Item[Any]) -> None:
    front, back = after_run(listener, "protocol"), after_run(pool, "protocol")
    if front and back and back not in POOL_PROTOCOLS.get(front, ()):
        takes = ", ".join(POOL_PROTOCOLS.get(front, ["none"]))
        raise InfraError(
            f"the pool `{pool.name}` is {back}; the pools that a {front} listener takes: {takes}"
        )


class PoolUser(OctaviaKind[E]):
    pool_key: ClassVar[str]

    @property
    def pools(self) -> OctaviaKind[Any]:
        return self.service.pools(self.balancer)

    def listener_of(self, item: Item[E]) -> Item[Any]:
        return item

    def held_pool(self, obj: Obj) -> Item[Any] | None:
        """The pool that the object uses now."""
        id = obj.get(f"{self.pool_key}_id")
        try:
            return self.pools.with_id(id) if id else None
        except KeyError:  # created between the two lists
            return None

    def id_for(self, key: str, reference: str) -> str | None:
        pool = self.pools.find(reference).live
        return pool["id"] if pool else None

    def name_for(self, key: str, id: str) -> str:
        pool = self.held_pool({f"{key}_id": id})
        if pool is None:
            return id
        return pool.name if pool.live else f"{pool.name} (replaced)"

    def compared(self, obj: Obj, wanted: Obj) -> tuple[Obj, Obj]:
        old, values = super().compared(obj, wanted)
        if old.get(self.pool_key):
            old[self.pool_key] = self.name_for(self.pool_key, old[self.pool_key])
        return old, values

    def check(self, item: Item[E], change: Difference) -> None:
        super().check(item, change)
        if reference := change.values.get(self.pool_key):
            check_protocols(self.listener_of(item), self.pools.find(reference))

    def plan_entries(self) -> Events:
        """An entry that cannot be planned keeps the pool that it uses now."""
        held = {item.path: self._release_of(item.live) for item in self.items if item.live}
        for event in super().plan_entries():
            if isinstance(event, Failed):
                event.gives = [*event.gives, *held.get(event.path, ())]
            yield event

    def diverts(self, item: Item[E]) -> bool:
        """Whether the requests that it would send to a new pool are being served elsewhere."""
        return bool(item.live and (held := self.held_pool(item.live)) and held.live)

    def prerequisites(self, item: Item[E], change: Difference) -> list[Hashable]:
        """Traffic leaves a pool only once the next one has its members."""
        reference = change.values.get(self.pool_key)
        if not (reference and self.diverts(item)):
            return []
        path = self.pools.find(reference).path
        return [filled((*path, "members")), goes_ahead(path)]

    def uses(self, item: Item[E], change: Difference) -> Iterable[Item[Any]]:
        reference = change.values.get(self.pool_key)
        return [self.pools.find(reference)] if reference else []

    def releases(self, item: Item[E], change: Difference) -> Iterable[Hashable]:
        return self._release_of(item.obj)

    def _release_of(self, obj: Obj) -> list[Hashable]:
        id = obj.get(f"{self.pool_key}_id")
        return [released("pool", id)] if id else []

    def nested(self, item: Item[E]) -> Obj:
        body = super().nested(item)
        body.pop(f"{self.pool_key}_id", None)
        reference = getattr(item.spec, self.pool_key)
        return body | ({self.pool_key: {"name": self.pools.find(reference).name}} if reference else {})
