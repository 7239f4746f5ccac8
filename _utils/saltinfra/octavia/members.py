from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Annotated, Any

from pydantic import Field

from saltinfra.core.errors import InfraError
from saltinfra.core.kind import Difference, Item
from saltinfra.core.plan import Events, Note, Obj, Step, guarded
from saltinfra.core.sources import Source
from saltinfra.core.spec import FIXED, KEY, Spec, Wire
from saltinfra.core.values import Address, Port, SetOf, address
from saltinfra.octavia.all_or_nothing import additions_first
from saltinfra.octavia.batch import Write, batched
from saltinfra.octavia.kind import OctaviaEntry, OctaviaKind, Text

DRAINED = "salt-drained:"  # a tag, followed by the weight to go back to


def drained_weight(member: Obj) -> int | None:
    """The weight that a drained member had; None if it is not drained."""
    weights = [tag.removeprefix(DRAINED) for tag in member.get("tags") or () if tag.startswith(DRAINED)]
    return next((int(weight) for weight in weights if weight.isdecimal()), None)


def endpoint(ip: str | None, port: int | None) -> str | None:
    if ip is None or port is None:
        return None
    return f"[{address(ip)}]:{port}" if ":" in ip else f"{ip}:{port}"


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
    noun = "member"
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
        if self.source and self.prunes:
            self.source.check_removals([self.stand_in(obj).name for obj in self.undeclared], len(self.live))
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
            yield Note("drift", item.path, "is drained", {"weight": item.obj["weight"]}, {"weight": weight})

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
