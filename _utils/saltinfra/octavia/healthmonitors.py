import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from saltinfra.core.plan import Obj, Path
from saltinfra.core.planning.item import Item
from saltinfra.core.spec import FIXED
from saltinfra.octavia.octavia_kind import OctaviaEntry, OctaviaKind, Text, after_run
from saltinfra.octavia.session import OctaviaSession

HTTP_KEYS = ("http_method", "url_path", "expected_codes")
DATAGRAMS = ("UDP", "SCTP")
DATAGRAM_PROBES = ("UDP-CONNECT", "SCTP")


def _status_codes(value: Any) -> str:
    text = (",".join(map(str, value)) if isinstance(value, list) else str(value)).replace(" ", "")
    if not re.fullmatch(r"\d{3}((,\d{3})*|-\d{3})", text):
        raise ValueError("should be one status, a list such as '200,204', or one range such as 200-204")
    return text


Retries = Annotated[int, Field(ge=1, le=10)]


class HealthMonitor(OctaviaEntry):
    name: Text = ""
    type: Annotated[
        Literal["HTTP", "HTTPS", "PING", "TCP", "TLS-HELLO", "UDP-CONNECT", "SCTP"] | None, FIXED
    ] = None
    """How each member is probed."""
    delay: Annotated[int, Field(ge=0)] | None = None
    """Seconds between probes."""
    timeout: Annotated[int, Field(ge=0)] | None = None
    """Seconds to wait for a member's answer."""
    max_retries: Retries | None = None
    """Successes that make a member healthy."""
    max_retries_down: Retries = 3
    """Failures that make it unhealthy."""
    http_method: Literal["GET", "HEAD", "POST", "PUT", "DELETE", "TRACE", "OPTIONS", "CONNECT", "PATCH"] = (
        "GET"
    )
    url_path: Annotated[str, Field(pattern="^/")] = "/"
    """What an HTTP or HTTPS probe asks for."""
    expected_codes: Annotated[str, BeforeValidator(_status_codes)] = "200"
    """One status, a list, or one range such as `200-204`."""
    http_version: float | None = None
    """1.0 or 1.1."""
    domain_name: Text | None = None
    """The Host header; it takes `http_version: 1.1`."""

    def problems(self) -> Iterator[tuple[Path, str]]:
        if self.http_version not in (None, 1.0, 1.1):
            yield ("http_version",), f"{self.http_version} should be 1.0 or 1.1"


class HealthMonitors(OctaviaKind[HealthMonitor]):
    """The check of a pool's members. In a function or state, `name` is the pool, unless `pool` is given."""

    noun = "healthmonitor"
    title = "health monitor"
    example = "app: {type: TCP, timeout: 3, max_retries: 3, delay: 5}"
    spec = HealthMonitor
    place = ("healthmonitor",)
    is_single = True
    endpoint = "healthmonitors"
    parent_key = "pool_id"
    required = ("type", "delay", "timeout", "max_retries")
    key_is_name = False
    blocks_neutron_parent = True
    since = {"http_version": 10, "domain_name": 10, "type: TLS-HELLO": 0, "type: UDP-CONNECT": 0}

    @classmethod
    def locate(cls, service: OctaviaSession, name: str, arguments: Obj) -> tuple[str, Obj]:
        """A pool has one monitor, so the call's name can be the pool's."""
        if name and not (arguments.get("pool") or arguments.get("pool_id")):
            arguments = arguments | {"pool": name}
        return super().locate(service, "", arguments)

    def observe(self, obj: Obj) -> Obj:
        values = super().observe(obj)
        return values | {"expected_codes": values["expected_codes"].replace(" ", "")}

    def desired(self, item: Item[HealthMonitor]) -> Obj:
        values = super().desired(item)
        if self._is_http(item):
            return values
        return {k: v for k, v in values.items() if k not in HTTP_KEYS or v != self.shapes[k].default}

    def refusals(self, item: Item[HealthMonitor], values: Obj) -> Iterator[str]:
        assert self.parent
        if not self._is_http(item) and (keys := [key for key in HTTP_KEYS if key in values]):
            yield f"`{keys[0]}` is only for HTTP and HTTPS monitors"
        if values.get("domain_name") and after_run(item, "http_version") != 1.1:
            yield "`domain_name` takes `http_version: 1.1`"
        if not re.fullmatch(r"[A-Za-z0-9_.-]*", values.get("domain_name") or ""):
            yield "`domain_name` should be a host's name alone, without a scheme or port"
        if re.search(r"\s", values.get("url_path", "")):
            yield "`url_path` cannot hold a space; write it as %20"
        protocol, probe = after_run(self.parent, "protocol"), values.get("type")
        if protocol in DATAGRAMS and probe not in (None, *DATAGRAM_PROBES, "TCP", "HTTP"):
            yield f"the monitor of a {protocol} pool is UDP-CONNECT, SCTP, TCP or HTTP"
        if protocol not in DATAGRAMS and probe in DATAGRAM_PROBES:
            yield f"a {probe} monitor is only for UDP and SCTP pools"

    @staticmethod
    def _is_http(item: Item[HealthMonitor]) -> bool:
        return after_run(item, "type") in ("HTTP", "HTTPS")
