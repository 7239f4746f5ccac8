"""The ext_pillar `maas_address_pool`. Minions share cached answers, which also cover an outage."""

import fcntl
import hashlib
import logging
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent import futures
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any, Literal, cast

import salt.cache
from pydantic import Field

from saltinfra.boundary.salt_call import SaltCall
from saltinfra.core import clock
from saltinfra.core.errors import InfraError
from saltinfra.core.link import in_thread
from saltinfra.core.messages import some
from saltinfra.core.once import computed_once
from saltinfra.core.plan import Obj, dotted
from saltinfra.core.reading import Reader, plain
from saltinfra.core.spec import Spec
from saltinfra.core.values import Seconds
from saltinfra.maas.pool import sync
from saltinfra.maas.pool.holdings import node_addresses
from saltinfra.maas.pool.hosts import Found, as_pillar, look_up, read_names
from saltinfra.maas.pool.spec import RELEASED, Pool, read_pool
from saltinfra.maas.service import Maas

log = logging.getLogger(__name__)

NAME = "maas_address_pool"
MASTER_CACHE_TTL = 15


class Options(Spec):
    reserve: bool = False
    """Reserve missing addresses while the pillar renders, in test mode too."""
    on_error: Literal["stale", "fail", "omit"] = "stale"
    timeout: Seconds = 5
    """Seconds until a render gives up on MAAS."""
    cache_ttl: Annotated[float, Field(ge=0)] | None = None
    """Seconds for which an answer, or a failure, serves other renders: 15 on a master, else 0."""
    max_stale: Seconds = 86400
    """Seconds for which `on_error: stale` serves the last good answer."""
    profile: str | None = None


def render(minion: str, pillar: Mapping[str, Any], config: Mapping[str, Any], given: Obj) -> Obj:
    reader = Reader()
    options = reader.read(Options, plain(given), (NAME,))
    if options is None:
        return {"_errors": [f"{dotted(failed.path)}: {failed.error}" for failed in reader.errors]}
    scrubbed: Callable[[str], str] = str
    try:
        call = _call(pillar, config, options)
        scrubbed = call.operations.scrubbed
        pool = read_pool(call).checked()
        is_needed = any(host.wish != RELEASED for host in pool.hosts)
        found = _addresses(minion, Lookup(call, pool, options), options) if is_needed else {}
    except Exception as error:
        message = f"{NAME}: {scrubbed(str(InfraError.of(error)))}"
        if options.on_error != "omit":
            return {"_errors": [message]}
        log.error("%s; the pillar of %s has no `maas_addresses`", message, minion)
        return {}
    if missing := [f"{host.network}:{host.name}" for host, ip in found.items() if not ip]:
        log.warning("%s: not reserved yet, so left out of the pillar of %s: %s", NAME, minion, some(missing))
    return {"maas_addresses": as_pillar(pool, found)}


def _addresses(minion: str, lookup: "Lookup", options: Options) -> Found:
    try:
        return lookup.current()
    except InfraError as error:
        if options.on_error != "stale":
            raise
        found, age = lookup.last_good()
        missing = [f"{host.network}:{host.name}" for host, ip in found.items() if not ip]
        if options.reserve and missing:
            raise InfraError(f"{error}; no earlier answer has an address for {some(missing)}") from None
        if not any(found.values()):
            raise InfraError(f"{error}; there is no earlier answer to fall back on") from None
        log.warning("%s: %s; %s gets the last good answer, %.0f s old", NAME, error, minion, age)
        return found


def _is_master(config: Mapping[str, Any]) -> bool:
    return config.get("__role") != "minion"


def _call(pillar: Mapping[str, Any], config: Mapping[str, Any], options: Options) -> SaltCall:
    def call(pillar: Mapping[str, Any], config: Mapping[str, Any]) -> SaltCall:
        dunders = {"__pillar__": pillar, "__opts__": config, "__context__": {}}
        return SaltCall("maas", Maas, dunders, {"profile": options.profile}, None)

    merged = call(pillar, config)
    if not _is_master(config):
        return merged
    # A minion can override its own pillar, which must therefore not say where the master's key is sent.
    key = merged.operations.root[0]
    is_configured = any(str(name).partition(".")[0] == key for name in config)
    if not is_configured and merged.operations.settings.get("token"):
        return merged
    own = call({name: pillar.get(name) for name in ("address_pool", "cluster_networks")}, config)
    if "url" in merged.operations.settings and "url" not in own.operations.settings:
        raise InfraError(
            f"the master's key goes to no URL from a pillar: set `{key}:url` in the master's config"
        )
    return own


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


class Lookup:
    """Finds the addresses for one render. What it caches is about the region, so any pool can use it."""

    def __init__(self, call: SaltCall, pool: Pool, options: Options) -> None:
        self._call, self._pool, self._options = call, pool, options
        config = call.dunders["__opts__"]
        usual_ttl = MASTER_CACHE_TTL if _is_master(config) else 0
        self._ttl = usual_ttl if options.cache_ttl is None else options.cache_ttl
        call.operations.settings["request_timeout"] = options.timeout
        settings = self._maas().declared
        server = _digest(settings.url, settings.token or settings.token_file)
        self._cache, self._bank = salt.cache.Cache(config), f"{NAME}/{server}"
        self._lock_file = Path(config["cachedir"], f"{NAME}-{server}.lock")

    def current(self) -> Found:
        found = self._look_up(self._fresh)
        if self._options.reserve and not all(found.values()):
            with self._locked():
                # Another render may have reserved them while this one waited.
                found = self._look_up(self._read_unless_fresh)
                if not all(found.values()):
                    found = self._reserve(found)
        return found

    def last_good(self) -> tuple[Found, float]:
        """What the cache knows of this pool, and its age."""
        names = self._entry("names", self._options.max_stale)
        if not names:
            return {}, 0

        def cached(key: str, read: object) -> Any:
            return self._entry(key, self._options.max_stale).get("value", {})

        return self._look_up(cached), time.time() - names["at"]

    def _look_up(self, get: Callable[[str, Callable[[], Any]], Any]) -> Found:
        @cache
        def nodes_in(cidr: str) -> Any:
            return get(f"nodes-{_digest(cidr)}", lambda: node_addresses(self._maas(), cidr))

        return look_up(self._pool.hosts, get("names", lambda: read_names(self._maas())), nodes_in)

    def _reserve(self, found: Found) -> Found:
        """Reserve the missing addresses. A refusal is cached, or every minion would repeat the attempt."""
        refusals = self._entry("refusals", self._ttl).get("value", {})
        refusals = {key: said for key, said in refusals.items() if time.time() - said["at"] < self._ttl}
        if refusal := refusals.get(self._wanted(found)):
            raise InfraError(refusal["message"])
        stop_at = (clock.now() + self._deadline) / 2  # the rest of the time is for reading back
        report = self._before_deadline(
            partial(sync.run, self._call, self._pool, test=False, only_adds=True, stop_at=stop_at)
        )
        found = self._look_up(self._read)
        if not report["errors"]:
            return found
        message = "cannot reserve " + some((f"{e['path']}: {e['comment']}" for e in report["errors"]), 3)
        if not report["changes"]:
            self._store("refusals", refusals | {self._wanted(found): {"at": time.time(), "message": message}})
        raise InfraError(message)

    @staticmethod
    def _wanted(found: Found) -> str:
        return _digest([host for host, ip in found.items() if not ip])

    def _fresh(self, key: str, read: Callable[[], Any]) -> Any:
        if entry := self._entry(key, self._ttl):
            return entry["value"]
        with self._locked():
            return self._read_unless_fresh(key, read)

    def _read_unless_fresh(self, key: str, read: Callable[[], Any]) -> Any:
        if entry := self._entry(key, self._ttl):
            return entry["value"]
        return self._read(key, read)

    def _read(self, key: str, read: Callable[[], Any]) -> Any:
        value = self._before_deadline(read)
        self._store(key, value)
        return value

    def _before_deadline(self, work: Callable[[], Any]) -> Any:
        """Run `work` until the deadline. A request's timeout covers neither DNS nor a trickling reply."""
        if outage := self._entry("outage", self._ttl):
            raise InfraError(outage["value"])
        time_left = max(0, self._deadline - clock.now())
        try:
            return in_thread(work).result(time_left)
        except futures.TimeoutError:
            message = self._too_slow()
            if time_left < self._options.timeout / 2:  # mostly spent on the lock, so MAAS may be fine
                raise InfraError(message) from None
        except Exception as error:
            message = self._call.operations.scrubbed(str(InfraError.of(error)))
        self._store("outage", message)
        raise InfraError(message)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Hold a file lock, so that one of the master's workers asks MAAS and the others use its answer."""
        self._lock_file.parent.mkdir(parents=True, exist_ok=True)
        file = self._lock_file.open("w")
        # A blocking `flock` serves the workers in turn. One that polled could lose to every newcomer.
        turn = in_thread(partial(fcntl.flock, file, fcntl.LOCK_EX))
        try:
            if not futures.wait([turn], max(0, self._deadline - clock.now())).done:
                raise InfraError(f"{self._too_slow()}, as other renders were ahead of this one")
            turn.result()
            yield
        finally:
            turn.add_done_callback(lambda _: file.close())

    @computed_once
    def _deadline(self) -> float:
        """Counted from the first wait, so that a busy master's own slowness is not held against MAAS."""
        return clock.now() + self._options.timeout

    def _too_slow(self) -> str:
        return f"MAAS gave no answer within {self._options.timeout:g} s"

    def _entry(self, key: str, lifetime: float) -> Obj:
        entry: Obj = self._cache.fetch(self._bank, key)
        return entry if entry and 0 <= time.time() - entry["at"] < lifetime else {}

    def _store(self, key: str, value: Any) -> None:
        self._cache.store(self._bank, key, {"at": time.time(), "value": value})

    def _maas(self) -> Maas:
        return cast(Maas, self._call.operations.open())
