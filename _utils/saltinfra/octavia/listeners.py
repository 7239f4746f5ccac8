from collections.abc import Iterator
from typing import Annotated, Any, Literal

from netaddr import IPNetwork
from pydantic import AfterValidator, BeforeValidator, Field

from saltinfra.core.errors import InfraError
from saltinfra.core.messages import did_you_mean
from saltinfra.core.once import computed_once
from saltinfra.core.plan import Obj, Order, Path
from saltinfra.core.planning.compare import must_replace
from saltinfra.core.planning.item import Difference, Item
from saltinfra.core.spec import FIXED, Wire, declared_twice
from saltinfra.core.values import Network, Port, SetOf, WordSet
from saltinfra.octavia.l7policies import L7Policies, L7Policy
from saltinfra.octavia.octavia_kind import OctaviaEntry, OctaviaKind, Text, after_run
from saltinfra.octavia.pool_references import check_pool, joins_pool, leaves_pool
from saltinfra.octavia.step_keys import admitted, arrived, disabled, routed, switched
from saltinfra.octavia.tls import (
    BY_NAME,
    Tls,
    certificate_problems,
    cipher_refusals,
    with_stock,
    without_stock,
)

HEADERS = [
    *(f"X-Forwarded-{what}" for what in ("For", "Port", "Proto", "IP")),
    *("X-Client-IP", "X-Real-IP", "X-SSL-Issuer"),
    *(
        f"X-SSL-Client-{what}"
        for what in ("Verify", "Has-Cert", "DN", "CN", "SHA1", "Not-Before", "Not-After")
    ),
]
_WITH_CERTIFICATES = ("TERMINATED_HTTPS", "PROMETHEUS")
# The protocols that a field is for, and the field that another one takes.
ONLY_FOR = {
    "insert_headers": ("HTTP", "TERMINATED_HTTPS"),
    **dict.fromkeys([*BY_NAME, *BY_NAME.values()], _WITH_CERTIFICATES),
    "hsts_max_age": ("TERMINATED_HTTPS",),
}
TAKES = {
    "client_authentication": "client_ca_tls_container_ref",
    "client_crl_container_ref": "client_ca_tls_container_ref",
    "hsts_include_subdomains": "hsts_max_age",
    "hsts_preload": "hsts_max_age",
}


def _true_or_false(value: Any) -> str:
    text = {"yes": "true", "no": "false"}.get(str(value).lower(), str(value).lower())
    if text not in ("true", "false"):
        raise ValueError("should be true or false")
    return text


def _headers(headers: dict[str, str]) -> dict[str, str]:
    spelling = {name.lower(): name for name in HEADERS}
    for name in headers:
        if name.lower() not in spelling:
            raise ValueError(f"Octavia cannot insert `{name}`{did_you_mean(name, HEADERS)}")
    return {spelling[name.lower()]: value for name, value in headers.items()}


Milliseconds = Annotated[int, Field(ge=0, le=24 * 24 * 3600 * 1000)]
Headers = Annotated[dict[str, Annotated[str, BeforeValidator(_true_or_false)]], AfterValidator(_headers)]


class Listener(Tls, OctaviaEntry):
    aliases = OctaviaEntry.aliases | {"default_pool_id": "default_pool"}

    description: Text = ""
    protocol: Annotated[
        Literal["HTTP", "HTTPS", "TERMINATED_HTTPS", "TCP", "UDP", "SCTP", "PROMETHEUS"] | None, FIXED
    ] = None
    """What clients speak. HTTPS passes TLS through to the members, and TERMINATED_HTTPS ends it here."""
    protocol_port: Annotated[Port | None, FIXED] = None
    """The port that clients connect to."""
    default_pool: Annotated[str | None, Wire("default_pool_id")] = None
    """A pool of this load balancer, by name or id."""
    connection_limit: Annotated[int, Field(ge=-1)] = -1
    """The most connections at once; -1 means no limit of its own."""
    allowed_cidrs: Annotated[WordSet[Network], AfterValidator(lambda cidrs: list(dict.fromkeys(cidrs)))] = []
    """`[]` admits everyone."""
    insert_headers: Headers = {}
    """Such as `X-Forwarded-For: true`. Replaced whole; `{}` clears."""
    timeout_client_data: Milliseconds = 50000
    """How long a client may stay silent. In milliseconds, as are the other timeouts."""
    timeout_member_connect: Milliseconds = 5000
    """How long to wait for a member to accept a connection."""
    timeout_member_data: Milliseconds = 50000
    """How long a member may stay silent."""
    timeout_tcp_inspect: Milliseconds = 0
    """How long to wait for more TCP packets when inspecting content."""
    default_certificate: Annotated[str | None, Wire("default_tls_container_ref")] = None
    """The name of one of the `certificates`, which clients are shown."""
    sni_certificates: Annotated[SetOf[str], Wire("sni_container_refs")] = []
    """The names of further `certificates`, of which the client's server name picks one."""
    client_ca_certificate: Annotated[str | None, Wire("client_ca_tls_container_ref")] = None
    """The name of one of the `certificates`: the CA that signs client certificates."""
    default_tls_container_ref: Text | None = None
    """In place of `default_certificate`: the key manager's reference to a certificate and key."""
    sni_container_refs: SetOf[Text] = []
    """In place of `sni_certificates`: the key manager's references."""
    client_authentication: Literal["NONE", "OPTIONAL", "MANDATORY"] = "NONE"
    """Whether clients have to show a certificate."""
    client_ca_tls_container_ref: Text | None = None
    """In place of `client_ca_certificate`: the key manager's reference."""
    client_crl_container_ref: Text | None = None
    """The key manager's reference to that CA's revocation list."""
    hsts_max_age: Annotated[int, Field(ge=0)] | None = None
    """In seconds. `null` turns HSTS off."""
    hsts_include_subdomains: bool = False
    """Add `includeSubDomains` to the HSTS header."""
    hsts_preload: bool = False
    """Add `preload` to the HSTS header."""
    l7policies: dict[str, L7Policy] = {}

    def problems(self) -> Iterator[tuple[Path, str]]:
        yield from certificate_problems(self)
        yield from declared_twice(
            "l7policies",
            self.l7policies,
            lambda policy: f"position {policy.position}" if policy.position and not policy.absent else None,
        )


def socket(protocol: str | None, port: int | None) -> str:
    """What no two listeners of a load balancer can share."""
    return f"{protocol if protocol in ('UDP', 'SCTP') else 'TCP'} port {port}"


def check_guards(old: Obj, successor: Listener) -> None:
    """A replacement must not let in clients that the old listener keeps out, unless the pillar says so."""
    for key in ("allowed_cidrs", "client_authentication"):
        if old.get(key) and old[key] != "NONE" and not successor.has(key):
            raise InfraError(
                f"not replaced: the listener `{old['name']}` would lose its `{key}`, {old[key]!r},"
                " which the pillar leaves out; declare that key"
            )


class Listeners(OctaviaKind[Listener]):
    """The ports that a load balancer listens on."""

    noun = "listener"
    example = "http: {protocol: HTTP, protocol_port: 80, connection_limit: 1000}"
    spec = Listener
    place = ("listeners",)
    endpoint = "listeners"
    parent_key = "loadbalancer_id"
    children = (L7Policies,)
    required = ("protocol", "protocol_port")
    pool_key = "default_pool"
    refers_to = {"default_pool": "pool"}
    blocks_neutron_parent = True
    moved_by_others = ("default_pool",)
    since = {
        **{f"timeout_{what}": 1 for what in ("client_data", "member_connect", "member_data", "tcp_inspect")},
        **dict.fromkeys(
            ["client_authentication", "client_ca_tls_container_ref", "client_crl_container_ref"], 8
        ),
        **dict.fromkeys(["insert_headers", "protocol: UDP"], 0),
        **dict.fromkeys(["default_certificate", "sni_certificates"], 0),
        "client_ca_certificate": 8,
        "allowed_cidrs": 12,
        "tls_ciphers": 15,
        "tls_versions": 17,
        "alpn_protocols": 20,
        "protocol: SCTP": 23,
        "protocol: PROMETHEUS": 25,
        **dict.fromkeys(["hsts_max_age", "hsts_include_subdomains", "hsts_preload"], 27),
    }

    def observe(self, obj: Obj) -> Obj:
        values = super().observe(obj)
        headers = {name: str(value).lower() for name, value in values["insert_headers"].items()}
        return values | {"insert_headers": headers}

    def desired(self, item: Item[Listener]) -> Obj:
        is_terminated = after_run(item, "protocol") == "TERMINATED_HTTPS"
        uses_tls = is_terminated or bool(after_run(item, "default_tls_container_ref"))
        return with_stock(super().desired(item), uses_tls)

    def exported(self, obj: Obj, with_name: bool = False) -> Obj:
        return without_stock(super().exported(obj, with_name))

    def check(self, item: Item[Listener], change: Difference) -> None:
        if item.successor:
            check_guards(item.obj, item.successor.spec)
        super().check(item, change)
        check_pool(self, item, change)
        if change.action != "create":
            return
        wanted = socket(item.spec.protocol, item.spec.protocol_port)
        if holder := self._staying.get(wanted):
            raise InfraError(f"{wanted} is taken by the listener `{holder.name}` (id {holder.obj['id']})")
        if item.spec.protocol == "TERMINATED_HTTPS" and not (
            after_run(item, "default_tls_container_ref") or after_run(item, "sni_container_refs")
        ):
            raise InfraError(
                "a TERMINATED_HTTPS listener takes `default_tls_container_ref` or `default_certificate`"
            )

    def refusals(self, item: Item[Listener], values: Obj) -> Iterator[str]:
        protocol = after_run(item, "protocol")
        for key, protocols in ONLY_FOR.items():
            if values.get(key) and protocol not in protocols:
                yield f"`{key}` is only for {' and '.join(protocols)} listeners, and this one is {protocol}"
        for header in values.get("insert_headers", ()):
            if header.startswith("X-SSL") and protocol != "TERMINATED_HTTPS":
                yield f"Octavia inserts `{header}` only on a TERMINATED_HTTPS listener"
        for key, needed in TAKES.items():
            if values.get(key) not in (None, False, "NONE") and after_run(item, needed) is None:
                yield f"`{key}` takes `{needed}`" + (f" or `{BY_NAME[needed]}`" if needed in BY_NAME else "")
        yield from cipher_refusals(values)
        if cidrs := values.get("allowed_cidrs"):
            if after_run(self.balancer, "vip_sg_ids"):
                yield "`allowed_cidrs` cannot go with the load balancer's `vip_sg_ids`"
            families = self._vip_families()
            for cidr in cidrs:
                if families and IPNetwork(cidr).version not in families:
                    yield f"`allowed_cidrs` has {cidr}, and the load balancer has no VIP of that IP version"

    def _vip_families(self) -> set[int]:
        """Empty if unknown. A new load balancer's are looked up only if it may replace one."""
        balancer, names = self.balancer, self.service.names
        if held := balancer.live:
            places = [held["vip_address"], *(vip["ip_address"] for vip in held.get("additional_vips") or ())]
        elif balancer.spec.replace and balancer.spec.vip_subnet:
            subnets = [balancer.spec.vip_subnet, *(vip.subnet for vip in balancer.spec.additional_vips)]
            places = list(map(names.cidr, subnets))
        else:
            return set()
        return {IPNetwork(place).version for place in places} if all(places) else set()

    @computed_once
    def _staying(self) -> dict[str, Item[Listener]]:
        held = [item for item in self.collection.remaining if item.live and not must_replace(self, item)]
        return {socket(item.obj["protocol"], item.obj["protocol_port"]): item for item in held}

    def order(self, item: Item[Listener], change: Difference) -> Iterator[Order]:
        held, place = self.held_pool(item.live or {}), self.collection.path
        has_pool = bool(held and held.live)  # a pool that is being replaced has gone by then
        yield from super().order(item, change)
        yield from joins_pool(self, change, diverts=has_pool)
        yield Order(needs=[disabled(item.path), admitted(item.path)])
        if change.action == "update" and (has_pool or not held):  # it takes its turn among its policies
            if change.values.get("admin_state_up"):
                yield Order(needs=[routed(item.path)])
            if "default_pool" in change.values:
                yield Order(needs=[arrived(item.path)], gives=[switched(item.path)])
        if change.action == "create":
            yield Order(needs=[(place, socket(item.spec.protocol, item.spec.protocol_port))])
        elif change.action == "delete":
            policies = self.below(item, L7Policies)
            yield Order(gives=[(place, socket(item.obj["protocol"], item.obj["protocol_port"]))])
            yield Order(gives=leaves_pool(self, item.obj))
            yield from (Order(gives=leaves_pool(policies, obj)) for obj in policies.collection.live)
        elif has_pool and "default_pool" in change.values:
            yield Order(gives=leaves_pool(self, item.obj))
