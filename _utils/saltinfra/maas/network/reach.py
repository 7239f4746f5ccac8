"""What a change to a network does to the nodes and other objects on it.

This is judged when all else is planned, since the same run may first take them off that network.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from netaddr import IPAddress, IPNetwork

from saltinfra.core.bundles import placed
from saltinfra.core.errors import InfraError
from saltinfra.core.kind import Item, Kind, released
from saltinfra.core.plan import Change, Event, Events, Note, Obj, Step, guarded
from saltinfra.core.words import some
from saltinfra.maas.machines.spec import hostname_in
from saltinfra.maas.network.fabrics import DISCOVERED, Fabric
from saltinfra.maas.network.ipranges import IpRanges
from saltinfra.maas.network.occupants import (
    RESERVED,
    Occupant,
    addresses_in,
    holder_of,
    joined,
    moved_off,
    occupants,
)
from saltinfra.maas.network.subnets import cleared

if TYPE_CHECKING:
    from saltinfra.maas.service import Maas

MOST_NAMED = 50
DEPENDENTS = {"static_route": "static routes", "reserved_ip": "reserved IPs", "dhcp_snippet": "DHCP snippets"}
Judge = Callable[[Item[Any], Change], Iterator[str]]  # yields warnings, and raises to stop the change


class Reach:
    def __init__(self, maas: Maas, plan: Iterable[Event]) -> None:
        self.maas = maas
        steps = [(event, order) for event, order, _ in placed(plan) if isinstance(event, Step)]
        self.given: set[Hashable] = {key for _, order in steps for key in order.gives}
        changes = [change for step, _ in steps for change in step.changes]
        self.changes = {(change.kind, change.path): change for change in changes}
        self.deployed = {hostname_in(change.path[-1]) for change in changes if change.action == "deploy"}

    def events(self) -> Events:
        """Warnings, objections that stop a planned write, and steps that put back an emptied fabric."""
        maas, nouns = self.maas, {noun for noun, _ in self.changes}
        if "space" in nouns:
            yield from self._judged(maas.spaces, self._space)
        if "fabric" in nouns:
            yield from self._judged(maas.fabrics, self._fabric)
        if "subnet" in nouns:
            yield from self._judged(maas.subnets, self._subnet)
        for subnet in maas.subnets.items if "iprange" in nouns else ():
            if subnet.live and not subnet.spec.absent:
                yield from self._judged(maas.subnets.below(subnet, IpRanges), self._range)
        for fabric in maas.fabrics.items if nouns & {"vlan", "interface"} and maas.fabrics.entries else ():
            if fabric.live and not fabric.spec.absent:
                yield from self._judged(maas.fabrics.vlans(fabric), self._vlan)
                yield from guarded(fabric.path, self._putting_back(fabric))

    def _judged(self, kind: Kind[Any, Any], judge: Judge) -> Events:
        for obj in kind.live:
            item = kind.with_id(obj["id"])
            if change := self.changes.get((kind.noun, item.path)):
                warnings = (Note("warnings", item.path, text) for text in judge(item, change))
                stops = released(kind.noun, obj["id"]) if change.action == "delete" else cleared(item.path)
                yield from guarded(item.path, warnings, gives=[stops])

    def _space(self, item: Item[Any], change: Change) -> Iterator[str]:
        if change.action == "delete":
            yield from _said("MAAS leaves the VLANs {} without a space", map(_vlan_name, item.obj["vlans"]))

    def _fabric(self, item: Item[Any], change: Change) -> Iterator[str]:
        if change.action == "delete":
            if staying := self._staying("fabric", item):
                cure = "move them to another fabric first" if item.selected else "declare it, or move them"
                raise InfraError(f"still holds the interfaces {some(staying, MOST_NAMED)}; {cure}")
            vlans = item.obj["vlans"]
            yield from _said("MAAS deletes its VLANs {} with it", (v["vid"] for v in vlans if v["vid"]))
            yield from self._relays_to(vlans)

    def _vlan(self, item: Item[Any], change: Change) -> Iterator[str]:
        if change.action != "delete":
            return
        staying = self._staying("vlan", item)
        self._spare_those_in_use(staying, "MAAS would take their addresses from")
        subnets = self.maas.subnets.staying_on("id", item.obj["id"])
        yield from _said("MAAS moves its subnets {} to the untagged VLAN", subnets)
        tagged = [each for each in staying if _is_tagged(each.node, each.nic)]
        yield from _said("MAAS deletes the interfaces {}, with their links", tagged)
        others = (each for each in staying if not _is_tagged(each.node, each.nic))
        yield from _said("MAAS moves the interfaces {} to the untagged VLAN, and drops their links", others)
        yield from self._relays_to([item.obj])

    def _subnet(self, item: Item[Any], change: Change) -> Iterator[str]:
        new = change.new or {}
        if change.action == "delete":
            yield from self._subnet_deleted(item)
        if "cidr" in new:
            yield from self._subnet_renumbered(item, IPNetwork(new["cidr"]))
        if new.keys() & {"fabric", "vlan"}:
            target = (self.maas.subnets.vlan_of(item)[1].live or {}).get("id")
            behind = (e for e in self._staying("subnet", item) if (e.nic["vlan"] or {}).get("id") != target)
            yield from _said(
                "the interfaces {} keep their links to it, but stay on the old VLAN; declare their links"
                " to move them while they are Ready",
                behind,
            )

    def _subnet_deleted(self, item: Item[Any]) -> Iterator[str]:
        staying, subnets = self._staying("subnet", item), self.maas.subnets
        if holders := [each for each in staying if each.address]:
            cure = (
                "to change a subnet's `cidr` in place, give its `id`"
                if subnets.makes_way(item.obj["id"])
                else "unlink or delete them first"
            )
            raise InfraError(f"its addresses are in use by {some(holders, MOST_NAMED)}; {cure}")
        self._spare_those_in_use(staying, "MAAS would drop the links of")
        yield from _said("MAAS drops the links of {}", staying)
        ranges = subnets.below(item, IpRanges).live
        yield from _said("MAAS deletes its ranges {}", map(_bounds, ranges))
        yield from _said("MAAS releases the addresses {}", self._reservations(item).values())
        for noun in DEPENDENTS:
            yield from self._dependents(noun, item.obj, ("subnet", "source", "destination"))

    def _subnet_renumbered(self, item: Item[Any], network: IPNetwork) -> Iterator[str]:
        outside = [
            e for e in self._staying("subnet", item) if e.address and IPAddress(e.address) not in network
        ]
        self._spare_those_in_use(outside, f"{network} would leave out the addresses of")
        fixed = self._left_in_place("reserved_ip", item.obj, ("subnet",))
        if excluded := [obj["ip"] for obj in fixed if IPAddress(obj["ip"]) not in network]:
            raise InfraError(
                f"{network} would leave out the reserved IPs {some(excluded)}; delete them first"
            )
        ranges = self.maas.subnets.below(item, IpRanges)
        strays = [
            _bounds(each.obj)
            for each in ranges.remaining
            if each.live and not each.selected
            if any(IPAddress(bound) not in network for bound in ranges.identity(each.obj))
        ]
        reserved = [text for ip, text in self._reservations(item).items() if IPAddress(ip) not in network]
        yield from _said(f"{network} leaves out the addresses of {{}}", outside)
        yield from _said(f"{network} leaves out the reserved addresses {{}}", reserved)
        yield from _said(f"{network} leaves out the ranges {{}}", strays)

    def _range(self, item: Item[Any], change: Change) -> Iterator[str]:
        if item.obj["type"] == "dynamic" and (change.action == "delete" or "type" in (change.new or {})):
            subnets = self.maas.subnets
            vlan = subnets.present_vlan(subnets.with_id(item.obj["subnet"]["id"]))
            if subnets.serves_dhcp(vlan) and not any(subnets.dynamic_ranges_on(vlan)):
                yield f"DHCP stays on for the VLAN {_vlan_name(vlan.obj)}, but no dynamic range is left"
        if change.action == "delete":
            yield from self._dependents("dhcp_snippet", item.obj, ("iprange",))

    def _putting_back(self, item: Item[Fabric]) -> Events:
        fabrics, id = self.maas.fabrics, item.obj["id"]
        name = fabrics.identity_of(item)
        if moved_off(id) not in self.given or not fabrics.may_vanish(id):
            return
        if item.spec.id or item.spec.existing or DISCOVERED.fullmatch(name):
            return  # no new fabric could be the one that it means

        old = {"name": name, "vlans": sorted(vlan["vid"] for vlan in item.obj["vlans"])}
        loss = Change(item.path, fabrics.noun, "delete", old)

        def anew() -> Events:
            return fabrics.plan_item(replace(item, live=None, children={}))

        def then() -> Events:
            if all(fabric["id"] != id for fabric in self.maas.client.get(fabrics.endpoint)):
                yield loss
                yield from anew()

        forecast = [loss, *(change for step in anew() if isinstance(step, Step) for change in step.changes)]
        stays = self._staying("fabric", item) or joined(name) in self.given
        yield Step(item.path, [] if stays else forecast, then=then, after=[moved_off(id)])

    def _staying(self, noun: str, item: Item[Any]) -> list[Occupant]:
        return [
            each for each in occupants(self.maas, noun, item.obj["id"]) if not each.leaves(noun, self.given)
        ]

    def _spare_those_in_use(self, reached: list[Occupant], harm: str) -> None:
        in_use = [
            str(each) if each.condition else f"{each}, which this run deploys"
            for each in reached
            if each.condition or each.node["hostname"] in self.deployed
        ]
        if in_use:
            raise InfraError(
                f"refused, because {harm} {some(in_use, MOST_NAMED)}; take them off this network first"
            )

    def _relays_to(self, targets: list[Obj]) -> Iterator[str]:
        ids, fabrics = {vlan["id"] for vlan in targets}, self.maas.fabrics
        relaying = (
            _vlan_name(vlan)
            for fabric in fabrics.live
            for vlan in fabric["vlans"]
            if vlan["id"] not in ids and (vlan["relay_vlan"] or {}).get("id") in ids
            if not self._is_written("dhcp", fabrics.vlans(fabrics.with_id(fabric["id"])), vlan)
        )
        return _said("the VLANs {} relay DHCP to it, and are left without DHCP", relaying)

    def _reservations(self, subnet: Item[Any]) -> dict[str, str]:
        held = addresses_in(self.maas, subnet.obj).items()
        return {ip: f"{ip} ({holder_of(each)})" for ip, each in held if each["alloc_type"] == RESERVED}

    def _dependents(self, noun: str, obj: Obj, fields: tuple[str, ...]) -> Iterator[str]:
        kind = self._kind(noun)
        try:
            names = [kind.name_of(other) for other in self._left_in_place(noun, obj, fields)]
        except InfraError as error:
            if error.fatal:
                raise
            yield f"MAAS deletes its {DEPENDENTS[noun]} with it, and could not list them: {error}"
        else:
            yield from _said(f"MAAS deletes the {DEPENDENTS[noun]} {{}} with it", names)

    def _left_in_place(self, noun: str, obj: Obj, fields: tuple[str, ...]) -> list[Obj]:
        """The objects of that kind that refer to `obj`, and that this run does not write."""
        kind = self._kind(noun)
        if noun == "reserved_ip" and self.maas.client.version < (3, 6):
            return []
        referring = (o for o in kind.live if any((o.get(key) or {}).get("id") == obj["id"] for key in fields))
        return [other for other in referring if not self._is_written(noun, kind, other)]

    def _is_written(self, noun: str, kind: Kind[Any, Any], obj: Obj) -> bool:
        return (noun, kind.with_id(kind.id_of(obj)).path) in self.changes

    def _kind(self, noun: str) -> Any:
        return self.maas.kind(self.maas.lineage(noun)[0])


def _said(sentence: str, names: Iterable[object]) -> Iterator[str]:
    if listed := some(names, MOST_NAMED):
        yield sentence.format(listed)


def _vlan_name(vlan: Obj) -> str:
    return f"{vlan['fabric']}:{vlan['vid']}"


def _bounds(iprange: Obj) -> str:
    return f"{iprange['start_ip']} to {iprange['end_ip']}"


def _is_tagged(node: Obj, nic: Obj) -> bool:
    """Whether it is a VLAN interface, or sits on one."""
    parents = (other for other in node["interface_set"] if other["name"] in nic["parents"])
    return nic["type"] == "vlan" or any(_is_tagged(node, parent) for parent in parents)
