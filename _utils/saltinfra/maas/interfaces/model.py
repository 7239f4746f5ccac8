"""A machine's interfaces as a graph, and what MAAS does to an interface's relatives when it is written."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Obj
from saltinfra.core.spec import shapes
from saltinfra.maas.interfaces.networks import Networks, Subnet, Vlan
from saltinfra.maas.interfaces.spec import Interface

MASTER_TYPES = ("bond", "bridge")  # these take over their parents' VLAN and links


@dataclass(eq=False)
class Link:
    mode: str
    subnet: Subnet | None
    ip: str | None = None  # only if static
    is_gateway: bool = False
    id: int | None = None

    @property
    def has_address(self) -> bool:
        """Whether the link has an address now, or will once the machine is deployed."""
        return self.mode != "link_up"

    @property
    def is_ipv6(self) -> bool:
        return bool(self.subnet and ":" in self.subnet.cidr)

    def is_met_by(self, held: Link) -> bool:
        return held.mode == self.mode and self.subnet in (None, held.subnet) and self.ip in (None, held.ip)

    def fields(self) -> Obj:
        subnet = self.subnet and self.subnet.cidr
        values = {"mode": self.mode, "subnet": subnet, "ip": self.ip, "default_gateway": self.is_gateway}
        return {key: value for key, value in values.items() if value}


@dataclass(eq=False, repr=False)
class Nic:
    key: str  # in the pillar; the name, for one that is not declared
    name: str
    type: str
    mac: str | None = None
    vlan: Vlan | None = None
    tags: list[str] = field(default_factory=list)
    params: Obj = field(default_factory=dict)
    links: list[Link] = field(default_factory=list)
    id: int | None = None
    parents: list[Nic] = field(default_factory=list)
    children: list[Nic] = field(default_factory=list)

    @property
    def master(self) -> Nic | None:
        """The bond or bridge of which it is a member."""
        return next((child for child in self.children if child.type in MASTER_TYPES), None)

    @property
    def effective_mac(self) -> str | None:
        """The MAC that it uses. A VLAN interface always has its parent's."""
        return self.parents[0].effective_mac if self.type == "vlan" else self.mac

    @property
    def depth(self) -> int:
        return max((parent.depth + 1 for parent in self.parents), default=0)

    def fields(self) -> Obj:
        """Its fields as the pillar would declare them, without the links."""
        return {
            "type": self.type,
            "name": self.name,
            "mac": self.mac,
            "parents": sorted(parent.name for parent in self.parents),
            "fabric": self.vlan and self.vlan.fabric,
            "vlan": self.vlan and self.vlan.vid,
            "tags": sorted(self.tags),
            **self.params,
        }

    def set_parents(self, parents: list[Nic]) -> None:
        for parent in self.parents:
            parent.children.remove(self)
        self.parents = parents
        for parent in parents:
            parent.children.append(self)

    def drop_links(self) -> list[tuple[Nic, Link]]:
        """Removes all its links, and returns those that had an address."""
        lost, self.links = self.links, []
        return [(self, link) for link in lost if link.has_address]

    def settle(self) -> Iterator[tuple[Nic, Link]]:
        """After a write, each bond or bridge from here up imposes its VLAN and drops its members' links."""
        for child in self.children:
            yield from child.settle()
        yield from self._impose()

    def _impose(self) -> Iterator[tuple[Nic, Link]]:
        for member in self.parents if self.type in MASTER_TYPES else ():
            member.vlan = self.vlan
            yield from member.drop_links()
            yield from member._impose()


def parameters(type: str) -> Obj:
    """The keys that MAAS keeps in the `params` of this type of interface, with their defaults."""
    return {
        key: shape.default
        for key, shape in shapes(Interface).items()
        if key in ("mtu", "accept_ra") or key.startswith(f"{type}_")
    }


def without_defaults(values: Obj) -> Obj:
    defaults: Obj = parameters(values["type"]) | {"tags": [], "parents": []}
    return {key: value for key, value in values.items() if value != defaults.get(key)}


def observe(networks: Networks, machine: Obj) -> list[Nic]:
    gateways = {gateway["link_id"] for gateway in machine["default_gateways"].values()}
    nics = {obj["name"]: _nic(networks, obj, gateways) for obj in machine["interface_set"]}
    for obj in machine["interface_set"]:
        nics[obj["name"]].set_parents([nics[name] for name in obj["parents"]])
    return sorted(nics.values(), key=lambda nic: nic.id or 0)


def _nic(networks: Networks, obj: Obj, gateways: set[int]) -> Nic:
    held = {key.replace("-", "_"): value for key, value in (obj["params"] or {}).items()}
    links = [
        Link(
            link["mode"],
            networks.seen_subnet(link["subnet"]) if link.get("subnet") else None,
            link.get("ip_address") if link["mode"] == "static" else None,
            link["id"] in gateways,
            link["id"],
        )
        for link in sorted(obj["links"], key=lambda link: link["id"])
        if link.get("ip_address") or not (link.get("subnet") and networks.goes_first(link["subnet"]))
    ]
    return Nic(
        key=obj["name"],
        name=obj["name"],
        type=obj["type"],
        mac=obj["mac_address"],
        vlan=obj["vlan"] and networks.seen_vlan(obj["vlan"]),
        tags=obj["tags"] or [],
        params={key: held.get(key, default) for key, default in parameters(obj["type"]).items()},
        links=links,
        id=obj["id"],
    )


@contextmanager
def naming_interface(key: str) -> Iterator[None]:
    """Puts the interface's key before an error, since errors are reported for all interfaces together."""
    try:
        yield
    except InfraError as error:
        if error.fatal:
            raise
        raise InfraError(f"interface `{key}`: {error}", error.failure) from None
