"""Makes sure, by MAC addresses, that an entry and the machine of its hostname are the same hardware."""

from saltinfra.core.errors import InfraError
from saltinfra.core.messages import some
from saltinfra.core.once import computed_once
from saltinfra.core.plan import Obj
from saltinfra.core.planning.collection import Collection
from saltinfra.core.planning.item import Item
from saltinfra.maas.machines.lookup import macs_of
from saltinfra.maas.machines.spec import Machine, hostname_in
from saltinfra.maas.machines.status import Status


class WrongMachine(InfraError):
    """The entry's MACs contradict its machine, so nothing else about that machine is worth reporting."""


class Identities:
    def __init__(self, collection: Collection[Machine]) -> None:
        self._collection = collection
        self.named = dict(collection.declared)  # without the members of groups, which are added later

    def self_enlisted(self, item: Item[Machine]) -> Obj | None:
        """The machine that has the entry's MAC under a hostname that MAAS made up."""
        found = next(iter(self._machines_by_mac(item).values()), None)
        if found and (found["status"] != Status.NEW or found["hostname"] in self._declared_hostnames):
            raise InfraError(
                f"there is no machine `{item.name}`, and its MAC belongs to {_described(found)};"
                f" only an undeclared New machine is renamed, unless the entry has `id: {found['system_id']}`"
            )
        return found

    def is_mentioned(self, machine: Obj) -> bool:
        """Whether some entry has the machine's hostname, its id, or one of its MACs."""
        has_declared_mac = not self._declared_macs.isdisjoint(macs_of(machine))
        has_declared_id = machine["system_id"] in self._declared_ids
        return has_declared_mac or has_declared_id or machine["hostname"] in self._declared_hostnames

    def lacking_macs(self, item: Item[Machine]) -> list[str]:
        """The declared MACs that the entry's machine does not have. Raises if another machine has one."""
        for mac, other in self._machines_by_mac(item).items():
            if other["system_id"] != item.obj["system_id"]:
                raise WrongMachine(
                    f"the entry finds two machines: {_described(item.obj)}, and {_described(other)},"
                    f" which has the MAC {mac}"
                )
        return [mac for mac in item.declared.pxe_interface_mac if mac not in macs_of(item.obj)]

    def check_macs(self, item: Item[Machine]) -> None:
        if lacking := self.lacking_macs(item):
            raise WrongMachine(
                f"has no interface with the MAC {some(lacking)}; MAAS sees {some(macs_of(item.obj), 20)}."
                " Correct `pxe_interface_mac`, or enlist an idle machine anew with `replace: true`"
            )

    def _machines_by_mac(self, item: Item[Machine]) -> dict[str, Obj]:
        return {mac: self._by_mac[mac] for mac in item.declared.pxe_interface_mac if mac in self._by_mac}

    @computed_once
    def _by_mac(self) -> dict[str, Obj]:
        return {mac: machine for machine in self._collection.live for mac in macs_of(machine)}

    @computed_once
    def _declared_hostnames(self) -> set[str]:
        return set(map(hostname_in, self.named))

    @computed_once
    def _declared_ids(self) -> set[str | None]:
        return {entry.id for entry in self.named.values()}

    @computed_once
    def _declared_macs(self) -> set[str]:
        entries = self.named.values()
        return {mac for entry in entries if not entry.absent for mac in entry.pxe_interface_mac}


def _described(machine: Obj) -> str:
    return f"`{machine['hostname']}` ({machine['system_id']}, {machine['status_name']})"
