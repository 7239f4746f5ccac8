from collections.abc import Hashable, Iterable, Iterator
from typing import Annotated, Any

from netaddr import IPNetwork
from pydantic import Field

from saltinfra.core.errors import InfraError
from saltinfra.core.once import computed_once
from saltinfra.core.plan import Note, Obj, Order
from saltinfra.core.planning.compare import KEEP
from saltinfra.core.planning.item import Difference, Item, LeftAlone
from saltinfra.core.sources import ReturningHost, Source
from saltinfra.core.spec import FIXED, KEY, Spec, Wire
from saltinfra.core.values import Address, Port, SetOf, address
from saltinfra.octavia.drain_tag import (
    DISABLED,
    FOR_RELEASE,
    drain_tags,
    drained_by,
    drained_weight,
    is_disabled_by_drain,
    is_enabled_in_service,
    other_tags,
    outlasts_reinstall,
)
from saltinfra.octavia.gate.marks import awaited_weight
from saltinfra.octavia.octavia_kind import OctaviaEntry, OctaviaKind, Text
from saltinfra.octavia.providers import OVN
from saltinfra.octavia.step_keys import filled


def endpoint(ip: str | None, port: int | None) -> str | None:
    if ip is None or port is None:
        return None
    return f"[{address(ip)}]:{port}" if ":" in ip else f"{ip}:{port}"


def _drain_comment(member: Obj) -> str:
    if weight := member["weight"]:
        return f"is not drained: it has the tag of a drain, but weight {weight}, so it takes traffic"
    if member["admin_state_up"] and is_disabled_by_drain(member):
        return "is half restored: it is enabled at weight 0; restore it, or drain it again"
    if drained_by(member) == FOR_RELEASE:
        return (
            "is drained for the release of its machine, but is still declared;"
            " `infra.apply` restores it when it finds the machine Deployed and the member not down"
        )
    return "is drained"


class MemberOptions(Spec):
    weight: Annotated[int, Field(ge=0, le=256)] = 1
    """Its share of new connections, relative to the other members. At 0 it gets none."""
    backup: bool = False
    """Take traffic only while all other members are down."""
    subnet: Annotated[str | None, FIXED, Wire("subnet_id")] = None
    """By name or id. By default the member is reached through the VIP's subnet."""
    monitor_address: Address | None = None
    """Where the health monitor checks it, if not at `address`."""
    monitor_port: Port | None = None
    """Where the health monitor checks it, if not at `protocol_port`."""
    request_sriov: Annotated[bool, FIXED] = False
    """Reach the member through an SR-IOV port."""


class Member(MemberOptions, OctaviaEntry):
    aliases = OctaviaEntry.aliases | {"subnet_id": "subnet"}

    address: Annotated[Address | None, KEY, FIXED] = None
    """With the port, it identifies the member. If either changes, a new member takes the old one's place."""
    protocol_port: Annotated[Port | None, KEY, FIXED] = None
    """The port that the server listens on."""


class MembersFrom(MemberOptions, Source):
    fills = ("members",)
    aliases = {"subnet_id": "subnet"}

    protocol_port: Port
    """The port that each host listens on."""
    admin_state_up: bool = True
    tags: SetOf[Text] = []


class Members(OctaviaKind[Member]):
    """The servers that a pool sends traffic to. Each is found by its address and port, or by its name."""

    noun = "member"
    example = "app3: {address: 10.30.0.33, protocol_port: 8080, weight: 2}"
    spec = Member
    place = ("members",)
    endpoint = "pools/{parent}/members"
    required = ("address", "protocol_port")
    refers_to = {"subnet": "subnet"}
    since = {"backup": 1, "request_sriov": 30, "monitor_address": 0, "monitor_port": 0}

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.source: MembersFrom | None = self.parent.spec.members_from if self.parent else None
        self.starts_drained: dict[str, str] = {}  # by name, the command that is to restore a new member
        self.kept_out: dict[str, str] = {}  # by name, why a host of the source gets no member yet
        if self.source and self.collection.entries is None:
            self.collection.entries, self.collection.is_exhaustive = {}, True

    def before_planning(self) -> Iterator[Note]:
        members = self.collection
        if self.source:
            self._add_sourced(self.source)
            yield from self._without_hosts()
            yield from (Note("warnings", members.path_of(name), why) for name, why in self.kept_out.items())
        for name, successor in self._addressed.items():
            for obj in self._by_name.get(name, ()):
                if not (successor.error or members.entry_for(obj)):  # its name has moved to another address
                    members.supersede(obj, successor)
        if not members.prunes:
            members.superseded += map(members.removal, self._left_by_machines())
        if self.source and members.prunes:
            going = [self.name_of(obj) for obj in members.undeclared if not self._keeps_drain(obj)]
            self.source.check_removals(going, len(members.live))

    def _left_by_machines(self) -> list[Obj]:
        """The members of released machines go even without `prune`, where the run sees all of the entries."""
        members = self.collection
        if not self.parent or self.parent.spec.existing or any(item.error for item in members.paired):
            return []
        superseded = {item.obj["id"] for item in members.superseded}
        released = filter(self._is_released, members.live)
        return [obj for obj in released if not (members.entry_for(obj) or obj["id"] in superseded)]

    def _is_released(self, obj: Obj) -> bool:
        return drained_by(obj) == FOR_RELEASE or obj["id"] in self.service.drained_by_then

    # Identity: address and port. The name is a field.

    def identity(self, obj: Obj) -> str:
        return str(endpoint(obj["address"], obj["protocol_port"]))

    def identity_of(self, item: Item[Member]) -> Hashable:
        return endpoint(item.declared.address, item.declared.protocol_port)

    def adopt(self, item: Item[Member], unclaimed: Iterable[Obj]) -> Obj | None:
        """An entry that gives no address and port is found by name or id."""
        if self.identity_of(item):
            return None
        named = self.collection.only_one(item.name, self._by_name.get(item.name, []))
        found, ip = named or super().adopt(item, unclaimed), item.declared.address
        if item.declared.absent and not found and any(address(obj["address"]) == ip for obj in unclaimed):
            raise InfraError(f"the member at {ip} has another name; add `protocol_port` to delete it")
        return found

    def name_of(self, obj: Obj) -> str:
        is_anothers = obj["name"] in (self.collection.entries or {})
        return f"{obj['name']} at {self.identity(obj)}" if is_anothers else super().name_of(obj)

    @computed_once
    def _by_name(self) -> dict[Hashable, list[Obj]]:
        return self.collection.grouped(lambda obj: obj["name"])

    # Fields.

    def observe(self, obj: Obj) -> Obj:
        addresses = {key: address(obj[key]) for key in ("address", "monitor_address") if obj.get(key)}
        return super().observe(obj) | addresses | {"request_sriov": obj.get("vnic_type") == "direct"}

    @property
    def drains_by_disabling(self) -> bool:
        """Weight 0 keeps neither the clients that persistence has tied to a member away, nor any on OVN."""
        return self.provider == OVN or bool(self.above.get("session_persistence"))

    def desired(self, item: Item[Member]) -> Obj:
        """A drained member stays out of service, and one that takes its place starts out drained."""
        values = super().desired(item)
        if awaited_weight(item.live) is not None:
            values.pop("weight", None)  # the pool's gate gives it its weight
        if item.live and not self._brings_its_drain(item):
            return values if drained_weight(item.live) is None else self._still_drained(item.live, values)
        old = self._drained_namesake(item.name)
        if old is None and item.name not in self.starts_drained:
            return values
        if old and not is_enabled_in_service(old):
            values.setdefault("admin_state_up", False)
        by = drained_by(old) if old else self.starts_drained[item.name]
        disables = self.drains_by_disabling and values.get("admin_state_up") is not False
        tags = drain_tags(values.get("weight", self.shapes["weight"].default), by, disables)
        drained = {"weight": 0, "tags": [*other_tags(((item.live or {}) | values).get("tags")), *tags]}
        return values | drained | ({"admin_state_up": False} if disables else {})

    def _brings_its_drain(self, item: Item[Member]) -> bool:
        """Whether a reinstalled machine that is to stay out has got the address of another's member."""
        has_moved = item.name in self.starts_drained and item.obj["name"] != item.name
        old = self._drained_namesake(item.name) if has_moved else None
        return bool(old and outlasts_reinstall(old))

    def _still_drained(self, member: Obj, values: Obj) -> Obj:
        """Where the drain disables, a declared `admin_state_up` only decides how the member is restored."""
        values.pop("weight", None)
        if "admin_state_up" not in values or not (is_disabled_by_drain(member) or self.drains_by_disabling):
            return values
        tags = [tag for tag in (member | values)["tags"] if tag != DISABLED]
        if not values["admin_state_up"]:
            return values | {"tags": tags}
        del values["admin_state_up"]
        return values if is_enabled_in_service(member) else values | {"tags": [*tags, DISABLED]}

    def _drained_namesake(self, name: str) -> Obj | None:
        held = self.listing() if name in self._by_name and name in self._addressed else []
        return next((obj for obj in held if obj["name"] == name and drained_weight(obj) is not None), None)

    def check(self, item: Item[Member], change: Difference) -> None:
        super().check(item, change)
        if item.path == self.service.must_be_new and (namesakes := self._by_name.get(item.name)):
            raise InfraError(f"the member exists already, at {self.identity(namesakes[0])}")
        if change.action != "delete":
            return
        if not item.selected and self._keeps_drain(item.obj):
            fate = "it is not deleted until it is restored, or declared `absent`"
            raise LeftAlone(item.drift(f"{_drain_comment(item.obj)}; {fate}"))
        ip, port, held = item.spec.address, item.spec.protocol_port, self.observe(item.obj)
        is_elsewhere = ip not in (None, held["address"]) or port not in (None, held["protocol_port"])
        if is_elsewhere and not item.spec.id:
            raise InfraError(f"not deleted: the member of that name is at {self.identity(item.obj)}")

    def notes(self, item: Item[Member], change: Difference) -> Iterator[Note]:
        saved = drained_weight(item.live) if item.live and item.selected and not item.spec.absent else None
        if saved is not None:
            if drained_by(item.obj) == FOR_RELEASE and change is KEEP:
                self.service.kept_after_release[item.obj["id"]] = self, item
                if item.obj["id"] in self.service.returning:
                    return
            weight = item.spec.weight if item.spec.has("weight") else saved
            yield item.drift(_drain_comment(item.obj), {"weight": item.obj["weight"]}, {"weight": weight})
        elif item.live and item.selected and not item.spec.absent and self._is_released(item.live):
            yield item.warning("stays drained after the release of its machine, because it is still declared")

    def order(self, item: Item[Member], change: Difference) -> Iterator[Order]:
        """No member is deleted until all the new ones are there."""
        yield from super().order(item, change)
        if change.action == "create" and not item.predecessor:
            yield Order(gives=[filled(self.collection.path)])
        elif change.action == "delete" and not item.successor:
            yield Order(needs=[filled(self.collection.path)])

    def _keeps_drain(self, obj: Obj) -> bool:
        """Whether deleting the member would lose its drain, so that a later run would put it in service."""
        heir = self._addressed.get(obj["name"])
        is_passed_on = heir and (heir.live is None or drained_weight(heir.live) is not None)
        return drained_weight(obj) is not None and not (is_passed_on or self._is_released(obj))

    def refusals(self, item: Item[Member], values: Obj) -> Iterator[str]:
        if self.provider == OVN and "address" in values and not values.get("subnet"):
            subnet = self.balancer.declared.vip_subnet or (self.balancer.live or {}).get("vip_subnet_id")
            cidr = subnet and self.service.names.cidr(subnet)
            if cidr and IPNetwork(values["address"]) not in IPNetwork(cidr):
                yield f"is outside the VIP's subnet, {cidr}, so the provider `ovn` needs its `subnet`"

    def body(self, item: Item[Member], values: Obj) -> Obj:
        body = super().body(item, values)
        if item.live is None and not self.client.is_octavia:  # which requires a subnet
            body.setdefault("subnet_id", self.balancer.obj["vip_subnet_id"])
        return body

    def exported(self, obj: Obj, with_name: bool = False) -> Obj:
        if (weight := drained_weight(obj)) is not None:
            obj = obj | {"weight": weight, "admin_state_up": is_enabled_in_service(obj)}
        if drained_by(obj) == FOR_RELEASE:  # so that its deletion reads as it did in the plan
            obj = obj | {"tags": other_tags(obj["tags"])}
        return super().exported(obj | {"weight": obj["weight"] or awaited_weight(obj) or 0}, with_name)

    # Entries.

    @computed_once
    def _addressed(self) -> dict[str, Item[Member]]:
        """The entries that say which address and port their name stands for."""
        items = [
            i for i in self.collection.items if self.identity_of(i) and i.path != self.service.must_be_new
        ]
        return {item.name: item for item in items if not (item.spec.absent or item.spec.existing)}

    def _add_sourced(self, source: MembersFrom) -> None:
        """A declared entry wins. One that has a host's name and no address adjusts that host's member."""
        entries = self.collection.entries
        assert entries is not None
        options = {key: getattr(source, key) for key in source.model_fields_set & Member.model_fields.keys()}
        taken = {endpoint(entry.address, entry.protocol_port) for entry in entries.values()}
        lasting = {self.identity(obj): obj["name"] for obj in self.collection.live if outlasts_reinstall(obj)}
        for host in self.service.hosts(source):
            if isinstance(host, ReturningHost):
                self.starts_drained[host.name] = host.drained_by
            own = entries.get(host.name, Member.model_construct())
            adjusted = {key: getattr(own, key) for key in own.model_fields_set}
            keys: Obj = options | {"address": host.address} | adjusted
            member = Member.model_construct(**keys)
            if own.address or (place := endpoint(member.address, member.protocol_port)) in taken:
                continue
            # Taking that member over would move its drain to the wrong machine.
            holder = lasting.get(str(place))
            if holder and holder != host.name and self.service.is_reinstalling(source, holder):
                self.kept_out[host.name] = (
                    f"gets no member yet, because the drained member of {holder} is still at {place};"
                    f" run again once `infra.reinstall` has finished {holder}"
                )
            else:
                taken.add(place)
                entries[host.name] = member
        self.collection.declared |= entries

    def _without_hosts(self) -> Iterator[Note]:
        """Entries that would adjust a host which the source does not yield."""
        entries = self.collection.entries or {}
        for name, entry in list(entries.items()):
            if entry.address or entry.id or entry.absent:
                continue
            if name in self.kept_out:
                del entries[name], self.collection.declared[name]
                continue
            if name in self._by_name:
                fate = "its member stays until this entry is removed"
            else:
                fate = "the entry is skipped"
                del entries[name], self.collection.declared[name]
            comment = f"the source has no host of this name; {fate}"
            yield Note("warnings", self.collection.path_of(name), comment)
