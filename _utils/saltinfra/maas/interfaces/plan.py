"""From a machine's interfaces to the declared ones: deletions, edits, creations, then links."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import partial

from saltinfra.core.bundles import in_turn, steps_in
from saltinfra.core.errors import InfraError
from saltinfra.core.messages import UNKNOWN, some
from saltinfra.core.plan import Bundle, Change, Event, Note, Obj, Order, Path
from saltinfra.maas.deletion import delete_surely
from saltinfra.maas.interfaces.layout import Layout
from saltinfra.maas.interfaces.links import Relinking, declared_links
from saltinfra.maas.interfaces.model import (
    MASTER_TYPES,
    Link,
    Nic,
    naming_interface,
    parameters,
    without_defaults,
)
from saltinfra.maas.interfaces.networks import Networks
from saltinfra.maas.interfaces.networks_left import NetworksLeft
from saltinfra.maas.interfaces.picking import NicPicker
from saltinfra.maas.interfaces.placement import declared_place, place, vid_in
from saltinfra.maas.interfaces.saved_settings import SavedSettings, to_save
from saltinfra.maas.interfaces.spec import Interface
from saltinfra.maas.interfaces.writes import InterfaceRequests
from saltinfra.maas.machines.spec import hostname_in
from saltinfra.maas.machines.steps import PICK, Guard, unguarded
from saltinfra.maas.session import MaasSession


def plan_interfaces(
    maas: MaasSession,
    interfaces: dict[str, Interface],
    machine: Obj,
    path: Path,
    prune: bool,
    guard: Guard = unguarded,
    declared: dict[str, Interface] | None = None,
) -> list[Event]:
    """Notes, and the steps in turn. Whether the machine may be written to is for the caller to judge.

    Where `only` has left some entries out, `declared` has them all, so that `match` picks the same NICs.
    """
    networks, saved = Networks(maas), SavedSettings(maas, machine, path, guard)
    picker = NicPicker(networks, declared or interfaces, machine)
    interfaces = picker.expanded(interfaces)
    interfaces, unclaimed = saved.filled_in(interfaces), [] if prune else saved.unclaimed(interfaces)
    layout = Layout(networks, interfaces, machine, prune)
    by_key, notes = declared_links(networks, interfaces, path)
    links = {nic: by_key[nic.key] for nic in layout.specs if nic.key in by_key}
    place(networks, layout, links)
    writes = InterfaceRequests(maas, machine, path, guard, picker.changes(path))
    rewiring = Rewiring(networks, writes, layout, links)
    steps = [
        *saved.saving(rewiring.undeclared()),
        *rewiring.steps(),
        *(() if unclaimed else saved.dropping()),
    ]
    if unclaimed:
        cure = "declare it, if only as `absent: true`, before the machine is deployed"
        notes.append(
            Note("warnings", path, f"a run stopped while it was rebuilding {some(unclaimed)}; {cure}")
        )
    # Every step needs all the networks, so that nothing is taken apart for one that then fails.
    order = Order(needs=list(dict.fromkeys(key for step in steps_in(steps) for key in step.needs)))
    if steps and writes.may_be_sent:
        left = NetworksLeft(networks, machine, rewiring.now.values())
        order += Order(after=left.after, gives=left.gives)
        notes += left.warnings(path)
    notes += [Note("undeclared", (*path, n.key), "interface not in the pillar") for n in layout.undeclared]
    return [*notes, order.around([in_turn(steps)])]


def forecast_interfaces(
    maas: MaasSession, interfaces: dict[str, Interface], machine: Obj | None, path: Path
) -> list[Change]:
    """The changes to preview for a machine whose hardware commissioning has yet to find."""
    networks = Networks(maas)
    links, _ = declared_links(networks, interfaces, path)
    held = [nic for nic in machine["interface_set"] if nic["type"] == "physical"] if machine else []
    going = {
        key: nic for key, spec in interfaces.items() for nic in held if spec.absent and _means(key, spec, nic)
    }
    forecast = partial(
        Change, covers=path, spares=[nic["mac_address"] for nic in held if nic not in going.values()]
    )
    changes = [
        forecast(
            (*path, key),
            "interface",
            "delete",
            {"type": "physical", "name": nic["name"], "mac": nic["mac_address"]},
        )
        for key, nic in going.items()
    ]
    for key, spec in interfaces.items():
        if spec.absent:
            continue
        with naming_interface(key):
            fabric, vid = declared_place(networks, spec, links.get(key, []))
            if spec.type == "vlan" and vid is None:
                vid = vid_in(spec.name or key)
            if fabric:
                networks.vlan(fabric, vid or 0)
        parent = interfaces.get(spec.parents[0]) if spec.parents and spec.type in ("vlan", "bridge") else None
        if parent and (match := parent.effective_match) and match.fewest > 1:
            raise InfraError(
                f"interface `{key}`: a {spec.type} interface has exactly one parent, not {match.count}"
            )
        if spec.effective_match:
            changes.append(forecast((*path, key), "interface", PICK, None, {"picked": UNKNOWN}))
        own = {"name", "tags", *parameters(spec.type or "physical")}
        values = {name: value for name, value in spec.values().items() if name in own and value is not None}
        if fabric or vid is not None or spec.parents:
            values |= {"fabric": fabric or UNKNOWN, "vlan": UNKNOWN if vid is None else vid}
        if spec.parents:
            values |= {"type": spec.type, "name": spec.name or key, "parents": sorted(spec.parents)}
            values |= {"mac": spec.mac} if spec.mac else {}
            changes.append(forecast((*path, key), "interface", "create", None, without_defaults(values)))
        elif values:
            changes.append(
                forecast((*path, key), "interface", "update", dict.fromkeys(values, UNKNOWN), values)
            )
        for index, link in enumerate(links.get(key, [])):
            if link.subnet and link.ip:
                with naming_interface(key):
                    networks.check_not_dynamic(link.subnet, link.ip)
                    networks.awaited_for(link.subnet, link.ip, hostname_in(path[-2]))
            changes.append(forecast((*path, key, "links", str(index)), "link", "create", None, link.fields()))
    if not changes and (links or any(spec.absent for spec in interfaces.values())):
        return [forecast(path, "interface", "configure", {"interfaces": UNKNOWN}, {"interfaces": UNKNOWN})]
    return changes


def _means(key: str, spec: Interface, nic: Obj) -> bool:
    if spec.id or spec.mac:
        return bool(spec.id == str(nic["id"]) if spec.id else spec.mac == nic["mac_address"])
    return bool((spec.name or key) == nic["name"])


def interface_needs(maas: MaasSession, interfaces: dict[str, Interface]) -> list[Hashable]:
    """The keys of the networks that must be written first. The steps themselves need all that they use."""
    networks = Networks(maas)
    links, _ = declared_links(networks, interfaces, ())
    needs: list[Hashable] = []
    for key, spec in interfaces.items():
        if not spec.absent:
            with naming_interface(key):
                fabric, vid = declared_place(networks, spec, links.get(key, []))
                needs += networks.vlan(fabric, vid or 0).needs if fabric else ()
            needs += [
                link.subnet.item.path for link in links.get(key, []) if link.subnet and link.subnet.item
            ]
    return list(dict.fromkeys(needs))


class Rewiring:
    """Makes the steps. Each is applied to the held graph as it is planned, so later ones see its effect."""

    def __init__(
        self, networks: Networks, writes: InterfaceRequests, layout: Layout, links: dict[Nic, list[Link]]
    ):
        self.networks, self.writes, self.layout, self.links = networks, writes, layout, links
        rebuilt = self.rebuilt = layout.rebuilt()
        self.raised: dict[Nic, int] = {}  # the MTUs that MAAS has raised by itself so far
        self.now = {n: layout.before[n] for n in layout.wanted if n in layout.before and n not in rebuilt}
        routed = {link.is_ipv6 for declared in links.values() for link in declared if link.is_gateway}
        for nic in layout.wanted:
            bond = nic.master if nic.master and nic.master.type == "bond" else None
            if bond and any(link.has_address for link in links.get(nic, ())):
                raise InfraError(f"interface `{nic.key}`: is a member of `{bond.key}`; put its links there")
            if bond:
                links.pop(nic, None)
            elif nic in rebuilt and nic not in links and not nic.master:  # it keeps the links that still fit
                fitting = (link for link in nic.links if not link.subnet or link.subnet.vlan == nic.vlan)
                links[nic] = [
                    replace(link, id=None, is_gateway=link.is_gateway and link.is_ipv6 not in routed)
                    for link in fitting
                    if link.has_address
                ]

    def undeclared(self) -> dict[str, Obj]:
        """By name, the settings that rebuilt interfaces have and their entries lack. Call before `steps`."""
        found = {}
        for nic in filter(self.rebuilt.__contains__, self.layout.wanted):
            parent = self.now.get(nic.parents[0], nic.parents[0])
            found[nic.name] = to_save(nic, self.layout.specs[nic], self.links.get(nic, []), parent.vlan)
        return found

    def steps(self) -> Iterator[Bundle]:
        wanted, staying = self.layout.wanted, set(self.now.values())
        for held in sorted(self.layout.held, key=lambda nic: -nic.depth):
            if held not in staying:
                yield self._delete(held)
        names = {nic.name for nic in wanted}
        for nic, held in self.now.items():
            if held.name != nic.name and held.name in names:  # another interface takes its name
                yield self._update(held, replace(held, name=f"was{held.id}"), held.parents)
        # Upper interfaces go first, because a bond takes its members along to its VLAN. Interfaces join a
        # fabric before others leave it, because MAAS deletes a fabric that is left empty.
        gaining = {new for nic, held in self.now.items() if (new := _fabric(nic)) != _fabric(held)}
        fragile = gaining & {old for nic, held in self.now.items() if (old := _fabric(held)) != _fabric(nic)}
        fragile = {name for name in fragile if name and self.networks.may_vanish(name)}
        for nic in sorted(self.now, key=lambda nic: (-nic.depth, _fabric(self.now[nic]) in fragile)):
            held = self.now[nic]
            parents = [self.now[parent] for parent in nic.parents]
            if _edits(held, nic, parents):
                yield self._update(held, nic, parents)
        for nic in sorted(wanted, key=lambda nic: nic.depth):
            if nic not in self.now:
                yield self._create(nic)
        links = {self.now[nic]: links for nic, links in self.links.items()}
        yield from Relinking(self.networks, self.writes, list(self.now.values()), links).steps()

    def _delete(self, held: Nic) -> Bundle:
        path, old = (*self.writes.path, held.key), without_defaults(held.fields())
        change = Change(path, "interface", "delete", old, undoes_configuration=held.type != "physical")
        changes = [change, *self.writes.losses(held.drop_links())]
        held.set_parents([])
        for child in list(held.children):
            child.set_parents([parent for parent in child.parents if parent is not held])
        client, url = self.writes.maas.client, self.writes.url_of(held)
        return self.writes.step(held, changes, lambda: delete_surely(client, url), lambda now: now is None)

    def _update(self, held: Nic, nic: Nic, parents: list[Nic]) -> Bundle:
        old, new = held.fields(), _edits(held, nic, parents)
        change = Change(
            (*self.writes.path, held.key),
            "interface",
            "update",
            {k: old[k] for k in new},
            new,
            undoes_configuration=held.type != "physical" and bool(new.keys() - {"mtu"}),
        )
        lost = held.drop_links() if held.vlan != nic.vlan else []
        held.name, held.mac, held.vlan = nic.name, nic.mac, nic.vlan
        held.tags, held.params = nic.tags, nic.params
        held.set_parents(parents)
        # An update that does not mention the tags keeps only the last of them.
        values = new | ({"tags": nic.tags} if nic.tags else {})

        def is_done(now: Nic | None) -> bool:
            if now is None or {parent.id for parent in now.parents} != {parent.id for parent in parents}:
                return False
            return all(now.fields()[key] == new[key] for key in new.keys() - {"parents"})

        return self.writes.step(
            held,
            [change, *self.writes.losses(lost), *self._side_effects(held, new.get("mtu"))],
            lambda: self.writes.maas.client.put(self.writes.url_of(held), _form(nic, parents, values)),
            is_done,
            needs=nic.vlan.needs if nic.vlan else (),
        )

    def _create(self, nic: Nic) -> Bundle:
        parents = [self.now[parent] for parent in nic.parents]
        for other in parents[0].children if nic.type == "vlan" else ():
            if other.type == "vlan" and other.vlan == nic.vlan:
                raise InfraError(
                    f"interface `{nic.key}`: `{other.name}` is on that VLAN and parent already; use that name"
                )
        made = self.now[nic] = replace(nic, id=None, links=[], parents=[], children=[])
        made.set_parents(parents)
        inherited = nic.parents[0].effective_mac
        made.mac = nic.effective_mac
        own_mac = made.mac if self.layout.specs[nic].mac or made.mac != inherited else None
        values = without_defaults(nic.fields() | {"mac": own_mac})

        def write() -> None:
            form = _form(nic, parents, values | ({"mac": made.mac} if nic.type in MASTER_TYPES else {}))
            made.id = self.writes.maas.client.post(self.writes.endpoint, form, f"create_{nic.type}")["id"]

        change = Change((*self.writes.path, nic.key), "interface", "create", None, values)
        changes = [change, *self._side_effects(made, values.get("mtu"))]
        return self.writes.step(made, changes, write, bool, needs=nic.vlan.needs if nic.vlan else ())

    def _side_effects(self, written: Nic, mtu: int | None) -> list[Change]:
        """What MAAS does to the other interfaces when this one is written, with a new `mtu` or none."""
        before = {held: (held.vlan, held.fields()) for held in self.now.values()}
        changes = self.writes.losses(written.settle())
        raised = list(self._too_narrow(written, mtu)) if mtu else []
        for held, (vlan, old) in before.items():
            new = {key: held.fields()[key] for key in ("fabric", "vlan")} if held.vlan != vlan else {}
            if mtu and held in raised:
                old["mtu"], new["mtu"], self.raised[held] = self.raised.get(held, old["mtu"]), mtu, mtu
            if new := {key: value for key, value in new.items() if value != old[key]}:
                path = (*self.writes.path, held.key)
                changes.append(Change(path, "interface", "update", {key: old[key] for key in new}, new))
        return changes

    def _too_narrow(self, upper: Nic, mtu: int) -> Iterator[Nic]:
        """The interfaces below `upper` whose MTU MAAS raises, and that get no write of their own for it."""
        for held in upper.parents:
            if (self.raised.get(held) or held.params["mtu"] or 0) < mtu:
                wanted = next((nic for nic, now in self.now.items() if now is held), held)
                if wanted.params["mtu"] == held.params["mtu"]:
                    yield held
                yield from self._too_narrow(held, mtu)


def _fabric(nic: Nic) -> str | None:
    return nic.vlan.fabric if nic.vlan else None


def _edits(held: Nic, nic: Nic, parents: list[Nic]) -> Obj:
    """The fields that differ. A parent that only changes its name is no difference."""
    old = held.fields()
    new = {key: value for key, value in nic.fields().items() if key != "parents" and value != old[key]}
    return new if set(parents) == set(held.parents) else new | {"parents": nic.fields()["parents"]}


def _form(nic: Nic, parents: list[Nic], values: Obj) -> Obj:
    form = {key: value for key, value in values.items() if key == "name" or key in nic.params}
    if "mac" in values:
        form["mac_address"] = values["mac"]
    if "tags" in values:
        form["tags"] = ",".join(values["tags"])
    if "parents" in values:
        form["parents" if nic.type == "bond" else "parent"] = [parent.id for parent in parents]
    if values.keys() & {"fabric", "vlan"}:
        form["vlan"] = nic.vlan and nic.vlan.id()
    return form
