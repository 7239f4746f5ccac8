"""The networks that a machine's interfaces leave, for the steps that wait until they have."""

from collections.abc import Hashable, Iterable

from saltinfra.core.messages import some
from saltinfra.core.plan import Note, Obj, Path
from saltinfra.maas.interfaces.model import Nic
from saltinfra.maas.interfaces.networks import Networks
from saltinfra.maas.step_keys import joined, leaves_fabric, leaves_subnet, leaves_vlan, moved_off


class NetworksLeft:
    """Compares the machine's interfaces with `after`, which is how the planned steps leave them."""

    def __init__(self, networks: Networks, machine: Obj, after: Iterable[Nic]) -> None:
        self._networks, self._fabrics = networks, networks.fabrics
        self._moved_off: dict[int, str] = {}  # the fabrics' names, by id
        after = list(after)
        self.gives: list[Hashable] = [joined(nic.vlan.fabric) for nic in after if nic.vlan]
        by_id = {nic.id: nic for nic in after}
        for obj in machine["interface_set"]:
            self._compare(obj, by_id.get(obj["id"]))

    def _compare(self, obj: Obj, nic: Nic | None) -> None:
        kept = {link.id for link in nic.links} if nic else set()
        for link in obj["links"]:
            is_removed = link.get("subnet") and link["id"] not in kept
            if is_removed and not self._networks.goes_first(link["subnet"]):
                self.gives += leaves_subnet(link)
        old, new = obj["vlan"] and self._networks.seen_vlan(obj["vlan"]), nic.vlan if nic else None
        if old and old != new:
            self.gives += leaves_vlan(obj)
        if old and not (new and new.fabric == old.fabric):
            self.gives += leaves_fabric(obj)
            if nic:
                self.gives.append(moved_off(obj["vlan"]["fabric_id"]))
                self._moved_off[obj["vlan"]["fabric_id"]] = old.fabric

    @property
    def after(self) -> list[Hashable]:
        """Whether MAAS deletes a fabric depends on its subnets, so those are written first."""
        return self._fabrics.written if any(self._moved_off) else []

    def warnings(self, path: Path) -> Iterable[Note]:
        fabrics = self._fabrics.collection
        for id, name in self._moved_off.items():
            listed = next((fabric for fabric in fabrics.live if fabric["id"] == id), None)
            if not self._fabrics.may_vanish(id) or (listed and fabrics.goes(fabrics.with_id(id))):
                continue
            vids = sorted(vlan["vid"] for vlan in listed["vlans"]) if listed else [0]
            vlans = f" and its VLAN{'s' * (len(vids) > 1)} {some(vids, 50)}"
            yield Note(
                "warnings",
                path,
                f"the fabric `{name}` has no subnet, so MAAS deletes it{vlans}"
                " when its last interface leaves",
            )
