"""Pairs the declared machines with MAAS's, reading no others."""

from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from saltinfra.core.errors import InfraError
from saltinfra.core.kind import Item
from saltinfra.core.plan import Obj
from saltinfra.core.words import some
from saltinfra.maas.images.importing import IMAGES
from saltinfra.maas.kind import MaasKind
from saltinfra.maas.machines.freshness import Freshness
from saltinfra.maas.machines.lookup import is_called, machines_by, macs_of
from saltinfra.maas.machines.spec import Machine, hostname_in
from saltinfra.maas.machines.status import Status
from saltinfra.maas.region.kind import FIXED_ADDRESSES, PROVISIONING

if TYPE_CHECKING:
    from saltinfra.maas.service import Maas


class Roster(MaasKind[Machine]):
    noun = "machine"
    spec = Machine
    place = ("region", "machines")
    endpoint = "machines/"
    id_field = "system_id"

    def __init__(self, service: "Maas", parent: Item[Any] | None = None) -> None:
        super().__init__(service, parent)
        self.freshness = Freshness(self._by_ids)

    def listing(self) -> list[Obj]:
        if self.entries is None or self.prunes:
            return super().listing()
        entries, maas = self.entries, self.service
        found = machines_by(maas, "hostname", map(hostname_in, entries))
        known = {self.id_of(machine) for machine in found}
        found += machines_by(maas, "id", (e.id for e in entries.values() if e.id and e.id not in known))
        seen = {mac for machine in found for mac in macs_of(machine)}
        macs = (mac for entry in entries.values() if not entry.absent for mac in entry.pxe_interface_mac)
        found += machines_by(maas, "mac_address", (mac for mac in macs if mac not in seen))
        return list({self.id_of(machine): machine for machine in found}.values())

    def matching(self, globs: list[str]) -> list[Obj]:
        if any(set(glob) & set("*?[") for glob in globs):
            return super().matching(globs)
        return machines_by(self.service, "hostname", map(hostname_in, globs))

    def name_of(self, obj: Obj) -> str:
        return str(obj["hostname"])

    def identity_of(self, item: Item[Machine]) -> str:
        return hostname_in(item.name)

    def adopt(self, item: Item[Machine], unclaimed: Iterable[Obj]) -> Obj | None:
        """One that enlisted itself. A deletion goes by name alone: the hardware may have a new one."""
        holder = None if item.declared.absent else next(iter(self._holders(item).values()), None)
        if holder and (holder["status"] != Status.NEW or holder["hostname"] in self._declared_names):
            raise InfraError(
                f"there is no machine `{item.name}`, and its MAC belongs to {_described(holder)};"
                f" only an undeclared New machine is renamed, unless the entry has `id: {self.id_of(holder)}`"
            )
        return holder

    def lacking_macs(self, item: Item[Machine]) -> list[str]:
        """The declared MACs that its machine does not have. One that another has is an error."""
        for mac, holder in self._holders(item).items():
            if self.id_of(holder) != self.id_of(item.obj):
                raise InfraError(
                    f"the entry finds two machines: {_described(item.obj)}, and {_described(holder)},"
                    f" which has the MAC {mac}"
                )
        return [mac for mac in item.declared.pxe_interface_mac if mac not in macs_of(item.obj)]

    def check_macs(self, item: Item[Machine]) -> None:
        if lacking := self.lacking_macs(item):
            raise InfraError(
                f"has no interface with the MAC {some(lacking)}; MAAS sees {some(macs_of(item.obj), 20)}."
                " Correct `pxe_interface_mac`, or enlist an idle machine anew with `replace: true`"
            )

    def check_is_meant(self, item: Item[Machine]) -> None:
        """Before a deletion: the name may have passed to other hardware, or be that of another site."""
        machine, macs = item.obj, item.declared.pxe_interface_mac
        if macs and set(macs).isdisjoint(macs_of(machine)):
            raise InfraError(
                f"not deleted, because it has no interface with the MAC {some(macs)}; MAAS sees"
                f" {some(macs_of(machine), 20)}. If it is the one meant, remove `pxe_interface_mac`"
            )
        if not (item.declared.id or is_called(machine, item.name)):
            raise InfraError(f"not deleted, because the machine of that hostname is `{machine['fqdn']}`")

    def reread(self, item: Item[Machine]) -> None:
        if item.live:
            item.live = self.poll([id := self.id_of(item.live)]).get(id)
        else:
            item.live = next(iter(machines_by(self.service, "hostname", [self.identity_of(item)])), None)

    def poll(self, ids: list[str]) -> dict[str, Obj]:
        """Every look is noted, or the check before a write could rest on one that is older than its plan."""
        return self.freshness.read(ids)

    def _by_ids(self, ids: list[str]) -> dict[str, Obj]:
        return {self.id_of(machine): machine for machine in machines_by(self.service, "id", ids)}

    def other_owner(self, machine: Obj) -> str | None:
        """Its owner, unless that is nobody or the API key's user."""
        owner: str | None = machine["owner"]
        return owner if owner and owner != self._user else None

    @cached_property
    def boots_after(self) -> list[Hashable]:
        """The keys of the steps that a machine's commissioning and deployment depend on."""
        fabrics, region = self.service.fabrics, self.service.tree.region
        vlans = (
            (*fabrics.path_of(name), "vlans", vid) for name, f in region.fabrics.items() for vid in f.vlans
        )
        keys: list[Hashable] = [IMAGES, PROVISIONING, FIXED_ADDRESSES, *(("dhcp", path) for path in vlans)]
        for name, subnet in region.subnets.items():  # they decide the addresses and resolvers that it gets
            if not subnet.absent:
                path = self.service.subnets.path_of(name)
                keys += [path, *((*path, "ipranges", key) for key in subnet.ipranges)]
        return keys

    @cached_property
    def _user(self) -> str:
        return str(self.client.get("users/", op="whoami")["username"])

    def _holders(self, item: Item[Machine]) -> dict[str, Obj]:
        return {mac: self._by_mac[mac] for mac in item.declared.pxe_interface_mac if mac in self._by_mac}

    @cached_property
    def _by_mac(self) -> dict[str, Obj]:
        return {mac: machine for machine in self.live for mac in macs_of(machine)}

    @cached_property
    def _declared_names(self) -> set[str]:
        return set(map(hostname_in, self._declared or ()))


def _described(machine: Obj) -> str:
    return f"`{machine['hostname']}` ({machine['system_id']}, {machine['status_name']})"
