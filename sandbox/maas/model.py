"""The records that more than one area of the API uses, and their JSON."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timezone
from enum import IntEnum
from ipaddress import IPv4Network, IPv6Network
from typing import Any, ClassVar
from urllib.parse import quote

from sandbox.maas.controller import CONTROLLER_HARDWARE, RACK_SERVICES, REGION_SERVICES
from sandbox.maas.forms import IP
from sandbox.maas.store import Json, Row

API = "/MAAS/api/2.0/"


def render(record: object, path: str, attributes: str, **more: Any) -> Json:
    """The named attributes of `record`, some `more` values, and its address."""
    shown = {name: getattr(record, name) for name in attributes.split()}
    return {**shown, **more, "resource_uri": API + quote(path)}


def iso_time(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


@dataclass(eq=False)
class User(Row):
    name: str
    email: str
    is_superuser: bool = False
    api_key: str = ""

    def json(self) -> Json:
        return render(self, f"users/{self.name}/", "email is_superuser", username=self.name, is_local=True)


@dataclass(eq=False)
class Zone(Row):
    name: str = ""
    description: str = ""

    def json(self) -> Json:
        return render(self, f"zones/{self.name}/", "id name description")


@dataclass(eq=False)
class Pool(Row):
    name: str = ""
    description: str = ""

    def json(self) -> Json:
        return render(self, f"resourcepool/{self.id}/", "id name description")


@dataclass(eq=False)
class Tag(Row):
    name: str = ""
    definition: str = ""
    comment: str = ""
    kernel_opts: str = ""

    def json(self) -> Json:
        return render(self, f"tags/{self.name}/", "name definition comment kernel_opts")


@dataclass(eq=False)
class Domain(Row):
    name: str = ""
    authoritative: bool = True
    ttl: int | None = None
    is_default: bool = False
    resource_record_count: int = 0

    def json(self) -> Json:
        return render(
            self, f"domains/{self.id}/", "id name authoritative ttl is_default resource_record_count"
        )


@dataclass(eq=False)
class Space(Row):
    name: str = ""
    description: str = ""


@dataclass(eq=False)
class Fabric(Row):
    name: str = ""
    class_type: str | None = None
    vlans: list[Vlan] = field(default_factory=list)

    @property
    def default_vlan(self) -> Vlan:
        return self.vlans[0]

    def vlan(self, vid: int) -> Vlan | None:
        return next((vlan for vlan in self.vlans if vlan.vid == vid), None)

    def json(self) -> Json:
        return render(self, f"fabrics/{self.id}/", "id name class_type", vlans=[v.json() for v in self.vlans])


@dataclass(eq=False)
class Vlan(Row):
    fabric: Fabric
    vid: int = 0
    name: str | None = None
    mtu: int = 1500
    space: Space | None = None
    dhcp_on: bool = False
    primary_rack: Rack | None = None
    secondary_rack: Rack | None = None
    relay_vlan: Vlan | None = None

    @property
    def space_name(self) -> str:
        return self.space.name if self.space else "undefined"

    def json(self) -> Json:
        return render(
            self,
            f"vlans/{self.id}/",
            "id vid mtu dhcp_on",
            name="untagged" if self is self.fabric.default_vlan else self.name,
            fabric=self.fabric.name,
            fabric_id=self.fabric.id,
            space=self.space_name,
            external_dhcp=None,
            primary_rack=self.primary_rack and self.primary_rack.system_id,
            secondary_rack=self.secondary_rack and self.secondary_rack.system_id,
            relay_vlan=self.relay_vlan and self.relay_vlan.json(),
        )


@dataclass(eq=False)
class Subnet(Row):
    network: IPv4Network | IPv6Network
    vlan: Vlan
    name: str = ""
    description: str = ""
    gateway_ip: IP | None = None
    dns_servers: list[IP] = field(default_factory=list)
    rdns_mode: int = 2
    allow_dns: bool = True
    allow_proxy: bool = True
    active_discovery: bool = False
    managed: bool = True
    disabled_boot_architectures: list[str] = field(default_factory=list)
    ranges: list[IpRange] = field(default_factory=list)
    routes: list[StaticRoute] = field(default_factory=list)  # those that start here

    @property
    def cidr(self) -> str:
        return str(self.network)

    def range_at(self, ip: IP) -> IpRange | None:
        return next((r for r in self.ranges if int(r.start_ip) <= int(ip) <= int(r.end_ip)), None)

    def json(self) -> Json:
        return render(
            self,
            f"subnets/{self.id}/",
            "id name description cidr rdns_mode allow_dns allow_proxy active_discovery managed "
            "disabled_boot_architectures",
            vlan=self.vlan.json(),
            space=self.vlan.space_name,
            gateway_ip=self.gateway_ip and str(self.gateway_ip),
            dns_servers=[str(ip) for ip in self.dns_servers],
        )


@dataclass(eq=False)
class IpRange(Row):
    subnet: Subnet
    type: str
    start_ip: IP
    end_ip: IP
    user: User
    comment: str = ""

    def json(self) -> Json:
        return render(
            self,
            f"ipranges/{self.id}/",
            "id type comment",
            subnet=self.subnet.json(),
            start_ip=str(self.start_ip),
            end_ip=str(self.end_ip),
            user=self.user.json(),
        )


@dataclass(eq=False)
class StaticRoute(Row):
    source: Subnet
    destination: Subnet
    gateway_ip: IP
    metric: int = 0

    def json(self) -> Json:
        return render(
            self,
            f"static-routes/{self.id}/",
            "id metric",
            source=self.source.json(),
            destination=self.destination.json(),
            gateway_ip=str(self.gateway_ip),
        )


class Alloc(IntEnum):
    AUTO = 0
    STICKY = 1
    USER_RESERVED = 4
    DHCP = 5
    DISCOVERED = 6


_ALLOC_NAMES = dict(zip(Alloc, ["Automatic", "Static", "User reserved", "DHCP", "Discovered"], strict=True))


@dataclass(eq=False)
class Address(Row):
    """A user's reservation, or an interface's link to a subnet."""

    alloc_type: Alloc
    subnet: Subnet | None = None
    ip: IP | None = None  # change it through Addresses.assign
    owner: User | None = None
    nic: Nic | None = None
    names: list[DnsResource] = field(default_factory=list)
    created: datetime = field(default_factory=lambda: datetime.now(timezone.utc))

    @property
    def mode(self) -> str:
        if self.alloc_type in (Alloc.AUTO, Alloc.DHCP):
            return self.alloc_type.name.lower()
        return "static" if self.ip else "link_up"

    def link_json(self) -> Json:
        link: Json = {"id": self.id, "mode": self.mode}
        if self.ip:
            link["ip_address"] = str(self.ip)
        if self.subnet:
            link["subnet"] = self.subnet.json()
        return link

    def json(self) -> Json:
        return render(
            self,
            "ipaddresses/",
            "alloc_type",
            alloc_type_name=_ALLOC_NAMES[self.alloc_type],
            created=iso_time(self.created),
            ip=self.ip and str(self.ip),
            subnet=self.subnet and self.subnet.json(),
            owner=self.owner and self.owner.json(),
            interface_set=[self.nic.json()] if self.nic else [],
        )


@dataclass(eq=False)
class DnsResource(Row):
    name: str
    domain: Domain
    address_ttl: int | None = None
    addresses: list[Address] = field(default_factory=list)
    records: list[DnsRecord] = field(default_factory=list)

    @property
    def fqdn(self) -> str:
        return self.domain.name if self.name == "@" else f"{self.name}.{self.domain.name}"

    def json(self) -> Json:
        return render(
            self,
            f"dnsresources/{self.id}/",
            "id fqdn address_ttl",
            ip_addresses=[address.json() for address in self.addresses],
            resource_records=[record.json() for record in self.records],
        )


@dataclass(eq=False)
class DnsRecord(Row):
    resource: DnsResource
    rrtype: str
    rrdata: str
    ttl: int | None = None

    def json(self) -> Json:
        return render(self, f"dnsresourcerecords/{self.id}/", "id rrtype rrdata ttl", fqdn=self.resource.fqdn)


@dataclass(eq=False)
class ReservedIp(Row):
    subnet: Subnet
    ip: IP
    mac_address: str
    comment: str

    def json(self) -> Json:
        shown = "id mac_address comment"
        return render(self, f"reservedips/{self.id}/", shown, ip=str(self.ip), subnet=self.subnet.json())


@dataclass(eq=False, kw_only=True)
class Nic(Row):
    """A network interface. As it stands, a controller's physical one."""

    node: Node
    name: str
    mac: str
    vlan: Vlan | None = None
    links: list[Address] = field(default_factory=list)  # kept by Addresses

    def json(self) -> Json:
        return render(
            self,
            f"nodes/{self.node.system_id}/interfaces/{self.id}/",
            "id name",
            system_id=self.node.system_id,
            mac_address=self.mac,
            vlan=self.vlan and self.vlan.json(),
            links=[link.link_json() for link in self.links],
            effective_mtu=self.vlan.mtu if self.vlan else 1500,
            type="physical",
            enabled=True,
            parents=[],
            children=[],
            tags=[],
            params="",
            discovered=None,
            vendor="Acme",
            product="NIC",
            firmware_version=None,
            link_connected=True,
            link_speed=10000,
            interface_speed=10000,
            numa_node=0,
            sriov_max_vf=0,
        )


@dataclass(eq=False, kw_only=True)
class Node:
    """What machines, devices and controllers have in common."""

    node_type: ClassVar[int] = 0  # 0 machine, 1 device, 2 rack, 4 region and rack
    system_id: str
    hostname: str
    domain: Domain
    zone: Zone
    pool: Pool | None = None
    owner: User | None = None
    description: str = ""
    tags: list[Tag] = field(default_factory=list)

    @property
    def fqdn(self) -> str:
        return f"{self.hostname}.{self.domain.name}"

    @property
    def tag_names(self) -> list[str]:
        return sorted(tag.name for tag in self.tags)

    def nics(self) -> Sequence[Nic]:
        raise NotImplementedError

    def json(self) -> Json:
        raise NotImplementedError


@dataclass(eq=False, kw_only=True)
class Rack(Node):
    node_type: ClassVar[int] = 2
    version: str
    connected: bool = True
    interfaces: list[Nic] = field(default_factory=list)

    def nics(self) -> Sequence[Nic]:
        return self.interfaces

    def json(self) -> Json:
        services = RACK_SERVICES + (f" {REGION_SERVICES}" if self.node_type == 4 else "")
        return render(
            self,
            f"rackcontrollers/{self.system_id}/",
            "system_id hostname fqdn description tag_names node_type version",
            **CONTROLLER_HARDWARE,
            node_type_name="Region and rack controller" if self.node_type == 4 else "Rack controller",
            domain=self.domain.json(),
            zone=self.zone.json(),
            interface_set=[nic.json() for nic in self.interfaces],
            ip_addresses=[str(link.ip) for nic in self.interfaces for link in nic.links if link.ip],
            service_set=[{"name": name, "status": "unknown", "status_info": ""} for name in services.split()],
        )


class RegionAndRack(Rack):
    node_type: ClassVar[int] = 4

    def region_json(self) -> Json:
        shown = {name: value for name, value in self.json().items() if name != "service_set"}
        return shown | {"resource_uri": f"{API}regioncontrollers/{self.system_id}/"}
