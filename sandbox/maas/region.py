"""Everything that one MAAS holds."""

import secrets
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from ipaddress import ip_address, ip_network
from typing import Any, TypeVar, cast

from sandbox.maas import model
from sandbox.maas.addresses import Addresses, ReservedIps
from sandbox.maas.forms import IP, parse_ip
from sandbox.maas.images import BootSource, Images, Selection
from sandbox.maas.jobs import Jobs
from sandbox.maas.model import Address, Alloc, Fabric, Nic, Node, Rack, Subnet, User, Vlan
from sandbox.maas.names import Names
from sandbox.maas.revisions import Revision, Snippet
from sandbox.maas.settings import DEFAULTS
from sandbox.maas.store import Table

T = TypeVar("T")

BUILT_IN_SCRIPTS = 31  # each has used up a script id and a revision id


@cache
def _release(version: str) -> tuple[int, ...]:
    return tuple(int(number) for number in version.split(".")[:2])


def new_api_key() -> str:
    return ":".join(secrets.token_hex(size) for size in (9, 9, 16))


class Region:
    def __init__(self, version: str, jobs: Jobs, api_key: str) -> None:
        self.version = version
        self.jobs = jobs
        self.config: dict[str, Any] = dict(DEFAULTS)
        self.users = Table[User]("User")
        self.zones = Table[model.Zone]("Zone")
        self.pools = Table[model.Pool]("ResourcePool", first_id=0)
        self.tags = Table[model.Tag]("Tag")
        self.domains = Table[model.Domain]("Domain", first_id=0)
        self.spaces = Table[model.Space]("Space")
        self.fabrics = Table[Fabric]("Fabric", first_id=0)
        self.vlans = Table[Vlan]("VLAN", first_id=5001)
        self.subnets = Table[Subnet]("Subnet")
        self.ranges = Table[model.IpRange]("IPRange")
        self.routes = Table[model.StaticRoute]("StaticRoute")
        self.names = Names()
        self.addresses = Addresses(self.names)
        self.reserved_ips = ReservedIps()
        self.snippets = Table[Snippet]("DHCPSnippet")
        self.nodes: dict[str, Node] = {}  # machines, devices and racks, by system_id
        self.racks: list[Rack] = []
        self.images = Images(jobs, self.racks)
        self.boot_resources = self.images.resources
        self._ids = Counter(revision=BUILT_IN_SCRIPTS)
        self._parts: dict[object, object] = {}

        self.users.add(User("MAAS", "maas@localhost", True))
        self.admin = self.users.add(User("admin", "admin@example.com", True, api_key))
        self.users.add(User("alice", "alice@example.com", False, new_api_key()))
        self.default_zone = self.zones.add(model.Zone("default"))
        self.default_pool = self.pools.add(model.Pool("default", "Default pool"))
        self.default_domain = self.domains.add(model.Domain("maas", is_default=True))
        self.default_fabric = self.add_fabric(Fabric("fabric-0"))
        subnet = Subnet(ip_network("10.20.0.0/24"), self.default_fabric.default_vlan, "subnet-10.20.0.0/24")
        self.subnets.save(subnet, gateway_ip=ip_address("10.20.0.1"))
        self.add_rack(model.RegionAndRack)
        self._add_images()

    def _add_images(self) -> None:
        images, url = self.images, "http://images.maas.io/ephemeral-v3/stable/"
        source = BootSource(url, "/usr/share/keyrings/ubuntu-cloudimage-keyring.gpg", cached=True)
        if self.since("3.8"):
            source.url = url.rstrip("/")
            source.extras = {
                "name": source.url,
                "priority": 1,
                "enabled": True,
                "skip_keyring_verification": False,
            }
        images.selections.add(
            Selection(images.sources.add(source), "ubuntu", "noble", ["amd64"], ["*"], ["*"])
        )
        images.download("ubuntu", "jammy", "amd64")
        images.download("ubuntu", "noble", "amd64")
        images.on_racks[self.racks[0]] = images.usable()

    def since(self, version: str) -> bool:
        return _release(self.version) >= _release(version)

    def part(self, kind: Callable[["Region"], T]) -> T:
        """The state that one area keeps for itself."""
        if kind not in self._parts:
            self._parts[kind] = kind(self)
        return cast(T, self._parts[kind])

    def next_id(self, sequence: str) -> int:
        self._ids[sequence] += 1
        return self._ids[sequence]

    def revised(self, history: list[Revision], text: str, comment: str | None = None) -> list[Revision]:
        """A history that ends in `text`, unless that is empty."""
        if not text or (history and history[0].text == text):
            return history
        return [Revision(self.next_id("revision"), text, comment), *history]

    @property
    def connected(self) -> bool:
        return any(rack.connected for rack in self.racks)

    def nics(self) -> Iterator[Nic]:
        return (nic for node in self.nodes.values() for nic in node.nics())

    def add_fabric(self, fabric: Fabric) -> Fabric:
        fabric.vlans.append(self.vlans.add(Vlan(fabric)))
        return self.fabrics.add(fabric)

    def add_rack(self, kind: type[Rack] = Rack) -> Rack:
        """The next rack: rack1 is rack01 at 10.20.0.2, and so on."""
        number = len(self.racks) + 1
        rack = kind(
            system_id=f"rack{number:02}",
            hostname=f"rack{number}",
            domain=self.default_domain,
            zone=self.default_zone,
            owner=self.users.named("MAAS"),
            version=self.version,
        )
        self.racks.append(rack)
        self.nodes[rack.system_id] = rack
        mac = f"52:54:00:ff:{number - 1:02x}:01"
        nic = self.add_rack_nic(rack, self.default_fabric.default_vlan, "eth0", mac)
        ip = ip_address("10.20.0.1") + number
        self.addresses.add(Address(Alloc.STICKY, self.subnet_of(ip), ip, nic=nic))
        return rack

    def add_rack_nic(self, rack: Rack, vlan: Vlan, name: str, mac: str) -> Nic:
        rack.interfaces.append(Nic(id=self.next_id("interface"), node=rack, name=name, mac=mac, vlan=vlan))
        return rack.interfaces[-1]

    def find_rack(self, key: str) -> Rack | None:
        return next((rack for rack in self.racks if key in (rack.system_id, rack.hostname)), None)

    def subnet_of(self, ip: IP) -> Subnet | None:
        holders = [subnet for subnet in self.subnets if ip in subnet.network]
        return max(holders, key=lambda subnet: subnet.network.prefixlen, default=None)

    def find_subnet(self, key: str) -> Subnet | None:
        """By id, name, CIDR or address, with or without `id:`, `name:`, `cidr:` or `ip:`."""
        if "/" in key:
            with suppress(ValueError):
                network = ip_network(key.removeprefix("cidr:"), strict=False)
                return next((subnet for subnet in self.subnets if subnet.network == network), None)
        if ip := parse_ip(key.removeprefix("ip:")):
            return self.subnet_of(ip)
        return self.subnets.find(key)
