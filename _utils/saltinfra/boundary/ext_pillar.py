"""What the ext_pillars share: their options, `on_error`, and a cache that also covers an outage of MAAS."""

import fcntl
import hashlib
import logging
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent import futures
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, TypeVar, cast

import salt.cache
from pydantic import Field

from saltinfra.boundary.salt_call import SaltCall
from saltinfra.core import clock
from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.link import in_thread
from saltinfra.core.once import computed_once
from saltinfra.core.plan import Obj, dotted
from saltinfra.core.reading import Reader, plain
from saltinfra.core.spec import Spec
from saltinfra.core.values import Seconds
from saltinfra.maas.service import Maas

log = logging.getLogger(__name__)

MASTER_CACHE_TTL = 15
NO_EARLIER_ANSWER = "there is no earlier answer to fall back on"
MISCONFIGURED = "misconfigured"  # the code of an error that is no outage, such as a refused or unreadable key
LATEST = 2**37  # a time that can still be printed as a date, however large `max_stale` is


class Options(Spec):
    on_error: Literal["stale", "fail", "omit"] = "stale"
    timeout: Seconds = 5
    """Seconds until a render gives up on MAAS."""
    cache_ttl: Annotated[float, Field(ge=0)] | None = None
    """Seconds for which an answer, or a failure, serves other renders: 15 on a master, else 0."""
    max_stale: Seconds = 86400
    """Seconds for which `on_error: stale` serves the last good answer."""
    profile: str | None = None


Chosen = TypeVar("Chosen", bound=Options)
R = TypeVar("R")


@dataclass(frozen=True)
class ExtPillar(Generic[Chosen]):
    name: str
    key: str  # the pillar key that it adds
    options: type[Chosen]
    value: Callable[[str, SaltCall, Chosen], Obj | None]  # of that key, for a minion id; None adds no key
    inputs: tuple[str, ...] = ()  # the pillar keys that it reads, besides the settings

    def render(self, minion: str, pillar: Mapping[str, Any], config: Mapping[str, Any], given: Obj) -> Obj:
        reader = Reader()
        options = reader.read(self.options, plain(given), (self.name,))
        if options is None:
            return {"_errors": [f"{dotted(failed.path)}: {failed.error}" for failed in reader.errors]}
        scrubbed: Callable[[str], str] = str
        try:
            call = self._call(pillar, config, options.profile)
            scrubbed = call.operations.scrubbed
            value = self.value(minion, call, options)
        except Exception as error:
            message = f"{self.name}: {scrubbed(str(InfraError.of(error)))}"
            if options.on_error != "omit":
                return {"_errors": [message]}
            log.error("%s; the pillar of %s has no `%s`", message, minion, self.key)
            return {}
        return {} if value is None else {self.key: value}

    def _call(self, pillar: Mapping[str, Any], config: Mapping[str, Any], profile: str | None) -> SaltCall:
        config = config.get("__master_opts__", config)  # salt-ssh mixes in the options that its target sends
        merged = maas_call(pillar, config, profile)
        if not is_master(config):
            return merged
        # A minion can override its own pillar, which must therefore not say where the master's key is sent.
        key = merged.operations.root[0]
        is_configured = any(str(name).partition(".")[0] == key for name in config)
        if not is_configured and merged.operations.settings.get("token"):
            return merged
        own = maas_call({name: pillar.get(name) for name in self.inputs}, config, profile)
        if "url" in merged.operations.settings and "url" not in own.operations.settings:
            raise InfraError(
                f"the master's key goes to no URL from a pillar: set `{key}:url` in the master's config"
            )
        return own


def maas_call(pillar: Mapping[str, Any], config: Mapping[str, Any], profile: str | None) -> SaltCall:
    """A call to MAAS from outside an execution module."""
    dunders = {"__pillar__": pillar, "__opts__": config, "__context__": {}}
    return SaltCall("maas", Maas, dunders, {"profile": profile}, None)


def is_master(config: Mapping[str, Any]) -> bool:
    return config.get("__role") != "minion"


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


class RegionCache:
    """One render's access to a region. What it reads goes into Salt's cache, for all minions."""

    def __init__(self, name: str, call: SaltCall, options: Options) -> None:
        """`name` is the ext_pillar's."""
        self._name, self._call, self._options = name, call, options
        config = call.dunders["__opts__"]
        usual_ttl = MASTER_CACHE_TTL if is_master(config) else 0
        self.ttl = usual_ttl if options.cache_ttl is None else options.cache_ttl
        call.operations.settings["request_timeout"] = options.timeout
        settings = self.maas().declared
        server = digest(settings.url, settings.token or settings.token_file)
        self._cache, self._bank = salt.cache.Cache(config), f"{name}/{server}"
        self._lock_file = Path(config["cachedir"], f"{name}-{server}.lock")

    def answer(self, minion: str, current: Callable[[], R], last_good: Callable[[], tuple[R, float]]) -> R:
        """`current()`, or `last_good()` if that fails and `on_error` is `stale`.

        `last_good` returns an earlier answer and the time when it was read, or raises why there is none.
        """
        try:
            return current()
        except InfraError as error:
            if self._options.on_error != "stale":
                raise
            try:
                found, read_at = last_good()
            except InfraError as lack:
                raise InfraError(f"{error}; {lack}") from None
            age = time.time() - read_at
            said = f"{self._name}: {error}; {minion} gets the last good answer, {age:.0f} s old"
            if error.code == MISCONFIGURED:
                ends = datetime.fromtimestamp(min(read_at + self._options.max_stale, LATEST), timezone.utc)
                when = f"{ends:%Y-%m-%d %H:%M} UTC"
                log.error("%s. This will not pass by itself, and that answer runs out at %s", said, when)
            else:
                log.warning("%s", said)
            return found

    def fresh(self, key: str, read: Callable[[], Any]) -> Any:
        """The cached value while it is younger than `cache_ttl`, or else that of `read()`."""
        if entry := self.entry(key, self.ttl):
            return entry["value"]
        with self.locked():
            return self.read_unless_fresh(key, read)

    def read_unless_fresh(self, key: str, read: Callable[[], Any]) -> Any:
        if entry := self.entry(key, self.ttl):
            return entry["value"]
        return self.read(key, read)

    def read(self, key: str, read: Callable[[], Any]) -> Any:
        value = self.before_deadline(read)
        self.store(key, value)
        return value

    def before_deadline(self, work: Callable[[], Any]) -> Any:
        """Run `work` until the deadline. A request's timeout covers neither DNS nor a trickling reply."""
        if outage := self.entry("outage", self.ttl):
            raise InfraError(outage["value"], code=outage.get("code", ""))
        time_left, code = max(0, self.deadline - clock.now()), ""
        try:
            return in_thread(work).result(time_left)
        except Exception as error:
            # The request's own timeout ends just after the deadline, and may be the first to be noticed.
            if not (isinstance(error, futures.TimeoutError) or clock.now() >= self.deadline):
                cause = InfraError.of(error)
                message = self._call.operations.scrubbed(str(cause))
                code = MISCONFIGURED if cause.fatal and cause.failure is Failure.REFUSED else ""
            elif time_left < self._options.timeout / 2:  # mostly spent on the lock, so MAAS may be fine
                raise InfraError(self._too_slow()) from None
            else:
                message = self._too_slow()
        self.store("outage", message, code=code)
        raise InfraError(message, code=code)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold a file lock, so that one of the master's workers asks MAAS and the others use its answer."""
        self._lock_file.parent.mkdir(parents=True, exist_ok=True)
        file = self._lock_file.open("w")
        # A blocking `flock` serves the workers in turn. One that polled could lose to every newcomer.
        turn = in_thread(partial(fcntl.flock, file, fcntl.LOCK_EX))
        try:
            if not futures.wait([turn], max(0, self.deadline - clock.now())).done:
                raise InfraError(f"{self._too_slow()}, as other renders were ahead of this one")
            turn.result()
            yield
        finally:
            turn.add_done_callback(lambda _: file.close())

    @computed_once
    def deadline(self) -> float:
        """Counted from the first wait, so that a busy master's own slowness is not held against MAAS."""
        return clock.now() + self._options.timeout

    def _too_slow(self) -> str:
        return f"MAAS gave no answer within {self._options.timeout:g} s"

    def entry(self, key: str, lifetime: float) -> Obj:
        """The cached `value` and the time `at` which it was stored, or nothing if that is too long ago."""
        entry: Obj = self._cache.fetch(self._bank, key)
        return entry if entry and 0 <= time.time() - entry["at"] < lifetime else {}

    def store(self, key: str, value: Any, **more: str) -> None:
        self._cache.store(self._bank, key, {"at": time.time(), "value": value, **more})

    def maas(self) -> Maas:
        return cast(Maas, self._call.operations.open())
