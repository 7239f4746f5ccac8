"""VLANs and a device's links, which MAAS lists inside their parent."""

from typing import Any

from saltinfra.core.planning.item import Item
from saltinfra.core.planning.writer import Writer
from saltinfra.maas.network.dhcp import Dhcp
from saltinfra.maas.network.vlans import Vlans
from saltinfra.maas.region.device_links import DeviceLinks


class ListedInParent(Writer[Vlans | Dhcp | DeviceLinks]):
    def read_again(self, item: Item[Any]) -> None:
        """The parent's object is as old as the plan, so it cannot show what a failed write did."""
        kind = self.kind.owner if self.kind.is_part else self.kind
        assert isinstance(kind, Vlans | DeviceLinks)
        kind.refresh_listing()
        kind.collection.reread(item)
