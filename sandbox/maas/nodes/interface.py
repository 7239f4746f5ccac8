"""The interfaces of machines and devices, and what a change to one does to its relatives."""

from dataclasses import dataclass, field
from itertools import chain

from sandbox.maas.forms import IP
from sandbox.maas.model import Address, Alloc, Fabric, Nic, Subnet, Vlan
from sandbox.maas.region import Region
from sandbox.maas.store import Json

MODES = {"auto": Alloc.AUTO, "dhcp": Alloc.DHCP, "static": Alloc.STICKY, "link_up": Alloc.STICKY}


@dataclass(eq=False, kw_only=True)
class Interface(Nic):
    type: str = "physical"
    parents: list["Interface"] = field(default_factory=list)
    children: list["Interface"] = field(default_factory=list)
    params: Json | None = field(default_factory=dict)  # None until a discovered one is first edited
    tags: list[str] = field(default_factory=list)
    enabled: bool = True
    link_connected: bool = True
    speed: int = 0
    vendor: str | None = None
    product: str | None = None

    @property
    def mtu(self) -> int | None:
        return (self.params or {}).get("mtu")

    @property
    def effective_mtu(self) -> int:
        own = self.mtu or (self.vlan.mtu if self.vlan else 1500)
        return max([own, *(child.effective_mtu for child in self.children)])

    def child(self, *types: str) -> "Interface | None":
        return next((child for child in self.children if child.type in types), None)

    def set_parents(self, parents: list["Interface"]) -> None:
        for parent in self.parents:
            parent.children.remove(self)
        self.parents = parents
        for parent in parents:
            parent.children.append(self)

    def set_mtu(self, mtu: int) -> None:
        """What lies below is raised to it, and what sits on top is lowered."""
        if mtu == self.mtu:
            return
        self.params = {**(self.params or {}), "mtu": mtu}
        for child in self.children:
            if (child.mtu or 0) > mtu:
                child.set_mtu(mtu)
        for parent in self.parents:
            if (parent.mtu or 0) < mtu:
                parent.set_mtu(mtu)

    def json(self) -> Json:
        return super().json() | {
            "type": self.type,
            "parents": sorted(parent.name for parent in self.parents),
            "children": sorted(child.name for child in self.children),
            "params": "" if self.params is None else self.params,
            "tags": self.tags,
            "enabled": self.enabled,
            "effective_mtu": self.effective_mtu,
            "link_connected": self.link_connected,
            "link_speed": self.speed if self.link_connected else 0,
            "interface_speed": self.speed,
            "vendor": self.vendor,
            "product": self.product,
            "numa_node": 0 if self.type == "physical" and self.node.node_type == 0 else None,
        }


def add_link(
    region: Region, interface: Interface, mode: str, subnet: Subnet | None = None, ip: IP | None = None
) -> Address:
    for placeholder in [link for link in interface.links if link.mode == "link_up"]:
        region.addresses.remove(placeholder)
    return region.addresses.add(Address(MODES[mode], subnet, ip, nic=interface))


def drop_links(region: Region, interface: Interface) -> None:
    for link in list(interface.links):
        region.addresses.remove(link)


def keep_up(region: Region, interface: Interface) -> None:
    """A connected interface with no other link gets a `link_up` one."""
    if interface.vlan and interface.enabled and not interface.links:
        add_link(region, interface, "link_up")


def move(region: Region, interface: Interface, vlan: Vlan | None) -> None:
    """The fabric that it leaves goes, if that has no subnet and no other interface."""
    old = interface.vlan
    if vlan is old:
        return
    interface.vlan = vlan
    drop_links(region, interface)
    if old is None or old.fabric is region.default_fabric:
        return
    users: chain[Subnet | Nic] = chain(region.subnets, region.nics())
    if not any(user.vlan in old.fabric.vlans for user in users):
        remove_fabric(region, old.fabric)


def remove_fabric(region: Region, fabric: Fabric) -> None:
    for vlan in list(fabric.vlans):
        remove_vlan(region, vlan)
    region.fabrics.remove(fabric)


def remove_vlan(region: Region, vlan: Vlan) -> None:
    for other in region.vlans:
        if other.relay_vlan is vlan:
            other.relay_vlan = None
    vlan.fabric.vlans.remove(vlan)
    region.vlans.remove(vlan)


def settle(region: Region, interface: Interface) -> None:
    """After any change, each bond or bridge from here up strips its parents' links and imposes its VLAN."""
    if interface.type == "vlan":
        interface.mac = interface.parents[0].mac
    for child in interface.children:
        settle(region, child)
    _impose_vlan(region, interface)


def _impose_vlan(region: Region, interface: Interface) -> None:
    if interface.type in ("bond", "bridge"):
        for parent in interface.parents:
            drop_links(region, parent)
            move(region, parent, interface.vlan)
            _impose_vlan(region, parent)
