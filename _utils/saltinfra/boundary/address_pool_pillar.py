"""The ext_pillar `maas_address_pool`."""

import logging
import time
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from saltinfra.boundary.ext_pillar import NO_EARLIER_ANSWER, ExtPillar, Options, RegionCache, digest
from saltinfra.boundary.salt_call import SaltCall
from saltinfra.core import clock
from saltinfra.core.errors import InfraError
from saltinfra.core.messages import some
from saltinfra.core.plan import Obj
from saltinfra.maas.pool import sync
from saltinfra.maas.pool.holdings import node_addresses
from saltinfra.maas.pool.hosts import Found, as_pillar, look_up, read_names
from saltinfra.maas.pool.spec import RELEASED, Pool, read_pool

log = logging.getLogger(__name__)

NAME = "maas_address_pool"


class PoolOptions(Options):
    reserve: bool = False
    """Reserve missing addresses while the pillar renders, in test mode too."""


def _addresses(minion: str, call: SaltCall, options: PoolOptions) -> Obj:
    pool = read_pool(call).checked()
    is_needed = any(host.wish != RELEASED for host in pool.hosts)
    found = Lookup(call, pool, options).addresses(minion) if is_needed else {}
    if missing := _missing(found):
        log.warning("%s: not reserved yet, so left out of the pillar of %s: %s", NAME, minion, some(missing))
    return as_pillar(pool, found)


def _missing(found: Found) -> list[str]:
    return [f"{host.network}:{host.name}" for host, ip in found.items() if not ip]


render = ExtPillar(
    NAME, "maas_addresses", PoolOptions, _addresses, ("address_pool", "cluster_networks")
).render


class Lookup:
    """Finds the addresses for one render. What it caches is about the region, so any pool can use it."""

    def __init__(self, call: SaltCall, pool: Pool, options: PoolOptions) -> None:
        self._call, self._pool, self._options = call, pool, options
        self._cache = RegionCache(NAME, call, options)

    def addresses(self, minion: str) -> Found:
        return self._cache.answer(minion, self._current, self._last_good)

    def _current(self) -> Found:
        found = self._look_up(self._cache.fresh)
        if self._options.reserve and not all(found.values()):
            with self._cache.locked():
                # Another render may have reserved them while this one waited.
                found = self._look_up(self._cache.read_unless_fresh)
                if not all(found.values()):
                    found = self._reserve(found)
        return found

    def _last_good(self) -> tuple[Found, float]:
        """What the cache knows of this pool, and when that was read."""

        def cached(key: str, read: object) -> Any:
            return self._cache.entry(key, self._options.max_stale).get("value", {})

        names = self._cache.entry("names", self._options.max_stale)
        found = self._look_up(cached) if names else {}
        if self._options.reserve and (missing := _missing(found)):
            raise InfraError(f"no earlier answer has an address for {some(missing)}")
        if not any(found.values()):
            raise InfraError(NO_EARLIER_ANSWER)
        return found, names["at"]

    def _look_up(self, get: Callable[[str, Callable[[], Any]], Any]) -> Found:
        @cache
        def nodes_in(cidr: str) -> Any:
            return get(f"nodes-{digest(cidr)}", lambda: node_addresses(self._cache.maas(), cidr))

        return look_up(self._pool.hosts, get("names", lambda: read_names(self._cache.maas())), nodes_in)

    def _reserve(self, found: Found) -> Found:
        """Reserve the missing addresses. A refusal is cached, or every minion would repeat the attempt."""
        refusals = self._cache.entry("refusals", self._cache.ttl).get("value", {})
        refusals = {key: said for key, said in refusals.items() if time.time() - said["at"] < self._cache.ttl}
        if refusal := refusals.get(self._wanted(found)):
            raise InfraError(refusal["message"])
        stop_at = (clock.now() + self._cache.deadline) / 2  # the rest of the time is for reading back
        report = self._cache.before_deadline(
            partial(sync.run, self._call, self._pool, test=False, only_adds=True, stop_at=stop_at)
        )
        found = self._look_up(self._cache.read)
        if not report["errors"]:
            return found
        message = "cannot reserve " + some((f"{e['path']}: {e['comment']}" for e in report["errors"]), 3)
        if not report["changes"]:
            self._cache.store(
                "refusals", refusals | {self._wanted(found): {"at": time.time(), "message": message}}
            )
        raise InfraError(message)

    @staticmethod
    def _wanted(found: Found) -> str:
        return digest([host for host, ip in found.items() if not ip])
