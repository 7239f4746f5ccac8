from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from typing import Annotated, Any

from netaddr import IPNetwork
from pydantic import Field

from saltinfra.core.errors import InfraError
from saltinfra.core.kind import Difference, Item
from saltinfra.core.plan import Events, Note, Obj, Step, guarded
from saltinfra.core.sources import Source
from saltinfra.core.spec import FIXED, KEY, Spec, Wire
from saltinfra.core.values import Address, Port, SetOf, address
from saltinfra.octavia.all_or_nothing import additions_first
from saltinfra.octavia.batch import Write, batched
from saltinfra.octavia.drain_tag import DRAINED, drained_weight
from saltinfra.octavia.kind import OctaviaEntry, OctaviaKind, Text
from saltinfra.octavia.providers import OVN


def endpoint(ip: str | None, port: int | None) -> str | None:
    if ip is None or port is None:
        return None
    return f"[{address(ip)}]:{port}" if ":" in ip else f"{ip}:{port}"


def _drain_words(member: Obj) -> str:
    if member["weight"]:
        return (
            f"is not drained: it has the tag of a drain, but weight {member['weight']}, so it takes traffic"
        )
    return "is drained"


class MemberOptions(Spec):
    weight: Annotated[int, Field(ge=0, le=256)] = 1
    backup: bool = False
    """Take traffic only while all other members are down."""
    subnet: Annotated[str | None, FIXED, Wire("subnet_id")] = None
    """By name or id. By default the member is reached through the VIP's subnet."""
    monitor_address: Address | None = None
    monitor_port: Port | None = None
    request_sriov: Annotated[bool, FIXED] = False


class Member(MemberOptions, OctaviaEntry):
    aliases = OctaviaEntry.aliases | {"subnet_id": "subnet"}

    address: Annotated[Address | None, KEY, FIXED] = None
    """With the port, it identifies the member. If either changes, a new member takes the old one's place."""
    protocol_port: Annotated[Port | None, KEY, FIXED] = None


class MembersFrom(MemberOptions, Source):
    aliases = {"subnet_id": "subnet"}

    protocol_port: Port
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
        self._writes: dict[Step, Write] = {}
        self.source: MembersFrom | None = self.parent.spec.members_from if self.parent else None
        if self.source and self.entries is None:
            self.entries = {}

    # Identity: address and port. The name is a field.

    def identity(self, obj: Obj) -> str:
        return str(endpoint(obj["address"], obj["protocol_port"]))

    def identity_of(self, item: Item[Member]) -> Hashable:
        return endpoint(item.declared.address, item.declared.protocol_port)

    def adopt(self, item: Item[Member], unclaimed: Iterable[Obj]) -> Obj | None:
        """An entry that gives no address and port is found by name or id."""
        if self.identity_of(item):
            return None
        found = self._by_name.get(item.name, [])
        if len(found) > 1:
            raise self.ambiguous(item.name, map(self.id_of, found))
        return found[0] if found else super().adopt(item, unclaimed)

    def stand_in(self, obj: Obj, **keys: Any) -> Item[Member]:
        item = super().stand_in(obj, **keys)
        if obj["name"] in (self.entries or {}):  # the entry of that name is another member's
            item.path = self.path_of(f"{obj['name']} at {self.identity(obj)}")
        return item

    @cached_property
    def _by_name(self) -> dict[str, list[Obj]]:
        members: dict[str, list[Obj]] = {}
        for obj in self.live:
            members.setdefault(obj["name"], []).append(obj)
        return members

    # Fields.

    def observe(self, obj: Obj) -> Obj:
        addresses = {key: address(obj[key]) for key in ("address", "monitor_address") if obj.get(key)}
        return super().observe(obj) | addresses | {"request_sriov": obj.get("vnic_type") == "direct"}

    def desired(self, item: Item[Member]) -> Obj:
        """A member that takes the place of a drained one starts out drained."""
        values = super().desired(item)
        if item.live or not self._succeeds_drained(item.name):
            return values
        tag = f"{DRAINED}{values.get('weight', self.shapes['weight'].default)}"
        return values | {"weight": 0, "tags": [*values.get("tags", ()), tag]}

    def _succeeds_drained(self, name: str) -> bool:
        held = self.listing() if name in self._by_name and name in self._placed else []
        return any(obj["name"] == name and drained_weight(obj) is not None for obj in held)

    def difference(self, item: Item[Member]) -> Difference | None:
        is_unasked_removal = item.spec.absent and not item.selected and item.live
        return None if is_unasked_removal and self._keeps_drain(item.obj) else super().difference(item)

    def _keeps_drain(self, obj: Obj) -> bool:
        """Whether deleting the member would lose its drain, so that a later run would put it in service."""
        heir = self._placed.get(obj["name"])
        is_passed_on = heir and (heir.live is None or drained_weight(heir.live) is not None)
        return drained_weight(obj) is not None and not is_passed_on

    def refusals(self, item: Item[Member], values: Obj) -> Iterator[str]:
        if self.provider == OVN and "address" in values and not values.get("subnet"):
            subnet = self.balancer.declared.vip_subnet or (self.balancer.live or {}).get("vip_subnet_id")
            cidr = subnet and self.service.names.cidr(subnet)
            if cidr and IPNetwork(values["address"]) not in IPNetwork(cidr):
                yield f"is outside the VIP's subnet, {cidr}, so the provider `ovn` needs its `subnet`"

    def compared(self, obj: Obj, wanted: Obj) -> tuple[Obj, Obj]:
        if drained_weight(obj) is not None:
            wanted = {key: value for key, value in wanted.items() if key != "weight"}
        return super().compared(obj, wanted)

    def body(self, item: Item[Member], values: Obj) -> Obj:
        body = super().body(item, values)
        if item.live is None and not self.client.is_octavia:  # which requires a subnet
            body.setdefault("subnet_id", self.balancer.obj["vip_subnet_id"])
        return body

    def exported(self, obj: Obj, with_name: bool = False) -> Obj:
        weight = drained_weight(obj)
        return super().exported(obj if weight is None else obj | {"weight": weight}, with_name)

    # Planning.

    def plan_entries(self) -> Events:
        if self.source:
            self._add_sourced(self.source)
            yield from self._without_hosts()
        events = list(additions_first(self, super().plan_entries()))
        events += guarded(self.path, self._plan_superseded())
        events += self._spared()
        if self.source and self.prunes:
            going = [self.stand_in(obj).name for obj in self.undeclared if not self._keeps_drain(obj)]
            self.source.check_removals(going, len(self.live))
        yield from batched(self, events, self._writes) if self.client.is_octavia else events

    def plan_item(self, item: Item[Member]) -> Events:
        if item.path == self.service.must_be_new and (namesakes := self._by_name.get(item.name)):
            raise InfraError(f"the member exists already, at {self.identity(namesakes[0])}")
        if item.spec.absent and not (item.spec.id or self.identity_of(item)):
            self._check_half_identity(item)
        yield from super().plan_item(item)
        saved = drained_weight(item.live) if item.live and not item.spec.absent else None
        if saved is not None:
            weight = item.spec.weight if item.spec.has("weight") else saved
            yield Note(
                "drift", item.path, _drain_words(item.obj), {"weight": item.obj["weight"]}, {"weight": weight}
            )

    def _spared(self) -> Events:
        """The members that this run would delete if they were not drained."""
        for obj in self.live:
            is_surplus = obj["id"] not in self._by_id and (self.prunes or obj["name"] in self._placed)
            if is_surplus and self._keeps_drain(obj):
                fate = "it is not deleted until it is restored, or declared `absent`"
                yield Note("drift", self.stand_in(obj).path, f"{_drain_words(obj)}; {fate}")

    def _check_half_identity(self, item: Item[Member]) -> None:
        """To delete, an address or a port alone has to agree with the name."""
        ip, port = item.spec.address, item.spec.protocol_port
        if item.live and (
            ip not in (None, address(item.obj["address"])) or port not in (None, item.obj["protocol_port"])
        ):
            raise InfraError(f"not deleted: the member of that name is at {self.identity(item.obj)}")
        if ip and not item.live and any(address(obj["address"]) == ip for obj in self.undeclared):
            raise InfraError(f"the member at {ip} has another name; add `protocol_port` to delete it")

    def step(self, item: Item[Member], change: Difference) -> Step:
        step = super().step(item, change)
        self._writes[step] = item, change
        return step

    def settle(self, item: Item[Member], change: Difference) -> Events:
        before = item.obj
        yield from super().settle(item, change)
        if change.action == "update" and "weight" in change.values:
            yield from self.drain_again([before], [item.obj])

    def drain_again(self, before: list[Obj], after: list[Obj]) -> Events:
        """A drain can land between the last read and a write, which then gives the member a weight again."""
        in_service = {obj["id"] for obj in before if drained_weight(obj) is None}
        for obj in after:
            if obj["id"] in in_service and drained_weight(obj) is not None and obj["weight"]:
                assert self.owner and self.parent
                members = self.owner.below(self.parent, _Redrain)
                item = members.stand_in(obj)
                item.path = self._by_id[obj["id"]].path if obj["id"] in self._by_id else item.path
                yield Note(
                    "warnings", item.path, "was drained while this run wrote it, so it is drained again"
                )
                yield from members.steps(item)

    @cached_property
    def undeclared(self) -> list[Obj]:
        return [obj for obj in super().undeclared if obj["name"] not in self._placed]

    @cached_property
    def _placed(self) -> dict[str, Item[Member]]:
        """The entries that say which address and port their name stands for."""
        items = [i for i in self.items if self.identity_of(i) and i.path != self.service.must_be_new]
        return {item.name: item for item in items if not (item.spec.absent or item.spec.existing)}

    def _plan_superseded(self) -> Events:
        """Members whose name has moved to another address or port."""
        for name, successor in self._placed.items():
            for obj in self._by_name.get(name, ()) if not successor.error else ():
                if obj["id"] not in self._by_id:
                    for step in self.steps(self.removal(obj)):
                        assert isinstance(step, Step)
                        step.needs.append(successor.path)
                        yield step

    def _add_sourced(self, source: MembersFrom) -> None:
        """A declared entry wins. One that has a host's name and no address adjusts that host's member."""
        assert self.entries is not None
        options = {key: getattr(source, key) for key in source.model_fields_set & Member.model_fields.keys()}
        taken = {endpoint(entry.address, entry.protocol_port) for entry in self.entries.values()}
        for host in self.service.hosts(source):
            own = self.entries.get(host.name, Member.model_construct())
            adjusted = {key: getattr(own, key) for key in own.model_fields_set}
            keys: Obj = options | {"address": host.address} | adjusted
            member = Member.model_construct(**keys)
            if not own.address and endpoint(member.address, member.protocol_port) not in taken:
                taken.add(endpoint(member.address, member.protocol_port))
                self.entries[host.name] = member
        self._declared = (self._declared or {}) | self.entries

    def _without_hosts(self) -> Events:
        """Entries that would adjust a host which the source does not yield."""
        assert self.entries is not None and self._declared is not None
        for name, entry in list(self.entries.items()):
            if entry.address or entry.id or entry.absent:
                continue
            if name in self._by_name:
                fate = "its member stays until this entry is removed"
            else:
                fate = "the entry is skipped"
                del self.entries[name], self._declared[name]
            yield Note("warnings", self.path_of(name), f"the source has no host of this name; {fate}")


class _Redrain(Members):
    def compared(self, obj: Obj, wanted: Obj) -> tuple[Obj, Obj]:
        """Unless it has been restored since."""
        is_due = drained_weight(obj) is not None and obj["weight"]
        return ({"weight": obj["weight"]}, {"weight": 0}) if is_due else ({}, {})
