"""Power settings, which MAAS keeps apart from the machine's object."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from saltinfra.core.kind import Item
from saltinfra.core.plan import HIDDEN, Obj, Path
from saltinfra.core.secrets import url_password
from saltinfra.maas.machines.lookup import in_batches
from saltinfra.maas.machines.roster import Roster
from saltinfra.maas.machines.spec import IS_SECRET, Machine

PREFIX = "power_parameters:"  # of a setting among a change's fields
IPMI_DEFAULTS = {
    "power_driver": "LAN_2_0",
    "power_boot_type": "auto",
    "cipher_suite_id": "3",
    "privilege_level": "OPERATOR",
    "workaround_flags": ["opensesspriv"],
    "power_off_mode": "hard",
}


def power_type_of(item: Item[Machine]) -> str:
    """Once this run is done."""
    if item.live and not item.spec.has("power_type"):
        return str(item.live["power_type"])
    return item.spec.power_type or "manual"


def keeps_bmc_account(spec: Machine) -> bool:
    """Otherwise commissioning puts an account of MAAS's own on the BMC, in place of the declared one."""
    return bool(spec.power.get("power_pass") or spec.power.get("power_user"))


class Power:
    def __init__(self, machines: Roster) -> None:
        self._machines = machines
        self.replaced: dict[Path, str] = {}  # the system id that an entry had, and deletes first

    def read(self, machines: Iterable[Obj]) -> dict[str, Obj]:
        """By system_id."""
        ids = (machine["system_id"] for machine in machines)
        batches = in_batches(self._machines.service, "id", ids, op="power_parameters")
        return {id: settings for batch in batches for id, settings in batch.items()}

    def reread(self, item: Item[Machine]) -> None:
        if item.live and item.spec.power:
            self._held.update(self.read([item.live]))

    def differences(self, item: Item[Machine]) -> tuple[Obj, Obj, Obj]:
        """Old and new, fit to show, and the values to write. Another driver keeps none of the old ones."""
        spec, stays = item.spec, item.live and item.live["power_type"] == power_type_of(item)
        held = self._held.get(item.obj["system_id"], {}) if spec.power and stays else {}
        values = {key: value for key, value in spec.power.items() if not _same(held.get(key), value)}
        self._machines.service.secrets.update(filter(None, map(url_password, values.values())))

        def shown(settings: Obj) -> Obj:
            hidden = {
                key: HIDDEN
                for key, value in settings.items()
                if value and (key in spec.power_secrets or url_password(value))
            }
            return {PREFIX + key: hidden.get(key, settings.get(key)) for key in values}

        return shown(held), shown(values), {f"power_parameters_{key}": value for key, value in values.items()}

    def problems(self, item: Item[Machine], values: Obj) -> Iterator[str]:
        if item.spec.power and power_type_of(item) in ("", "manual"):
            yield "`power_parameters` needs a `power_type`, such as ipmi"
        if not self._takes_bmc(item, values):
            return
        address = item.spec.power["power_address"]
        own_id = item.live["system_id"] if item.live else self.replaced.get(item.path)
        rivals = [
            f"`{self._items[id].name}`" if id in self._items else f"the machine {id}"
            for id in self._holders.get(address, ())
            if id != own_id and not self._leaves(id, address)
        ]
        if not rivals and self._first_claims[address] is not item:
            rivals = [f"`{self._first_claims[address].name}`"]
        if rivals:
            yield f"the BMC at {address} is that of {rivals[0]}; two machines cannot share one"

    def vacated_by(self, item: Item[Machine], values: Obj) -> list[Path]:
        """For enlisting, which MAAS refuses while another machine has the BMC."""
        if item.live or not self._takes_bmc(item, values):
            return []
        holders = self._holders.get(item.spec.power["power_address"], ())
        return [self._items[id].path for id in holders if self._items.get(id, item) is not item]

    def _takes_bmc(self, item: Item[Machine], values: Obj) -> bool:
        address = values.get("power_parameters_power_address")
        return power_type_of(item) == "ipmi" and isinstance(address, str) and bool(address)

    def _leaves(self, id: str, address: str) -> bool:
        spec = self._items[id].spec if id in self._items else None
        return bool(spec and (spec.absent or spec.power.get("power_address", address) != address))

    @cached_property
    def _held(self) -> dict[str, Obj]:
        return self.read(item.live for item in self._machines.items if item.live and item.spec.power)

    @cached_property
    def _items(self) -> dict[str, Item[Machine]]:
        return {item.live["system_id"]: item for item in self._machines.items if item.live}

    @cached_property
    def _holders(self) -> dict[str, list[str]]:
        """System ids by IPMI address. One light request, made only when a machine is given a BMC."""
        holders = defaultdict(list)
        for id, settings in self._machines.client.get("machines/", op="power_parameters").items():
            if "power_driver" in settings:
                holders[settings.get("power_address")].append(id)
        return holders

    @cached_property
    def _first_claims(self) -> dict[str, Item[Machine]]:
        items = (
            i for i in reversed(self._machines.items) if not i.spec.absent and power_type_of(i) == "ipmi"
        )
        return {str(item.spec.power.get("power_address")): item for item in items}


def _same(held: object, wanted: str | list[str]) -> bool:
    def parts(value: object) -> list[str]:
        return sorted(str(part).strip() for part in (value if isinstance(value, list) else [value]) if part)

    return parts(held) == parts(wanted)


def exported_power(settings: Obj) -> Obj:
    return {
        key: value
        for key, value in settings.items()
        if value and value != IPMI_DEFAULTS.get(key) and not (IS_SECRET.search(key) or url_password(value))
    }
