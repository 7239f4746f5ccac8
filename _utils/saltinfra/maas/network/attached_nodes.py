"""The interfaces of machines, devices and controllers that are on a fabric, VLAN or subnet."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass

from saltinfra.core.plan import Obj
from saltinfra.core.planning.item import released
from saltinfra.maas.machines.status import hold_on, is_idle
from saltinfra.maas.session import MaasSession
from saltinfra.maas.step_keys import left

MACHINE, DEVICE = 0, 1  # MAAS's `node_type`; the others are controllers


@dataclass
class Attachment:
    """An interface on a VLAN, or one of its links to a subnet."""

    node: Obj
    nic: Obj
    link: Obj | None = None

    def __str__(self) -> str:
        details = ", ".join(filter(None, [self.address, self.why_in_use]))
        return f"{self.nic['name']} of {self.node['hostname']}" + (f" ({details})" if details else "")

    @property
    def address(self) -> str | None:
        """The link's own address. A DHCP lease does not count, since MAAS does not keep it for the node."""
        return self.link.get("ip_address") if self.link and self.link["mode"] != "dhcp" else None

    @property
    def why_in_use(self) -> str | None:
        """Why the node's network must not be disturbed, such as "Deployed". None if it may be."""
        if self.node["node_type"] != MACHINE:
            return None if self.node["node_type"] == DEVICE else "a controller"
        if not is_idle(self.node):
            return str(self.node["status_name"])
        return "on hold" if hold_on(self.node) else None

    def leaves(self, noun: str, given: set[Hashable]) -> bool:
        """Whether the plan, whose steps give these keys, takes it off its `fabric`, `vlan` or `subnet`."""
        if self.node["node_type"] != DEVICE:
            return left(noun, (self.link or self.nic)["id"]) in given
        links = [self.link] if self.link else self.nic["links"]
        keys = [released("address", link["ip_address"]) for link in links if link.get("ip_address")]
        return not given.isdisjoint([released("mac", self.nic["mac_address"]), *keys])


def attachments(maas: MaasSession, noun: str, id: int) -> list[Attachment]:
    """The interfaces on a `fabric`, `vlan` or `subnet`. This lists every node, once for the run."""

    def index() -> dict[tuple[str, int], list[Attachment]]:
        found = defaultdict(list)
        listings = maas.each(maas.read, ["machines/", "devices/", "rackcontrollers/", "regioncontrollers/"])
        nodes = {node["system_id"]: node for listing in listings for node in listing}
        for node in sorted(nodes.values(), key=lambda node: node["hostname"]):
            for nic in node["interface_set"]:
                if vlan := nic["vlan"]:
                    found["vlan", vlan["id"]].append(Attachment(node, nic))
                    found["fabric", vlan["fabric_id"]].append(Attachment(node, nic))
                for link in (link for link in nic["links"] if link.get("subnet")):
                    found["subnet", link["subnet"]["id"]].append(Attachment(node, nic, link))
        return found

    return maas.cached("attachments", index).get((noun, id), [])
