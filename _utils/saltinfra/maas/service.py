"""MAAS's kinds, and the writer of each."""

from saltinfra.core.expansion import Expansion, ReadFile
from saltinfra.core.plan import Events, Obj, Path
from saltinfra.core.planning.read_ahead import read_ahead
from saltinfra.core.planning.tree import with_collections
from saltinfra.core.planning.writer import steps_for
from saltinfra.maas import registry
from saltinfra.maas.expansion.machines import expanded
from saltinfra.maas.groups.machine_groups import MachineGroups
from saltinfra.maas.groups.plan import GroupPlan
from saltinfra.maas.images.selections import Selections
from saltinfra.maas.images.uploads import BootResources
from saltinfra.maas.machines.machines import Machines
from saltinfra.maas.machines.writer import MachineWriter
from saltinfra.maas.network.dhcp import Dhcp
from saltinfra.maas.network.side_effects import SideEffects
from saltinfra.maas.network.vlans import Vlans
from saltinfra.maas.region.device_links import DeviceLinks
from saltinfra.maas.region.devices import Devices
from saltinfra.maas.region.dns import DnsNames
from saltinfra.maas.session import MaasSession
from saltinfra.maas.settings import MaasSettings
from saltinfra.maas.tree_checks import CheckedTree
from saltinfra.maas.writers.devices import DeviceWriter
from saltinfra.maas.writers.dns_names import DnsNameWriter
from saltinfra.maas.writers.image_import import SelectionWriter
from saltinfra.maas.writers.listed_in_parent import ListedInParent
from saltinfra.maas.writers.uploads import UploadWriter


class Maas(MaasSession):
    kinds = tuple(value for value in vars(registry).values() if isinstance(value, type))
    writers = {
        Vlans: ListedInParent,
        Dhcp: ListedInParent,
        DeviceLinks: ListedInParent,
        Devices: DeviceWriter,
        DnsNames: DnsNameWriter,
        Selections: SelectionWriter,
        BootResources: UploadWriter,
        Machines: MachineWriter,
    }
    settings_spec = MaasSettings
    tree_spec = with_collections(CheckedTree, kinds)

    @classmethod
    def expand(cls, tree: Obj, root: Path, read_file: ReadFile) -> Expansion:
        return expanded(tree, root, read_file)

    def plan(self) -> Events:
        if self.declared.region.enabled:
            groups = GroupPlan(self)
            read_ahead(self)
            others = (self.kind(kind) for kind in self.kinds if kind not in (MachineGroups, Machines))
            events = [*(event for kind in others for event in steps_for(kind)), *groups.events()]
            yield from events
            yield from SideEffects(self, events).events()

    def foreseen_failures(self) -> Events:
        return self.kind(Machines).power.shared_in_pillar()
