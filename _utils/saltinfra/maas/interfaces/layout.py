"""The interfaces that a machine is to have: what MAAS holds, overlaid with what the pillar declares."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.messages import did_you_mean, some
from saltinfra.core.plan import Obj
from saltinfra.maas.interfaces.model import MASTER_TYPES, Nic, naming_interface, observe, parameters
from saltinfra.maas.interfaces.networks import Networks
from saltinfra.maas.interfaces.spec import Interface

MAX_DEPTH = 8


class Layout:
    """The interfaces as two graphs, `held` and `wanted`. Raises for a stack that MAAS would refuse."""

    def __init__(self, networks: Networks, declared: dict[str, Interface], machine: Obj, prune: bool) -> None:
        self.held = observe(networks, machine)
        self.specs: dict[Nic, Interface] = {}  # for the wanted ones that are declared
        self.before: dict[Nic, Nic] = {}  # for the wanted ones that exist
        self.wanted: list[Nic] = []
        found = self._pair(declared)
        for key, spec in declared.items():
            if not spec.absent:
                with naming_interface(key):
                    self._add(self._overlaid(key, spec, found.get(key)), found.get(key), spec)
        claimed = set(found.values())
        for held in self.held:
            if held not in claimed:
                self._add(replace(held, parents=[], children=[]), held, None)
        self._stack()
        self._drop_unwanted(prune)
        self._check_names()
        for nic in self.wanted:
            with naming_interface(nic.key):
                self._check_stacking(nic)
                self._check_mtu(nic)
        for nic in sorted(self.wanted, key=lambda nic: nic.depth):
            self._settle_mac(nic)

    @property
    def undeclared(self) -> list[Nic]:
        """The virtual interfaces that have no entry, other than those that a declared one sits on."""
        used = {lower for nic in self.specs for lower in below(nic)}
        return [n for n in self.wanted if n.type != "physical" and n not in self.specs and n not in used]

    def rebuilt(self) -> set[Nic]:
        """The existing interfaces that MAAS cannot change in place, and what sits on them."""
        rebuilt: set[Nic] = set()
        members = {self.before[p]: nic for nic in self.wanted if nic.type == "bond" for p in nic.parents}
        for nic in sorted(filter(self.before.__contains__, self.wanted), key=lambda nic: nic.depth):
            held = self.before[nic]
            if nic.type == "bond":  # two bonds cannot trade members in place
                differs = any(members.get(parent, nic) is not nic for parent in held.parents)
            else:
                differs = [self.before.get(p) for p in nic.parents if p not in rebuilt] != held.parents
            if differs or nic.type != held.type or (nic.type == "vlan" and nic.vlan != held.vlan):
                if nic not in self.specs:
                    raise InfraError(
                        f"`{nic.name}` would have to be rebuilt, and is not in the pillar;"
                        " declare it, or remove it with `absent: true`"
                    )
                rebuilt.add(nic)
        return rebuilt

    def _pair(self, declared: dict[str, Interface]) -> dict[str, Nic]:
        """The held interface for each key. Ids and MACs are matched first; a rename frees the old name."""
        by_id = {str(nic.id): nic for nic in self.held}
        by_mac = {nic.mac: nic for nic in self.held if nic.type == "physical"}
        by_name = {nic.name: nic for nic in self.held}
        found: dict[str, Nic | None] = {}
        for key, spec in declared.items():
            namesake = by_name.get(spec.name or key)
            is_virtual = spec.parents or (spec.type or (namesake and namesake.type)) not in (None, "physical")
            if spec.id:
                found[key] = by_id.get(spec.id)
            elif spec.mac and not is_virtual:
                found[key] = by_mac.get(spec.mac)
        renamed = {nic for key, nic in found.items() if nic and _name(key, declared[key], nic) != nic.name}
        for key, spec in declared.items():
            if key not in found and by_name.get(spec.name or key) not in renamed:
                found[key] = by_name.get(spec.name or key)
        keys: dict[Nic, str] = {}
        for key, nic in found.items():
            if nic and keys.setdefault(nic, key) != key:
                raise InfraError(f"`{keys[nic]}` and `{key}` are the same interface, {nic.name}; keep one")
        for nic, key in keys.items():
            nic.key = key
        return {key: nic for nic, key in keys.items()}

    def _overlaid(self, key: str, spec: Interface, held: Nic | None) -> Nic:
        """The wanted interface: the held one, or a new one, with the entry's keys laid over it."""
        type = spec.type or (held.type if held else "physical")
        if held is None and (type == "physical" or spec.id or spec.existing):
            without_id = f"with the MAC {spec.mac}" if spec.mac else "of that name"
            sought = f"with id {spec.id}" if spec.id else without_id
            seen = some((f"{nic.name} ({nic.mac})" for nic in self.held), 20) or "none"
            cure = "; to create one, give its `type`" if spec.parents and not spec.type else ""
            raise InfraError(
                f"the machine has no interface {sought}; MAAS sees {seen}{cure}", Failure.MISSING
            )
        if held and type != held.type and "physical" in (type, held.type):
            raise InfraError(f"{held.name} is a {held.type} interface, and cannot become a {type} one")
        if held and type == held.type:
            nic = replace(held, name=_name(key, spec, held), parents=[], children=[])
        elif not spec.parents:
            raise InfraError(f"creating a {type} interface takes `parents`")
        else:
            nic = Nic(key, spec.name or key, type, params=parameters(type))
            if held:  # it changes type, and keeps what both types have
                nic.tags, nic.params = held.tags, {k: held.params.get(k, v) for k, v in nic.params.items()}
            if held and "vlan" not in (type, held.type):
                nic.mac, nic.vlan, nic.links = held.mac, held.vlan, held.links
        values = spec.values()
        if misfits := [k for k in values if k.startswith(("bond_", "bridge_")) and k not in nic.params]:
            raise InfraError(f"`{misfits[0]}` does not apply to a {type} interface")
        if spec.accept_ra is None:
            values.pop("accept_ra", None)
        nic.params = {name: values.get(name, value) for name, value in nic.params.items()}
        nic.mac, nic.tags = spec.mac or nic.mac, values.get("tags", nic.tags)
        return nic

    def _add(self, nic: Nic, held: Nic | None, spec: Interface | None) -> None:
        self.wanted.append(nic)
        if held:
            self.before[nic] = held
        if spec:
            self.specs[nic] = spec

    def _stack(self) -> None:
        """Gives each wanted interface its parents."""
        after = {held: nic for nic, held in self.before.items()}
        references = {nic.name: nic for nic in self.wanted} | {nic.key: nic for nic in self.specs}
        for nic in self.wanted:
            names = self.specs[nic].parents if nic in self.specs else []
            for name in names:
                if name not in references:
                    hint = did_you_mean(name, references) or f"; there are {some(references, 20)}"
                    message = f"interface `{nic.key}`: there is no parent `{name}` after this run{hint}"
                    raise InfraError(message, Failure.MISSING)
            held = [] if names else self.before[nic].parents
            parents = [references[name] for name in names] + [after[p] for p in held if p in after]
            nic.set_parents(list(dict.fromkeys(parents)))
        for nic in self.wanted:
            below(nic)  # raises if the parents form a circle

    def _drop_unwanted(self, prune: bool) -> None:
        """Drops the pruned interfaces, and any that is left with nothing to sit on."""
        going = set(self.undeclared if prune else ())
        for nic in sorted(self.wanted, key=lambda nic: nic.depth):
            if nic in going or (nic.type != "physical" and going.issuperset(nic.parents)):
                if nic in self.specs:
                    raise InfraError(f"interface `{nic.key}`: sits on an interface that this run deletes")
                going.add(nic)
        for nic in going:
            nic.set_parents([])
        self.wanted = [nic for nic in self.wanted if nic not in going]

    def _check_names(self) -> None:
        for name, count in Counter(nic.name for nic in self.wanted).items():
            if count > 1:
                keys = " and ".join(f"`{nic.key}`" for nic in self.wanted if nic.name == name)
                raise InfraError(f"{keys} would both be called {name}; give one of them another `name`")

    def _check_stacking(self, nic: Nic) -> None:
        if nic.type == "physical" and nic.parents:
            raise InfraError("is a physical interface, which has no `parents`")
        if nic.type in ("vlan", "bridge") and len(nic.parents) != 1:
            raise InfraError(f"a {nic.type} interface has exactly one parent, not {len(nic.parents)}")
        for parent in nic.parents:
            if parent.type == nic.type or (nic.type == "bond" and parent.type != "physical"):
                raise InfraError(f"a {nic.type} interface cannot sit on the {parent.type} `{parent.key}`")
            for other in parent.children if nic.type != "vlan" else ():
                if other is not nic and (nic.type == "bond" or other.type != "vlan"):
                    cure = "" if other in self.specs else "; remove that with `absent: true` or `prune: true`"
                    raise InfraError(f"cannot share `{parent.key}` with the {other.type} `{other.key}`{cure}")

    def _check_mtu(self, nic: Nic) -> None:
        """MAAS raises a parent's MTU to its child's, so a contradiction would never settle."""
        for lower in below(nic):
            limit, mtu = lower.params["mtu"], nic.params["mtu"]
            if mtu and mtu > (limit or 0) and self._declares_mtu(lower):
                if self._declares_mtu(nic):
                    raise InfraError(f"its `mtu` of {mtu} is above that of `{lower.key}`, on which it sits")
                nic.params = nic.params | {"mtu": limit}

    def _settle_mac(self, nic: Nic) -> None:
        """A bond or bridge gives up the MAC of an interface that leaves it, or the two would share it."""
        if nic.type not in MASTER_TYPES or (nic in self.specs and self.specs[nic].mac):
            return
        before = {lower.mac for lower in below(self.before[nic])} if nic in self.before else set()
        if nic.mac in {None} | before - {lower.effective_mac for lower in below(nic)}:
            nic.mac = nic.parents[0].effective_mac

    def _declares_mtu(self, nic: Nic) -> bool:
        return nic in self.specs and self.specs[nic].has("mtu")


def below(nic: Nic) -> list[Nic]:
    """All the interfaces that this one sits on, directly or not."""
    found: list[Nic] = []
    level = nic.parents
    for _ in range(MAX_DEPTH + 1):
        if not level:
            return found
        found += level
        level = list(dict.fromkeys(parent for lower in level for parent in lower.parents))
    raise InfraError(f"interface `{nic.key}`: its `parents` form a circle, or are over {MAX_DEPTH} deep")


def _name(key: str, spec: Interface, held: Nic) -> str:
    return spec.name or (held.name if spec.mac and held.type == "physical" else key)
