from collections.abc import Hashable, Iterator
from typing import Annotated, Any

from netaddr import IPNetwork

from saltinfra.core.errors import InfraError
from saltinfra.core.kind import Difference, Item
from saltinfra.core.plan import Events, Note, Obj, Path, Step, guarded
from saltinfra.core.spec import FIXED, LOCAL, Spec, Wire, declared_twice
from saltinfra.core.values import Address, WordSet, address
from saltinfra.core.words import did_you_mean, some
from saltinfra.octavia.floating import FLOATING_IPS, attached, plan_floating_ip
from saltinfra.octavia.kind import OctaviaEntry, OctaviaKind, Text
from saltinfra.octavia.listeners import Listener, Listeners, check_guards, socket
from saltinfra.octavia.names import unless_hidden
from saltinfra.octavia.pools import Pool, Pools
from saltinfra.octavia.providers import AMPHORA
from saltinfra.octavia.status import RIVALS_INTERVAL, is_pending, status_of
from saltinfra.octavia.whole_tree import in_one_request

FEW = 5  # up to so many are looked up one by one, in place of a list of the whole project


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
    vip_address: Annotated[Address | None, FIXED] = None
    additional_vips: Annotated[list[AdditionalVip], FIXED] = []
    vip_qos_policy_id: str | None = None
    vip_sg_ids: WordSet[str] = []
    """Security groups for the VIP's port."""
    provider: Annotated[str | None, FIXED] = None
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
    refers_to = {
        "vip_subnet": "subnet",
        "vip_network": "network",
        "flavor": "flavor",
        "availability_zone": "zone",
    }
    since = {"availability_zone": 14, "additional_vips": 26, "vip_sg_ids": 29}
    since |= {"vip_port_id": 0, "vip_qos_policy_id": 0}

    @property
    def words(self) -> str:
        return "load balancer"

    # Reading. A name is sought in the credentials' project, or in the entry's.

    def listing(self) -> list[Obj]:
        service, entries = self.service, self.entries or {}
        if not service.reads_widely and 0 < len(entries) <= FEW:
            wanted = [(entry.id or name, entry.project_id) for name, entry in entries.items()]
            lists = service.each(lambda one: service.look_up(self.url, *one), wanted)
        elif service.focus and not entries:
            lists = [service.look_up(self.url, str(service.focus))]
        else:
            projects = dict.fromkeys([self._project(None), *map(self._project, entries.values())])
            lists = [self.client.listing(self.url, project_id=project) for project in projects]
        return list({obj["id"]: obj for objects in lists for obj in objects}.values())

    def reread(self, item: Item[LoadBalancer]) -> None:
        if item.live:
            item.live = self.client.find(self.url_of(item.live))
        if not (item.live or item.spec.absent):
            item.live = next(iter(self._namesakes(item)), None)

    def _namesakes(self, item: Item[LoadBalancer]) -> list[Obj]:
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

    def same(self, key: str, held: Any, wanted: Any) -> bool:
        if key != "additional_vips":
            return super().same(key, held, wanted)
        addresses = {vip["subnet"]: vip["ip_address"] for vip in held}
        asked = {vip["subnet_id"]: vip.get("ip_address") for vip in self._vips(wanted)}
        return asked.keys() == addresses.keys() and all(ip in (None, addresses[s]) for s, ip in asked.items())

    def body(self, item: Item[LoadBalancer], values: Obj) -> Obj:
        vips = (
            {"additional_vips": self._vips(values["additional_vips"])} if "additional_vips" in values else {}
        )
        return super().body(item, values) | vips

    def _vips(self, vips: list[Obj]) -> list[Obj]:
        return [
            {"subnet_id": self.service.names.id_of("subnet", vip["subnet"])}
            | {key: vip[key] for key in ("ip_address", "port_id") if vip[key]}
            for vip in vips
        ]

    def export(self, objects: list[Obj] | None = None) -> Obj:
        self.service.reads_widely = objects is None or len(objects) > FEW
        return super().export(objects)

    def exported(self, obj: Obj, with_name: bool = False) -> Obj:
        # The subnet implies the network, and the port goes with its load balancer.
        entry = super().exported(obj | {"vip_network_id": None, "vip_port_id": None}, with_name)
        if not with_name:
            for vip in entry.get("additional_vips", ()):
                vip["subnet"] = self.service.names.name_of("subnet", vip["subnet"])
            try:
                for floating in attached(self.client, obj):
                    entry["floating_ip"] = floating["floating_ip_address"]
            except InfraError as error:
                self.service.warn(f"the floating IP of `{obj['name']}`, if it has one, is left out: {error}")
        return entry

    # Planning.

    def plan_entries(self) -> Events:
        self.service.read_ahead([item for item in self.items if item.live and not item.spec.absent])
        yield from super().plan_entries()

    def plan_item(self, item: Item[LoadBalancer]) -> Events:
        """A tree that is being changed is planned again once it is at rest."""
        busy = item.live if item.live and is_pending(item.live) else None
        if busy is None:
            yield from self._plan_tree(item)
            return

        def later() -> Events:
            item.live = yield from self.service.statuses.idle(busy, RIVALS_INTERVAL)
            item.collections.clear()
            self.service.forget()
            yield from guarded(item.path, self._plan_tree(item))

        if status_of(busy) == "PENDING_DELETE":
            item.live = None
        forecast = list(self._plan_tree(item))
        yield from (event for event in forecast if not isinstance(event, Step))
        changes = [change for event in forecast if isinstance(event, Step) for change in event.changes]
        yield Step(item.path, changes, then=later, gives=[item.path])

    def _plan_tree(self, item: Item[LoadBalancer]) -> Events:
        if item.live and not item.spec.absent and not item.error:
            self.service.statuses.refuse_error(item.live)
        is_replaced = self.must_replace(item)
        events = list(super().plan_item(item))
        if not (item.live or item.spec.absent):
            events = list(in_one_request(self, item, events))
        if item.spec.has("floating_ip") and not item.spec.absent:
            floating = plan_floating_ip(self.client, item)
            # Unguarded, its failure stops the replacement too.
            events += floating if is_replaced else guarded(item.path, floating)
        yield from events

    def plan_replacement(self, item: Item[LoadBalancer]) -> Events:
        for old in self.below(self.removal(item.obj), Listeners).live:
            successor = item.spec.listeners.get(old["name"])
            if successor and not successor.absent:
                check_guards(old, successor)
        provider = item.obj["provider"]
        if self.client.is_octavia and provider not in AMPHORA and not item.spec.provider:
            # The cloud's default may be another provider, and no API tells which it is.
            item.spec = item.spec.model_copy(update={"provider": provider})
        for ip in self._floating_ips(item.obj) if not item.spec.has("floating_ip") else ():
            raise InfraError(
                f"not replaced: it would lose its floating IP, {ip}, which the pillar leaves out;"
                " declare `floating_ip`, as `null` to let it go"
            )
        if not item.spec.vip_address:
            warning = f"it is replaced, so its VIP, now {item.obj['vip_address']}, may change"
            yield Note("warnings", item.path, warning)
        yield from super().plan_replacement(item)

    def check(self, item: Item[LoadBalancer], change: Difference) -> None:
        super().check(item, change)
        if change.action == "create":
            self._vips(change.values.get("additional_vips", []))
            if not {"vip_subnet", "vip_network", "vip_port_id"} & change.values.keys():
                raise InfraError(
                    "the load balancer does not exist, and creating it takes `vip_subnet`, `vip_network` or"
                    " `vip_port_id`"
                )
        elif change.action == "delete" and not item.spec.cascade:
            below = [self.below(item, kind) for kind in (Listeners, Pools)]
            if held := [f"the {k.noun} `{obj['name'] or obj['id']}`" for k in below for obj in k.live]:
                raise InfraError(f"still has {some(held, 20)}; `cascade: true` deletes them with it")

    def refusals(self, item: Item[LoadBalancer], values: Obj) -> Iterator[str]:
        if values.get("provider") and self.client.is_octavia:
            with unless_hidden():
                known = [provider["name"] for provider in self.client.listing("providers")]
                if values["provider"] not in known:
                    hint = did_you_mean(values["provider"], known) or f"; it has {some(known)}"
                    yield f"the cloud has no provider `{values['provider']}`{hint}"
        if item.spec.replace and values.get("vip_address") and values.get("vip_subnet"):
            cidr = self.service.names.cidr(values["vip_subnet"])
            if cidr and IPNetwork(values["vip_address"]) not in IPNetwork(cidr):
                yield f"`vip_address` {values['vip_address']} is outside `vip_subnet`, which is {cidr}"

    def reaches(self, item: Item[LoadBalancer], change: Difference) -> Iterator[str]:
        try:
            for ip in self._floating_ips(item.obj) if change.action == "delete" else ():
                yield f"deleting it detaches the floating IP {ip}, which stays allocated"
        except InfraError as error:  # the deletion itself takes nothing from Neutron
            yield f"deleting it detaches its floating IP, if it has one: {error}"

    def _floating_ips(self, obj: Obj) -> list[str]:
        with unless_hidden():
            found = self.service.cached((FLOATING_IPS, obj["id"]), lambda: attached(self.client, obj))
            return [floating["floating_ip_address"] for floating in found]
        return []

    def removal(self, obj: Obj) -> Item[LoadBalancer]:
        return self.stand_in(obj, absent=True, cascade=True)

    # Writing.

    def delete(self, item: Item[LoadBalancer]) -> None:
        query = {"cascade": "true"} if item.spec.cascade and self.client.is_octavia else {}
        self.client.delete(self.url_of(item.obj), **query)

    def replan(self, item: Item[LoadBalancer]) -> Events:
        yield from self.catch_up(item)
        yield from self.steps(item)

    def catch_up(self, item: Item[LoadBalancer]) -> Events:
        self.reread(item)
        if item.live:
            item.live = yield from self.service.statuses.idle(item.live)
        if item.live and not item.spec.absent:
            self.service.statuses.refuse_error(item.live)

    def settle(self, item: Item[LoadBalancer], change: Difference) -> Events:
        statuses = self.service.statuses
        if change.action == "delete":
            if item.live and (left := (yield from statuses.idle(item.live))):
                statuses.refuse_error(left)
                raise InfraError(
                    f"the load balancer (id {left['id']}) is {status_of(left)} after its deletion"
                )
            return
        # Each load balancer under way slows the others, and one poll serves them all.
        item.live = yield from statuses.active(item.obj, min(0.4 * len(self.items), 2))
        if change.action == "create":
            has_policies = any(listener.l7policies for listener in item.spec.listeners.values())
            if failed := statuses.in_error(item.obj, has_policies):
                raise InfraError(f"the provider failed to create {some(failed, 20)}, now in ERROR")
            yield from self.yield_to_twin(item, self._namesakes(item))
            if is_pending(item.live):
                item.live = yield from statuses.active(item.obj)
