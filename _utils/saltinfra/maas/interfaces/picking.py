"""Picks the NICs for the entries with `match`, and rewrites those as entries with a `mac`."""

from collections.abc import Mapping

from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Change, Obj, Path
from saltinfra.maas.interfaces.links import declared_links
from saltinfra.maas.interfaces.model import MASTER_TYPES, Nic, naming_interface, observe
from saltinfra.maas.interfaces.networks import Networks
from saltinfra.maas.interfaces.placement import declared_place
from saltinfra.maas.interfaces.spec import Interface, NicMatch
from saltinfra.maas.machines.steps import PICK
from saltinfra.maas.matching import Fit, assign, has_text


class NicPicker:
    def __init__(self, networks: Networks, declared: Mapping[str, Interface], machine: Obj) -> None:
        self._networks, self._declared = networks, declared
        self._matches = {key: match for key, spec in declared.items() if (match := spec.effective_match)}
        self.picks: dict[str, list[Nic]] = {}
        if not self._matches:
            return
        self._objs = {obj["id"]: obj for obj in machine["interface_set"]}
        self._pxe_mac = (machine.get("boot_interface") or {}).get("mac_address")
        self._links, _ = declared_links(networks, {key: declared[key] for key in self._matches}, ())
        self._held = observe(networks, machine)
        self._taken = self._named_otherwise()
        physical = sorted((nic for nic in self._held if nic.type == "physical"), key=self._order)
        self.picks = assign(self._matches, physical, self._fit, "NIC", self._in_full)

    def expanded(self, selected: Mapping[str, Interface]) -> dict[str, Interface]:
        """`selected`, with an entry for each picked NIC. It lacks the entries that `only` leaves out."""
        keys = {it: self._matches[it].keys_for(it, len(nics)) for it, nics in self.picks.items()}
        references = {
            label: keys[label] if label in selected else [nic.name for nic in nics]
            for label, nics in self.picks.items()
        }
        entries = {}
        for label, spec in selected.items():
            if label in keys:
                for key, nic in zip(keys[label], self.picks[label], strict=True):
                    if key != label and key in selected:
                        raise InfraError(f"`{key}` is also what `{label}` calls a NIC; use another key")
                    entries[key] = spec.model_copy(update={"type": "physical", "mac": nic.mac})
            elif references.keys() & spec.parents:
                parents = [new for old in spec.parents for new in references.get(old, [old])]
                entries[label] = spec.model_copy(update={"parents": parents})
            else:
                entries[label] = spec
        return entries

    def changes(self, path: Path) -> list[Change]:
        """What was picked, for the report. A NIC has the name that it will have after the run."""
        picked = {
            label: [f"{self._declared[label].name or nic.name} ({nic.mac})" for nic in nics]
            for label, nics in self.picks.items()
        }
        return [
            Change((*path, label), "interface", PICK, None, {"picked": picked[label]}) for label in picked
        ]

    def _named_otherwise(self) -> set[Nic]:
        """The NICs that other entries mean, by their id, MAC or name, or name as a parent."""
        others = {key: spec for key, spec in self._declared.items() if key not in self._matches}
        labels = {name for key, spec in self._declared.items() for name in (key, spec.name)}
        names = {spec.name or key for key, spec in others.items() if not (spec.id or spec.mac)}
        names |= {name for spec in others.values() if not spec.absent for name in spec.parents} - labels
        virtual = {nic.name for nic in self._held if nic.type != "physical"}
        macs = {
            spec.mac
            for key, spec in others.items()
            if spec.type in (None, "physical") and not spec.parents and (spec.name or key) not in virtual
        }
        ids = {spec.id for spec in others.values()}
        return {nic for nic in self._held if nic.name in names or nic.mac in macs or str(nic.id) in ids}

    def _fit(self, label: str, nic: Nic) -> Fit | None:
        if nic in self._taken or not self._meets(nic, self._matches[label]):
            return None
        spec, links = self._declared[label], self._links.get(label)
        uppers = {
            key: upper
            for key, upper in self._declared.items()
            if not upper.absent and {label, spec.name} & {*upper.parents}
        }
        own = [
            child
            for child in nic.children
            if any(it.id == str(child.id) or (it.name or key) == child.name for key, it in uppers.items())
        ]
        joins = any(upper.type in MASTER_TYPES for upper in uppers.values()) or nic.master in own
        with naming_interface(label):
            fabric, vid = declared_place(self._networks, spec, links or [])
        placed = [
            bool(fabric and nic.vlan and nic.vlan.fabric == fabric),
            bool(nic.vlan and nic.vlan.vid == vid),
        ]
        moves = (fabric and not placed[0]) or (vid is not None and not placed[1])

        met = [(link, held) for link in links or () for held in nic.links if link.is_met_by(held)]
        kept = {held for _, held in met}
        relinks = joins or moves or links is not None
        losses = sum(link.has_address and link not in kept for link in nic.links) if relinks else 0
        strangers = [child for child in nic.children if child not in own]
        if joins or moves or (nic.master in strangers and (links or uppers)):
            losses += sum(2 + len(child.links) for child in strangers)

        marks = len(own) + (nic.name == spec.name) + sum(bool(link.ip) for link, _ in met)
        likenesses = [
            *placed,
            *(True for _ in {link for link, _ in met}),
            *(link.is_gateway and held.is_gateway for link, held in met),
            *(spec.has(key) and getattr(spec, key) == nic.params[key] for key in ("mtu", "accept_ra")),
            spec.has("tags") and {*spec.tags} == {*nic.tags},
        ]
        return Fit(False, marks, losses, sum(likenesses))

    def _meets(self, nic: Nic, match: NicMatch) -> bool:
        return (
            match.pxe in (None, nic.mac == self._pxe_mac)
            and match.connected in ("any", self._is_connected(nic))
            and self._speed(nic) >= (match.min_speed or 0)
            and has_text(self._objs[nic.id].get("vendor"), match.vendor)
        )

    def _is_connected(self, nic: Nic) -> bool:
        return bool(self._objs[nic.id].get("link_connected", True))

    def _speed(self, nic: Nic) -> int:
        """That of its link, or, without one, the most that it can do."""
        obj = self._objs[nic.id]
        return int(obj.get("link_speed") or obj.get("interface_speed") or 0)

    def _order(self, nic: Nic) -> tuple[bool, bool, int, str]:
        return not self._is_connected(nic), nic.mac == self._pxe_mac, -self._speed(nic), nic.mac or ""

    def _in_full(self, nic: Nic) -> str:
        facts = [
            nic.mac,
            f"{self._speed(nic)} Mbit/s",
            self._objs[nic.id].get("vendor"),
            "PXE" if nic.mac == self._pxe_mac else None,
            None if self._is_connected(nic) else "no cable",
        ]
        return f"{nic.name} ({', '.join(filter(None, facts))})"
