from collections.abc import Iterator

from saltinfra.core.plan import Events
from saltinfra.maas.images.selections import Selections
from saltinfra.maas.images.sources import BootSources
from saltinfra.maas.images.uploads import BootResources
from saltinfra.maas.machines.machines import Machines
from saltinfra.maas.machines.writer import MachineWriter
from saltinfra.maas.network.fabrics import Fabrics
from saltinfra.maas.network.reach import Reach
from saltinfra.maas.network.spaces import Spaces
from saltinfra.maas.network.subnets import Subnets
from saltinfra.maas.region.devices import Devices
from saltinfra.maas.region.domains import DefaultDomain, Domains
from saltinfra.maas.region.pools import Pools
from saltinfra.maas.region.repositories import PackageRepositories
from saltinfra.maas.region.reserved_ips import ReservedIps
from saltinfra.maas.region.routes import StaticRoutes
from saltinfra.maas.region.scripts import CommissioningScripts
from saltinfra.maas.region.settings import Settings
from saltinfra.maas.region.snippets import DhcpSnippets
from saltinfra.maas.region.sshkeys import SshKeys
from saltinfra.maas.region.tags import Tags
from saltinfra.maas.region.users import Users
from saltinfra.maas.region.zones import Zones
from saltinfra.maas.session import MaasSession
from saltinfra.maas.settings import MaasSettings
from saltinfra.maas.tree import MaasTree


class Maas(MaasSession):
    settings_spec = MaasSettings
    tree_spec = MaasTree
    kinds = (
        Settings,
        Zones,
        Pools,
        Tags,
        Domains,
        DefaultDomain,
        Users,
        SshKeys,
        PackageRepositories,
        CommissioningScripts,
        BootSources,
        Selections,
        BootResources,
        Spaces,
        Fabrics,
        Subnets,
        StaticRoutes,
        ReservedIps,
        Devices,
        DhcpSnippets,
        Machines,
    )
    writers = {Machines: MachineWriter}

    @property
    def domains(self) -> Domains:
        return self.kind(Domains)

    @property
    def pools(self) -> Pools:
        return self.kind(Pools)

    @property
    def tags(self) -> Tags:
        return self.kind(Tags)

    @property
    def zones(self) -> Zones:
        return self.kind(Zones)

    @property
    def spaces(self) -> Spaces:
        return self.kind(Spaces)

    @property
    def fabrics(self) -> Fabrics:
        return self.kind(Fabrics)

    @property
    def subnets(self) -> Subnets:
        return self.kind(Subnets)

    def plan(self) -> Events:
        if self.declared.region.enabled:
            events = list(super().plan())
            yield from events
            yield from Reach(self, events).events()

    def foreseen_failures(self) -> Events:
        return self.kind(Machines).power.shared_in_pillar()

    def fabrics_named_elsewhere(self) -> Iterator[str]:
        """The fabrics that the pillar refers to, other than from subnets."""
        for fabric in self.declared.region.fabrics.values():
            yield from (
                vlan.relay_vlan.rpartition(":")[0] for vlan in fabric.vlans.values() if vlan.relay_vlan
            )
        for machine in self.declared.region.machines.values():
            yield from (interface.fabric for interface in machine.interfaces.values() if interface.fabric)
