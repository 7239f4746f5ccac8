"""What happens to a region outside its API."""

from sandbox.maas import api
from sandbox.maas.model import Rack
from sandbox.maas.simulator import Simulator, event

__all__ = ["RegionEvents", "api"]


class RegionEvents(Simulator):
    @event
    def second_rack(self) -> str:
        """rack2 registers on the default VLAN, without a connection. Gives its system_id."""
        rack = self.region.add_rack()
        rack.connected = False
        return rack.system_id

    @event
    def rack_joins_vlan(self, vlan_id: int, name: str = "", mac: str = "", rack: str = "rack01") -> None:
        """The rack reports an interface on the VLAN with this database id."""
        node = self._rack(rack)
        count = len(node.interfaces)
        mac = mac or f"{node.interfaces[0].mac[:-2]}{count + 1:02x}"
        self.region.add_rack_nic(node, self.region.vlans[vlan_id], name or f"eth{count}", mac)

    @event
    def rack_connection(self, up: bool, rack: str = "rack01") -> None:
        self._rack(rack).connected = up

    @event
    def rename_rack(self, hostname: str, rack: str = "rack01") -> None:
        self._rack(rack).hostname = hostname

    def _rack(self, key: str) -> Rack:
        rack = self.region.find_rack(key)
        if rack is None:
            raise LookupError(f"no rack {key}")
        return rack
