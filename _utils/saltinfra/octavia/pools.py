import re
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Obj, Order, Path
from saltinfra.core.planning.compare import must_replace
from saltinfra.core.planning.item import Difference, Item
from saltinfra.core.spec import FIXED, LOCAL, Spec, Wire, declared_twice
from saltinfra.core.values import Address, Seconds
from saltinfra.octavia.healthmonitors import DATAGRAMS, HealthMonitor, HealthMonitors
from saltinfra.octavia.l7policies import L7Policies
from saltinfra.octavia.listeners import Listener, Listeners
from saltinfra.octavia.members import Member, Members, MembersFrom, endpoint
from saltinfra.octavia.octavia_kind import OctaviaEntry, OctaviaKind, Text, after_run
from saltinfra.octavia.parents import search
from saltinfra.octavia.pool_references import check_protocols
from saltinfra.octavia.session import OctaviaSession
from saltinfra.octavia.tls import Tls, certificate_problems, cipher_refusals, with_stock, without_stock


class SessionPersistence(Spec):
    type: Literal["SOURCE_IP", "HTTP_COOKIE", "APP_COOKIE"]
    cookie_name: Text | None = None
    persistence_timeout: int | None = None
    """For UDP and SCTP, in seconds."""
    persistence_granularity: Address | None = None
    """For UDP and SCTP: a netmask."""

    def problems(self) -> Iterator[tuple[Path, str]]:
        if bool(self.cookie_name) != (self.type == "APP_COOKIE"):
            yield ("cookie_name",), "is required for APP_COOKIE, and refused for any other type"


class Pool(Tls, OctaviaEntry):
    aliases = OctaviaEntry.aliases | {
        "lb_method": "lb_algorithm",
        "persistence": "session_persistence",
        "listener_id": "listener",
    }

    description: Text = ""
    protocol: Annotated[Literal["HTTP", "HTTPS", "TCP", "UDP", "SCTP", "PROXY", "PROXYV2"] | None, FIXED] = (
        None
    )
    """What the load balancer speaks to the members."""
    lb_algorithm: Literal["ROUND_ROBIN", "LEAST_CONNECTIONS", "SOURCE_IP", "SOURCE_IP_PORT"] | None = None
    """How a member is picked for each new connection."""
    session_persistence: SessionPersistence | None = None
    """Keep each client on one member. `null` turns it off."""
    listener: Annotated[str | None, LOCAL] = None
    """A listener whose default pool this is, by name or id. It must have no other."""
    tls_enabled: bool = False
    """Speak TLS to the members."""
    client_certificate: Annotated[str | None, Wire("tls_container_ref")] = None
    """The name of one of the `certificates`, which the members are shown."""
    ca_certificate: Annotated[str | None, Wire("ca_tls_container_ref")] = None
    """The name of one of the `certificates`: the CA that signs the members' certificates."""
    tls_container_ref: Text | None = None
    """In place of `client_certificate`: the key manager's reference."""
    ca_tls_container_ref: Text | None = None
    """In place of `ca_certificate`: the key manager's reference."""
    crl_container_ref: Text | None = None
    """The key manager's reference to that CA's revocation list."""
    healthmonitor: HealthMonitor | None = None
    """`null` deletes it."""
    members: dict[str, Member] = {}
    members_from: Annotated[MembersFrom | None, LOCAL] = None
    """One more member for each host of a source, named after it. With `prune`, it leaves with its host."""
    min_healthy: Annotated[Annotated[int, Field(ge=0)] | None, LOCAL] = None
    """Traffic moves to the pool, and its old members go, only once so many of the members that will stay have
    been up for `steady`. It takes a `healthmonitor`. 0 turns the gate off. A member does not count if it is
    drained, disabled, a backup or declared at weight 0."""
    steady: Annotated[Annotated[float, Field(ge=0, le=24 * 3600)] | None, LOCAL] = None
    """In seconds. By default, as long as the monitor can take to report a member that has failed:
    (`delay` + `timeout`) times `max_retries_down`, plus 10 for the amphora's heartbeat."""
    healthy_timeout: Annotated[Seconds | None, LOCAL] = None
    """Seconds for the members to come up, beyond `steady`. By default `wait_timeout`."""

    def problems(self) -> Iterator[tuple[Path, str]]:
        yield from certificate_problems(self)
        for key in "steady", "healthy_timeout":
            if getattr(self, key) is not None and not self.has("min_healthy"):
                yield (key,), "means nothing without `min_healthy`"
        yield from declared_twice("members", self.members, lambda m: endpoint(m.address, m.protocol_port))
        if self.prune and self.has("members_from") and not self.members_from:
            cure = "fill it in, or leave it out"
            yield ("members_from",), f"is empty, so `prune` would delete its members; {cure}"


class Pools(OctaviaKind[Pool]):
    """A load balancer's pools of members."""

    noun = "pool"
    example = "app: {protocol: HTTP, lb_algorithm: ROUND_ROBIN}"
    spec = Pool
    place = ("pools",)
    endpoint = "pools"
    parent_key = "loadbalancer_id"
    children = (Members, HealthMonitors)
    required = ("protocol", "lb_algorithm")
    blocks_neutron_parent = True
    since = {
        **dict.fromkeys(["tls_enabled", "tls_container_ref", "ca_tls_container_ref", "crl_container_ref"], 8),
        **dict.fromkeys(["client_certificate", "ca_certificate"], 8),
        "lb_algorithm: SOURCE_IP_PORT": 13,
        **dict.fromkeys(["protocol: PROXY", "protocol: UDP"], 0),
        "tls_ciphers": 15,
        "tls_versions": 18,
        "protocol: PROXYV2": 22,
        "protocol: SCTP": 23,
        "alpn_protocols": 24,
    }

    @classmethod
    def locate(cls, service: OctaviaSession, name: str, arguments: Obj) -> tuple[str, Obj]:
        listener = arguments.get("listener") or arguments.get("listener_id")
        if listener and not (arguments.get("loadbalancer") or arguments.get("loadbalancer_id")):
            project = arguments.get("project_id") or arguments.get("tenant_id")
            found = search(service, Listeners, str(listener), project)
            arguments = arguments | {"loadbalancer": Listeners.parent_id(found)}
        return super().locate(service, name, arguments)

    @property
    def listeners(self) -> Listeners:
        return self.of_balancer(Listeners)

    def observe(self, obj: Obj) -> Obj:
        return super().observe(obj) | {"session_persistence": _set_keys(obj.get("session_persistence"))}

    def desired(self, item: Item[Pool]) -> Obj:
        values = with_stock(super().desired(item), bool(after_run(item, "tls_enabled")))
        if "session_persistence" in values:
            values["session_persistence"] = _set_keys(values["session_persistence"])
        return values

    def exported(self, obj: Obj, with_name: bool = False) -> Obj:
        return without_stock(super().exported(obj, with_name))

    def body(self, item: Item[Pool], values: Obj) -> Obj:
        body = super().body(item, values)
        # Octavia would keep the keys left out. Neutron-LBaaS drops them, and refuses nulls.
        if item.live and body.get("session_persistence") and self.client.is_octavia:
            held = self.observe(item.live)["session_persistence"] or {}
            body["session_persistence"] = dict.fromkeys(held) | body["session_persistence"]
        return body

    def check(self, item: Item[Pool], change: Difference) -> None:
        if item.successor:
            self.listeners_to_rejoin(item.successor)
        super().check(item, change)
        if change.action == "delete" and self.is_old(item) and not self.balancer.spec.absent:
            for listener in self.listeners.collection.remaining:
                if listener.live and not must_replace(self.listeners, listener):
                    self._check_unused(item, self.listeners.below(listener, L7Policies))

    def refusals(self, item: Item[Pool], values: Obj) -> Iterator[str]:
        protocol, persistence = after_run(item, "protocol"), values.get("session_persistence") or {}
        if protocol in DATAGRAMS and persistence.get("type", "SOURCE_IP") != "SOURCE_IP":
            yield f"the only session persistence of a {protocol} pool is SOURCE_IP"
        for key in "persistence_timeout", "persistence_granularity":
            if persistence.get(key) and protocol not in DATAGRAMS:
                yield f"`{key}` is only for UDP and SCTP pools"
        if odd := re.search(r'[\x00-\x20"(),/:-@[-\]{}\x7f]', persistence.get("cookie_name", "")):
            yield f"`cookie_name` cannot hold {odd[0]!r}"
        lacks_authority = after_run(item, "crl_container_ref") and not after_run(item, "ca_tls_container_ref")
        if lacks_authority and values.keys() & {
            "crl_container_ref",
            "ca_tls_container_ref",
            "ca_certificate",
        }:
            yield "`crl_container_ref` takes `ca_tls_container_ref` or `ca_certificate`"
        yield from cipher_refusals(values)

    def _check_unused(self, item: Item[Pool], policies: L7Policies) -> None:
        pool = self.collection.with_id(item.obj["id"])
        for policy in policies.collection.remaining:
            if (
                policy.live
                and policy.live["redirect_pool_id"] == item.obj["id"]
                and not policies.dismisses(policy)
            ):
                elsewhere = policy.spec.redirect_pool not in (None, pool.name, item.obj["id"])
                leaves = elsewhere or after_run(policy, "action") != "REDIRECT_TO_POOL"
                if not leaves and not policies.needs_replacing(policy):
                    raise InfraError(
                        f"the L7 policy `{policy.name}` redirects to it: point the policy elsewhere,"
                        " or delete it; to replace both, give the policy `replace: true` too"
                    )

    # A pool that names its listener.

    def describe(self, item: Item[Pool], change: Difference) -> tuple[Obj, Obj]:
        old, new = super().describe(item, change)
        listener = self.listener_in_request(item)
        return old, new | ({"listener": listener.name} if listener else {})

    def order(self, item: Item[Pool], change: Difference) -> Iterator[Order]:
        yield from super().order(item, change)
        if listener := self.listener_in_request(item):
            yield Order(needs=[listener.path])

    def create(self, item: Item[Pool], values: Obj) -> Obj:
        listener = self.listener_in_request(item)
        return super().create(item, values | ({"listener_id": listener.obj["id"]} if listener else {}))

    def listener_in_request(self, item: Item[Pool]) -> Item[Listener] | None:
        """A new pool's request names its listener, unless that has to get its new policies first."""
        listeners, listener = self.listeners, None if item.live else self.listener_to_join(item)
        if (
            listener
            and listeners.is_old(listener)
            and not (item.predecessor or must_replace(listeners, listener))
        ):
            return None if listeners.below(listener, L7Policies).has_changes else listener
        return listener

    def listener_to_join(self, item: Item[Pool]) -> Item[Listener] | None:
        if item.spec.absent or not item.spec.listener:
            return None
        listener = self.listeners.collection.find(item.spec.listener)
        check_protocols(listener, item)
        if listener.declared.has("default_pool"):
            default = listener.declared.default_pool
            if not default or self.collection.find(default) is not item:
                raise InfraError(f"the listener `{listener.name}` declares another `default_pool`")
            return None
        held = self.listeners.held_pool(listener.live) if listener.live else None
        if held and held is not item:
            raise InfraError(
                f"the listener `{listener.name}` has the default pool `{held.name}`;"
                " to switch, set the listener's `default_pool`"
            )
        return None if held and item.live else listener

    def listeners_to_rejoin(self, item: Item[Pool]) -> list[Item[Listener]]:
        """Deleting a pool detaches it. These listeners get its replacement although no entry says so."""
        listeners, rejoining = self.listeners, []
        for listener in listeners.collection.remaining:
            if not listener.live or listeners.held_pool(listener.live) is not item:
                continue
            is_managed = listener.selected and listener.spec.has("default_pool")
            if must_replace(listeners, listener) or (is_managed and listener.spec.default_pool != item.name):
                continue
            check_protocols(listeners.collection.stand_in(listener.obj), item)
            is_named = item.spec.listener and listeners.collection.find(item.spec.listener) is listener
            if not (is_managed or is_named):
                rejoining.append(listener)
        return rejoining


def _set_keys(persistence: Obj | None) -> Obj | None:
    return {key: value for key, value in (persistence or {}).items() if value is not None} or None
