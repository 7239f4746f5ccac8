"""What a change to a network does to the nodes and other objects on it.

This is judged when all else is planned, since the same run may first take them off that network.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any

from netaddr import IPAddress, IPNetwork

from saltinfra.core.bundles import changes_in, guarded, placed
from saltinfra.core.errors import InfraError
from saltinfra.core.messages import some
from saltinfra.core.plan import Change, Event, Events, Note, Obj, Step
from saltinfra.core.planning.item import Item, released
from saltinfra.core.planning.kind import Kind
from saltinfra.core.planning.planner import plan_item
from saltinfra.core.planning.writer import writer_for
from saltinfra.maas.machines.spec import hostname_in
from saltinfra.maas.network.attached_nodes import Attachment, attachments
from saltinfra.maas.network.fabrics import DISCOVERED, Fabric, Fabrics
from saltinfra.maas.network.ipranges import IpRanges
from saltinfra.maas.network.spaces import Spaces
from saltinfra.maas.network.subnets import Subnets, cleared
from saltinfra.maas.network.used_addresses import RESERVED, addresses_in, used_by
from saltinfra.maas.session import MaasSession
from saltinfra.maas.step_keys import joined, moved_off

MOST_NAMED = 50
DEPENDENTS = {"static_route": "static routes", "reserved_ip": "reserved IPs", "dhcp_snippet": "DHCP snippets"}
Judge = Callable[[Item[Any], Change], Iterator[str]]  # yields warnings, and raises to stop the change


class SideEffects:
    def __init__(self, maas: MaasSession, plan: Iterable[Event]) -> None:
        self.maas, self.fabrics, self.subnets = maas, maas.kind(Fabrics), maas.kind(Subnets)
        steps = [each for each in placed(plan) if isinstance(each.event, Step)]
        self.given: set[Hashable] = {key for step in steps for key in step.order.gives}
        changes = changes_in(step.event for step in steps)
        self.changes = {(change.kind, change.path): change for change in changes}
        self.deployed = {hostname_in(change.path[-1]) for change in changes if change.action == "deploy"}

    def events(self) -> Events:
        """Warnings, failures that stop a planned write, and steps that recreate a fabric MAAS drops."""
        nouns = {noun for noun, _ in self.changes}
        if "space" in nouns:
            yield from self._judged(self.maas.kind(Spaces), self._space)
        if "fabric" in nouns:
            yield from self._judged(self.fabrics, self._fabric)
        if "subnet" in nouns:
            yield from self._judged(self.subnets, self._subnet)
        for subnet in self.subnets.collection.items if "iprange" in nouns else ():
            if subnet.live and not subnet.spec.absent:
                yield from self._judged(self.subnets.below(subnet, IpRanges), self._range)
        fabrics = self.fabrics.collection
        for fabric in fabrics.items if nouns & {"vlan", "interface"} and fabrics.entries else ():
            if fabric.live and not fabric.spec.absent:
                yield from self._judged(self.fabrics.vlans(fabric), self._vlan)
                yield from guarded(fabric.path, self._recreate_if_emptied(fabric))

    def _judged(self, kind: Kind[Any, Any], judge: Judge) -> Events:
        for obj in kind.collection.live:
            item = kind.collection.with_id(obj["id"])
            if change := self.changes.get((kind.noun, item.path)):
                warnings = (Note("warnings", item.path, text) for text in judge(item, change))
                stops = released(kind.noun, obj["id"]) if change.action == "delete" else cleared(item.path)
                yield from guarded(item.path, warnings, gives=[stops])

    def _space(self, item: Item[Any], change: Change) -> Iterator[str]:
        if change.action == "delete":
            vlans = map(_vlan_name, item.obj["vlans"])
            yield from _warning_about("MAAS leaves the VLANs {} without a space", vlans)

    def _fabric(self, item: Item[Any], change: Change) -> Iterator[str]:
        if change.action == "delete":
            if staying := self._staying("fabric", item):
                cure = "move them to another fabric first" if item.selected else "declare it, or move them"
                raise InfraError(f"still holds the interfaces {some(staying, MOST_NAMED)}; {cure}")
            tagged = [vlan["vid"] for vlan in item.obj["vlans"] if vlan["vid"]]
            yield from _warning_about("MAAS deletes its VLANs {} with it", tagged)
            yield from self._relays_to(item.obj["vlans"])

    def _vlan(self, item: Item[Any], change: Change) -> Iterator[str]:
        if change.action != "delete":
            return
        staying = self._staying("vlan", item)
        self._refuse_if_in_use(staying, "MAAS would take their addresses from")
        subnets = self.subnets.staying_on("id", item.obj["id"])
        yield from _warning_about("MAAS moves its subnets {} to the untagged VLAN", subnets)
        tagged = [each for each in staying if _is_tagged(each.node, each.nic)]
        yield from _warning_about("MAAS deletes the interfaces {}, with their links", tagged)
        others = (each for each in staying if not _is_tagged(each.node, each.nic))
        yield from _warning_about(
            "MAAS moves the interfaces {} to the untagged VLAN, and drops their links", others
        )
        yield from self._relays_to([item.obj])

    def _subnet(self, item: Item[Any], change: Change) -> Iterator[str]:
        new = change.new or {}
        if change.action == "delete":
            yield from self._subnet_deleted(item)
        if "cidr" in new:
            yield from self._subnet_renumbered(item, IPNetwork(new["cidr"]))
        if new.keys() & {"fabric", "vlan"}:
            target = (self.subnets.vlan_of(item)[1].live or {}).get("id")
            behind = (e for e in self._staying("subnet", item) if (e.nic["vlan"] or {}).get("id") != target)
            yield from _warning_about(
                "the interfaces {} keep their links to it, but stay on the old VLAN; declare their links"
                " to move them while they are Ready",
                behind,
            )

    def _subnet_deleted(self, item: Item[Any]) -> Iterator[str]:
        staying, subnets = self._staying("subnet", item), self.subnets
        if owners := [each for each in staying if each.address]:
            cure = (
                "to change a subnet's `cidr` in place, give its `id`"
                if subnets.makes_way(item.obj["id"])
                else "unlink or delete them first"
            )
            raise InfraError(f"its addresses are in use by {some(owners, MOST_NAMED)}; {cure}")
        self._refuse_if_in_use(staying, "MAAS would drop the links of")
        yield from _warning_about("MAAS drops the links of {}", staying)
        ranges = subnets.below(item, IpRanges).collection.live
        yield from _warning_about("MAAS deletes its ranges {}", map(_bounds, ranges))
        yield from _warning_about("MAAS releases the addresses {}", self._reservations(item).values())
        for noun in DEPENDENTS:
            yield from self._dependents(noun, item.obj, ("subnet", "source", "destination"))

    def _subnet_renumbered(self, item: Item[Any], network: IPNetwork) -> Iterator[str]:
        staying = self._staying("subnet", item)
        outside = [each for each in staying if each.address and IPAddress(each.address) not in network]
        self._refuse_if_in_use(outside, f"{network} would leave out the addresses of")
        fixed = self._left_in_place("reserved_ip", item.obj, ("subnet",))
        if excluded := [obj["ip"] for obj in fixed if IPAddress(obj["ip"]) not in network]:
            raise InfraError(
                f"{network} would leave out the reserved IPs {some(excluded)}; delete them first"
            )
        ranges = self.subnets.below(item, IpRanges)
        strays = [
            _bounds(each.obj)
            for each in ranges.collection.remaining
            if each.live and not each.selected
            if any(IPAddress(bound) not in network for bound in ranges.identity(each.obj))
        ]
        reserved = [text for ip, text in self._reservations(item).items() if IPAddress(ip) not in network]
        yield from _warning_about(f"{network} leaves out the addresses of {{}}", outside)
        yield from _warning_about(f"{network} leaves out the reserved addresses {{}}", reserved)
        yield from _warning_about(f"{network} leaves out the ranges {{}}", strays)

    def _range(self, item: Item[Any], change: Change) -> Iterator[str]:
        if item.obj["type"] == "dynamic" and (change.action == "delete" or "type" in (change.new or {})):
            vlan = self.subnets.present_vlan(self.subnets.collection.with_id(item.obj["subnet"]["id"]))
            if self.subnets.serves_dhcp(vlan) and not any(self.subnets.dynamic_ranges_on(vlan)):
                yield f"DHCP stays on for the VLAN {_vlan_name(vlan.obj)}, but no dynamic range is left"
        if change.action == "delete":
            yield from self._dependents("dhcp_snippet", item.obj, ("iprange",))

    def _recreate_if_emptied(self, item: Item[Fabric]) -> Events:
        """Create a declared fabric anew if MAAS deletes it when its last interface leaves."""
        fabrics, id = self.fabrics, item.obj["id"]
        name = fabrics.identity_of(item)
        if moved_off(id) not in self.given or not fabrics.may_vanish(id):
            return
        if item.spec.id or item.spec.existing or DISCOVERED.fullmatch(name):
            return  # the entry names this very fabric, so a new one would not do

        old = {"name": name, "vlans": sorted(vlan["vid"] for vlan in item.obj["vlans"])}
        loss = Change(item.path, fabrics.noun, "delete", old)

        def anew() -> Events:
            plan = plan_item(fabrics, Item(item.name, item.path, item.spec, item.declared))
            if plan.failure:
                raise plan.failure.error
            return writer_for(fabrics).item(plan)

        def then() -> Events:
            if all(fabric["id"] != id for fabric in self.maas.client.get(fabrics.endpoint)):
                yield loss
                yield from anew()

        forecast = [loss, *changes_in(anew())]
        stays = self._staying("fabric", item) or joined(name) in self.given
        yield Step(item.path, [] if stays else forecast, then=then, after=[moved_off(id)])

    def _staying(self, noun: str, item: Item[Any]) -> list[Attachment]:
        attached = attachments(self.maas, noun, item.obj["id"])
        return [each for each in attached if not each.leaves(noun, self.given)]

    def _refuse_if_in_use(self, reached: list[Attachment], harm: str) -> None:
        in_use = [
            str(each) if each.why_in_use else f"{each}, which this run deploys"
            for each in reached
            if each.why_in_use or each.node["hostname"] in self.deployed
        ]
        if in_use:
            raise InfraError(
                f"refused, because {harm} {some(in_use, MOST_NAMED)}; take them off this network first"
            )

    def _relays_to(self, targets: list[Obj]) -> Iterator[str]:
        ids, fabrics = {vlan["id"] for vlan in targets}, self.fabrics
        relaying = (
            _vlan_name(vlan)
            for fabric in fabrics.collection.live
            for vlan in fabric["vlans"]
            if vlan["id"] not in ids and (vlan["relay_vlan"] or {}).get("id") in ids
            if not self._is_written("dhcp", fabrics.vlans(fabrics.collection.with_id(fabric["id"])), vlan)
        )
        return _warning_about("the VLANs {} relay DHCP to it, and are left without DHCP", relaying)

    def _reservations(self, subnet: Item[Any]) -> dict[str, str]:
        held = addresses_in(self.maas, subnet.obj).items()
        return {ip: f"{ip} ({used_by(each)})" for ip, each in held if each["alloc_type"] == RESERVED}

    def _dependents(self, noun: str, obj: Obj, fields: tuple[str, ...]) -> Iterator[str]:
        kind = self.maas.kind_called(noun)
        try:
            names = [kind.name_of(other) for other in self._left_in_place(noun, obj, fields)]
        except InfraError as error:
            if error.fatal:
                raise
            yield f"MAAS deletes its {DEPENDENTS[noun]} with it, and could not list them: {error}"
        else:
            yield from _warning_about(f"MAAS deletes the {DEPENDENTS[noun]} {{}} with it", names)

    def _left_in_place(self, noun: str, obj: Obj, fields: tuple[str, ...]) -> list[Obj]:
        """The objects of that kind that refer to `obj`, and that this run does not write."""
        kind = self.maas.kind_called(noun)
        if noun == "reserved_ip" and self.maas.client.version < (3, 6):
            return []
        live = kind.collection.live
        referring = (o for o in live if any((o.get(key) or {}).get("id") == obj["id"] for key in fields))
        return [other for other in referring if not self._is_written(noun, kind, other)]

    def _is_written(self, noun: str, kind: Kind[Any, Any], obj: Obj) -> bool:
        return (noun, kind.collection.with_id(kind.collection.id_of(obj)).path) in self.changes


def _warning_about(sentence: str, names: Iterable[object]) -> Iterator[str]:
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
