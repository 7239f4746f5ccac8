"""MAAS's top-level kinds, in the order of the report. To register one, add the line that imports it."""

# ruff: noqa: F401, I001
from saltinfra.maas.region.settings import Settings
from saltinfra.maas.region.zones import Zones
from saltinfra.maas.region.pools import Pools
from saltinfra.maas.region.tags import Tags
from saltinfra.maas.region.domains import Domains, DefaultDomain
from saltinfra.maas.region.users import Users
from saltinfra.maas.region.sshkeys import SshKeys
from saltinfra.maas.region.repositories import PackageRepositories
from saltinfra.maas.region.scripts import CommissioningScripts
from saltinfra.maas.images.sources import BootSources
from saltinfra.maas.images.selections import Selections
from saltinfra.maas.images.uploads import BootResources
from saltinfra.maas.network.spaces import Spaces
from saltinfra.maas.network.fabrics import Fabrics
from saltinfra.maas.network.subnets import Subnets
from saltinfra.maas.region.routes import StaticRoutes
from saltinfra.maas.region.reserved_ips import ReservedIps
from saltinfra.maas.region.devices import Devices
from saltinfra.maas.region.snippets import DhcpSnippets
from saltinfra.maas.groups.machine_groups import MachineGroups
from saltinfra.maas.machines.machines import Machines
