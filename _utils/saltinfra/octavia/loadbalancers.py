from collections.abc import Hashable, Iterable, Iterator
from functools import partial
from typing import Annotated, Any

from netaddr import IPNetwork

from saltinfra.core.errors import InfraError
from saltinfra.core.messages import did_you_mean, some
from saltinfra.core.plan import Note, Obj, Order, Path
from saltinfra.core.planning.item import Difference, Item
from saltinfra.core.planning.kind import Read
from saltinfra.core.spec import FIXED, LOCAL, Entry, Spec, Wire, declared_twice
from saltinfra.core.values import Address, WordSet, address
from saltinfra.octavia.admin.offers import AvailabilityZones, Flavors, Offers
from saltinfra.octavia.floating_ip import FloatingIp, attached
from saltinfra.octavia.healthmonitors import HealthMonitors
from saltinfra.octavia.l7policies import L7Policies
from saltinfra.octavia.listeners import Listener, Listeners, check_guards, socket
from saltinfra.octavia.members import Members
from saltinfra.octavia.names import unless_hidden
from saltinfra.octavia.octavia_kind import OctaviaEntry, OctaviaKind, Text, after_run
from saltinfra.octavia.pools import Pool, Pools
from saltinfra.octavia.session import FEW
from saltinfra.octavia.status import is_pending, status_of

OFFERS: dict[str, type[Offers[Any]]] = {"flavor": Flavors, "availability_zone": AvailabilityZones}


class AdditionalVip(Spec):
    aliases = {"subnet_id": "subnet"}

    subnet: str
    """Another subnet of the VIP's network, by name or id."""
    ip_address: Address | None = None
    port_id: str | None = None


class LoadBalancer(OctaviaEntry):
    aliases = OctaviaEntry.aliases | {f"{key}_id": key for key in ("vip_subnet", "vip_network", "flavor")}

    description: Text = ""
    vip_subnet: Annotated[str | None, FIXED, Wire("vip_subnet_id")] = None
    """By name or id. A new load balancer takes this, `vip_network` or `vip_port_id`."""
    vip_network: Annotated[str | None, FIXED, Wire("vip_network_id")] = None
    """By name or id."""
    vip_port_id: Annotated[str | None, FIXED] = None
    """An existing Neutron port to use for the VIP."""
    vip_address: Annotated[Address | None, FIXED] = None
    """By default, Neutron picks a free address."""
    additional_vips: Annotated[list[AdditionalVip], FIXED] = []
    """Further addresses to listen on."""
    vip_qos_policy_id: str | None = None
    vip_sg_ids: WordSet[str] = []
    """Security groups for the VIP's port."""
    provider: Annotated[str | None, FIXED] = None
    """The driver, such as `amphora` or `ovn`. By default, the cloud's."""
    flavor: Annotated[str | None, FIXED, Wire("flavor_id")] = None
    """By name or id."""
    availability_zone: Annotated[str | None, FIXED] = None
    floating_ip: Annotated[Address | None, LOCAL] = None
    """An existing floating IP to attach to the VIP; `null` detaches."""
    cascade: Annotated[bool, LOCAL] = False
    """With `absent`: delete its listeners and pools too."""
    listeners: dict[str, Listener] = {}
    pools: dict[str, Pool] = {}

    def problems(self) -> Iterator[tuple[Path, str]]:
        def taken(listener: Listener) -> str | None:
            is_known = listener.protocol and listener.protocol_port and not listener.absent
            return socket(listener.protocol, listener.protocol_port) if is_known else None

        yield from declared_twice("listeners", self.listeners, taken)
        yield from declared_twice(
            "pools", self.pools, lambda p: p.listener and f"the listener `{p.listener}`"
        )


class LoadBalancers(OctaviaKind[LoadBalancer]):
    """The project's load balancers. Deleting one that has listeners or pools takes `cascade: true`."""

    noun = "loadbalancer"
    title = "load balancer"
    example = "site: {vip_subnet: apps, description: Shop}"
    spec = LoadBalancer
    place = ("loadbalancers",)
    endpoint = "loadbalancers"
    children = (Pools, Listeners)
    parts = (FloatingIp,)
    refers_to = {
        "vip_subnet": "subnet",
        "vip_network": "network",
        "flavor": "flavor",
        "availability_zone": "zone",
    }
    since = {"availability_zone": 14, "additional_vips": 26, "vip_sg_ids": 29}
    since |= {"vip_port_id": 0, "vip_qos_policy_id": 0}

    def before_planning(self) -> Iterable[Note]:
        items = self.collection.items
        # Another client is changing these, so they are planned again once they are at rest.
        self.pending = {item: item.obj for item in items if is_pending(item.live)}
        for item, obj in self.pending.items():
            item.live = None if status_of(obj) == "PENDING_DELETE" else obj
        return ()

    # Reading. A name is sought in the credentials' project, or in the entry's.

    def listing(self) -> list[Obj]:
        service, entries = self.service, self.collection.entries or {}
        if not service.reads_widely and 0 < len(entries) <= FEW:
            wanted = [(entry.id or name, entry.project_id) for name, entry in entries.items()]
            lists = service.each(lambda one: service.look_up(self.url, *one), wanted)
        elif service.focus and not entries:
            lists = [service.look_up(self.url, str(service.focus))]
        else:
            projects = dict.fromkeys([self._project(None), *map(self._project, entries.values())])
            lists = [self.client.listing(self.url, project_id=project) for project in projects]
        return list({obj["id"]: obj for objects in lists for obj in objects}.values())

    def reads_with_listing(self) -> Iterator[Read]:
        kept = [entry for entry in (self.collection.entries or {}).values() if not entry.absent]
        for key in "vip_subnet", "vip_network":
            for name in dict.fromkeys(filter(None, (getattr(entry, key) for entry in kept))):
                yield partial(self.id_for, key, name)

    def reads_after_listing(self, items: list[Item[LoadBalancer]]) -> Iterator[Read]:
        """No child is read before its load balancer, whose status tells whether the children are at rest."""
        wide = (pair for item in items for pair in _declared_lists(item)) if self.service.reads_widely else ()
        for kind, project in dict.fromkeys(wide):
            yield partial(kind.by_parent, self.service, project)
        for item in items:
            yield from (partial(Members.listed_below, self.service, id) for id in _pools_with_members(item))
            if item.spec.has("floating_ip"):
                yield partial(attached, self.service, item.obj)

    def reread(self, item: Item[LoadBalancer]) -> None:
        if item.live:
            item.live = self.client.find(self.url_of(item.live))
        if not (item.live or item.spec.absent):
            item.live = next(iter(self.namesakes(item)), None)

    def namesakes(self, item: Item[LoadBalancer]) -> list[Obj]:
        found = self.client.listing(self.url, project_id=self._project(item.spec), name=item.name)
        return [obj for obj in found if obj["name"] == item.name and status_of(obj) != "PENDING_DELETE"]

    def _project(self, entry: LoadBalancer | None) -> str:
        return (entry.project_id if entry else None) or self.client.keystone.project_id

    def identity(self, obj: Obj) -> Hashable:
        return obj["name"] if not self.is_builtin(obj) else f"{obj['name']} in project {obj['project_id']}"

    def identity_of(self, item: Item[LoadBalancer]) -> Hashable:
        return self.identity({"name": item.name, "project_id": self._project(item.declared)})

    def is_builtin(self, obj: Obj) -> bool:
        return bool(obj["project_id"] != self._project(None))

    # Fields.

    def observe(self, obj: Obj) -> Obj:
        vips = [
            {"subnet": vip["subnet_id"], "ip_address": vip.get("ip_address") and address(vip["ip_address"])}
            for vip in obj.get("additional_vips") or ()
        ]
        own = {"vip_address": address(obj["vip_address"])} if obj.get("vip_address") else {}
        return super().observe(obj) | own | {"additional_vips": vips}

    def desired(self, item: Item[LoadBalancer]) -> Obj:
        if item.live:
            self.service.statuses.refuse_error(item.live)
        provider = None if item.spec.provider else self.kept_provider(item)
        return super().desired(item) | ({"provider": provider} if provider else {})

    def _offer(self, key: str, reference: str | None) -> Item[Any] | None:
        """The flavor or zone, where the same pillar manages those."""
        return self.service.kind(OFFERS[key]).declared(reference) if key in OFFERS and reference else None

    def id_for(self, key: str, reference: str) -> str | None:
        if offer := self._offer(key, reference):
            return (offer.live or {}).get(OFFERS[key].id_field)
        return super().id_for(key, reference)

    def same(self, key: str, held: Any, wanted: Any) -> bool:
        if (offer := self._offer(key, wanted)) and offer.predecessor:
            return bool(held == offer.predecessor.obj[OFFERS[key].id_field])  # in use, so it is not replaced
        if key != "additional_vips":
            return super().same(key, held, wanted)
        addresses = {vip["subnet"]: vip["ip_address"] for vip in held}
        asked = {vip["subnet_id"]: vip.get("ip_address") for vip in self._vips(wanted)}
        return asked.keys() == addresses.keys() and all(ip in (None, addresses[s]) for s, ip in asked.items())

    def body(self, item: Item[LoadBalancer], values: Obj) -> Obj:
        if "additional_vips" in values:
            values = values | {"additional_vips": self._vips(values["additional_vips"])}
        return super().body(item, values)

    def _vips(self, vips: list[Obj]) -> list[Obj]:
        return [
            {"subnet_id": self.service.names.id_of("subnet", vip["subnet"])}
            | {key: vip[key] for key in ("ip_address", "port_id") if vip[key]}
            for vip in vips
        ]

    def export(self, globs: list[str] | None = None) -> Obj:
        self.service.reads_widely = globs is None or len(self.collection.matching(globs)) > FEW
        return super().export(globs)

    def exported(self, obj: Obj, with_name: bool = False) -> Obj:
        # The subnet implies the network, and the port goes with its load balancer.
        entry = super().exported(obj | {"vip_network_id": None, "vip_port_id": None}, with_name)
        if not with_name:
            for vip in entry.get("additional_vips", ()):
                vip["subnet"] = self.service.names.name_of("subnet", vip["subnet"])
            try:
                for ip in attached(self.service, obj):
                    entry["floating_ip"] = ip
            except InfraError as error:
                self.service.warn(f"the floating IP of `{obj['name']}`, if it has one, is left out: {error}")
        return entry

    # What follows from a change.

    def check(self, item: Item[LoadBalancer], change: Difference) -> None:
        if item.successor:
            self._check_nothing_is_lost(item, item.successor.spec)
        super().check(item, change)
        if change.action == "create":
            self._vips(change.values.get("additional_vips", []))
            if not {"vip_subnet", "vip_network", "vip_port_id"} & change.values.keys():
                raise InfraError(
                    "the load balancer does not exist, and creating it takes `vip_subnet`, `vip_network` or"
                    " `vip_port_id`"
                )
        elif change.action == "delete" and not _cascades(item):
            below = [self.below(item, kind) for kind in (Listeners, Pools)]
            if held := [
                f"the {k.noun} `{obj['name'] or obj['id']}`" for k in below for obj in k.collection.live
            ]:
                raise InfraError(f"still has {some(held, 20)}; `cascade: true` also deletes what it has")

    def order(self, item: Item[LoadBalancer], change: Difference) -> Iterator[Order]:
        yield from super().order(item, change)
        if item.successor or change.action == "create":  # the old one goes only once these are there
            offers = [self._offer(key, getattr((item.successor or item).spec, key)) for key in OFFERS]
            yield Order(needs=[offer.path for offer in offers if offer])

    def _check_nothing_is_lost(self, old: Item[LoadBalancer], new: LoadBalancer) -> None:
        for listener in self.below(old, Listeners).collection.live:
            successor = new.listeners.get(listener["name"])
            if successor and not successor.absent:
                check_guards(listener, successor)
        for ip in self._floating_ips(old.obj) if not new.has("floating_ip") else ():
            raise InfraError(
                f"not replaced: it would lose its floating IP, {ip}, which the pillar leaves out;"
                " declare `floating_ip`, as `null` to let it go"
            )

    def refusals(self, item: Item[LoadBalancer], values: Obj) -> Iterator[str]:
        if values.get("provider") and self.client.is_octavia:
            with unless_hidden():
                known = [provider["name"] for provider in self.client.listing("providers")]
                if values["provider"] not in known:
                    hint = did_you_mean(values["provider"], known) or f"; it has {some(known)}"
                    yield f"the cloud has no provider `{values['provider']}`{hint}"
        for key in filter(values.get, OFFERS):
            offer, named = self._offer(key, values[key]), f"the {OFFERS[key].label} `{values[key]}`"
            if offer:
                is_disabled = after_run(offer, "enabled") is False
            else:
                is_disabled = self.service.names.is_disabled(self.refers_to[key], values[key])
            if is_disabled:
                yield f"{named} is disabled, so no new load balancer can have it"
            if offer and key == "flavor" and values.get("provider"):
                provider = self.service.kind(Flavors).provider_of(offer)
                if provider not in (None, values["provider"]):
                    yield f"{named} is for the provider `{provider}`, not `{values['provider']}`"
        if item.spec.replace and values.get("vip_address") and values.get("vip_subnet"):
            cidr = self.service.names.cidr(values["vip_subnet"])
            if cidr and IPNetwork(values["vip_address"]) not in IPNetwork(cidr):
                yield f"`vip_address` {values['vip_address']} is outside `vip_subnet`, which is {cidr}"

    def notes(self, item: Item[LoadBalancer], change: Difference) -> Iterator[Note]:
        if item.successor and not item.successor.spec.vip_address:
            yield item.warning(f"it is replaced, so its VIP, now {item.obj['vip_address']}, may change")
        try:
            for ip in self._floating_ips(item.obj) if change.action == "delete" else ():
                yield item.warning(f"deleting it detaches the floating IP {ip}, which stays allocated")
        except InfraError as error:  # the deletion itself takes nothing from Neutron
            yield item.warning(f"deleting it detaches its floating IP, if it has one: {error}")

    def _floating_ips(self, obj: Obj) -> list[str]:
        with unless_hidden():
            return list(attached(self.service, obj))
        return []

    def delete(self, item: Item[LoadBalancer]) -> None:
        query = {"cascade": "true"} if _cascades(item) and self.client.is_octavia else {}
        self.client.delete(self.url_of(item.obj), **query)


def _declared_lists(balancer: Item[LoadBalancer]) -> Iterator[tuple[type[OctaviaKind[Any]], str]]:
    """Each declared kind that can be listed for a whole project, and that project."""
    holders: list[tuple[type[OctaviaKind[Any]], Iterable[Entry]]] = [
        (Pools, [balancer.spec]),
        (Listeners, [balancer.spec]),
        (HealthMonitors, balancer.spec.pools.values()),
        (L7Policies, balancer.spec.listeners.values()),
    ]
    for kind, entries in holders:
        if any(entry.has(kind.place[0]) and not entry.absent for entry in entries):
            yield kind, balancer.obj["project_id"]


def _pools_with_members(balancer: Item[LoadBalancer]) -> list[str]:
    """A load balancer shows its pools' ids but not their names, so this is all of them or none."""
    ids = [pool["id"] for pool in balancer.obj.get("pools") or ()]
    pools = [pool for pool in balancer.spec.pools.values() if not pool.absent]
    have_members = all(pool.has("members") or pool.members_from for pool in pools)
    return ids if have_members and len(pools) == len(ids) else []


def _cascades(item: Item[LoadBalancer]) -> bool:
    """One that is pruned or replaced has no entry that could say `cascade`."""
    return item.spec.cascade or not item.selected
