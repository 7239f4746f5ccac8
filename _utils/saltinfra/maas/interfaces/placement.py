"""Which VLAN each interface belongs on.

A bond or bridge shares one VLAN with its members, and a whole stack shares one fabric, so what is
declared for any one of them holds for the rest.
"""

from collections.abc import Callable, Iterator
from typing import TypeVar

from saltinfra.core.errors import InfraError
from saltinfra.maas.interfaces.layout import Layout
from saltinfra.maas.interfaces.model import MASTER_TYPES, Link, Nic, naming_interface
from saltinfra.maas.interfaces.networks import LAST_VID, Networks, Vlan
from saltinfra.maas.interfaces.spec import Interface

T = TypeVar("T")


def declared_place(networks: Networks, spec: Interface, links: list[Link]) -> tuple[str | None, int | None]:
    """The fabric and VID, as far as the entry's own keys and links tell."""
    fabrics = {networks.fabric(spec.fabric): "`fabric`"} if spec.fabric else {}
    vids = {spec.vlan: "`vlan`"} if spec.vlan is not None and spec.vlan <= LAST_VID else {}
    vlans = {link.subnet.vlan: f"the subnet {link.subnet.cidr}" for link in links if link.subnet}
    if spec.vlan and spec.vlan > LAST_VID:
        vlans[networks.vlan_with_id(spec.vlan)] = "`vlan`"
    fabrics |= {vlan.fabric: source for vlan, source in vlans.items()}
    vids |= {vlan.vid: source for vlan, source in vlans.items()}
    return _agreed("fabric", fabrics), _agreed("VLAN", vids)


def place(networks: Networks, layout: Layout, links: dict[Nic, list[Link]]) -> None:
    """Sets `vlan` on the wanted interfaces. `links` has those that are declared."""
    fabrics, vids = {}, {}
    for nic, spec in layout.specs.items():
        with naming_interface(nic.key):
            fabrics[nic], vids[nic] = declared_place(networks, spec, links.get(nic, []))
    for stack in _groups(layout.wanted, lambda child: True):
        if not any(nic in layout.specs for nic in stack):
            continue
        segments = list(_groups(stack, lambda child: child.type in MASTER_TYPES))
        fabric = _agreed("fabric", {fabrics[n]: f"`{n.key}`" for n in stack if fabrics.get(n)})
        for segment in segments:  # the lowest first
            vid = _agreed("VLAN", {vids[n]: f"`{n.key}`" for n in segment if vids.get(n) is not None})
            with naming_interface(segment[-1].key):
                vlan = _chosen(networks, segment, fabric, vid)
            fabric = fabric or (vlan.fabric if vlan else None)
            for nic in segment:
                is_told = nic in links or fabrics.get(nic) or vids.get(nic) is not None or nic.master
                if vlan != nic.vlan and not is_told and any(link.has_address for link in nic.links):
                    raise InfraError(
                        f"`{nic.key}` would move from VLAN {nic.vlan} to {vlan} and lose its links;"
                        " if that is meant, declare its `fabric` or its `links`"
                    )
                nic.vlan = vlan


def _chosen(networks: Networks, segment: list[Nic], fabric: str | None, vid: int | None) -> Vlan | None:
    """The segment's VLAN. What is not declared stays; a bond's or bridge's wins over its members'."""
    top = max((nic.depth for nic in segment if nic.vlan), default=0)
    present = {nic.vlan: nic for nic in segment if nic.vlan and nic.depth == top}
    lowest = segment[0]
    if lowest.type == "vlan":
        if vid is None:
            vid = lowest.vlan.vid if lowest.vlan else vid_in(lowest.name)
        if not vid:
            raise InfraError("a VLAN interface needs a tagged VLAN; give its VID as `vlan`")
        if fabric is None:
            raise InfraError("its parent is not connected to any fabric; give a `fabric`")
    fitting = [vlan for vlan in present if fabric in (None, vlan.fabric)]
    if len(fitting) > 1 and (vid is None or len({vlan.fabric for vlan in fitting}) > 1):
        places = ", ".join(f"{present[vlan].name} on {vlan}" for vlan in fitting)
        raise InfraError(f"its parents are on different VLANs ({places}); give its `fabric` and `vlan`")
    if same := [vlan for vlan in fitting if vid in (None, vlan.vid)]:
        return same[0]
    fabric = fabric or (fitting[0].fabric if fitting else None)
    if fabric is None and vid is not None:
        raise InfraError("is not connected to any fabric, so `vlan` needs a `fabric` beside it")
    return networks.vlan(fabric, vid or 0) if fabric else None


def vid_in(name: str) -> int | None:
    """The VID in a name such as `bond0.30`."""
    _, dot, vid = name.rpartition(".")
    return int(vid) if dot and vid.isdecimal() else None


def _agreed(what: str, sources: dict[T, str]) -> T | None:
    """The one value that all sources mean, if there is any. Raises if they disagree."""
    if len(sources) > 1:
        said = " and ".join(f"{source} means {value}" for value, source in sources.items())
        raise InfraError(f"only one {what} is possible here, yet {said}")
    return next(iter(sources), None)


def _groups(nics: list[Nic], joins_parents: Callable[[Nic], bool]) -> Iterator[list[Nic]]:
    """Connected interfaces, the lowest first."""
    seen: set[Nic] = set()
    for first in sorted(nics, key=lambda nic: nic.depth):
        if first not in seen:
            group = [first]
            seen.add(first)
            for nic in group:
                near = [*(nic.parents if joins_parents(nic) else ()), *filter(joins_parents, nic.children)]
                group += [other for other in near if other not in seen]
                seen.update(near)
            yield sorted(group, key=lambda nic: nic.depth)
