"""Power settings, which MAAS keeps apart from the machine's object."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from saltinfra.core.errors import InfraError
from saltinfra.core.kind import Item
from saltinfra.core.plan import HIDDEN, Events, Failed, Obj, Path
from saltinfra.core.secrets import url_password, url_passwords
from saltinfra.maas.machines.bmcs import Bmcs, bmc_twice, power_type_of
from saltinfra.maas.machines.drivers import Driver, parts
from saltinfra.maas.machines.lookup import hold_on, in_batches
from saltinfra.maas.machines.roster import Roster
from saltinfra.maas.machines.spec import IS_SECRET, Machine, bmc_of

FIELD = "power_parameters_"  # of a setting in a request
PREFIX = "power_parameters:"  # of a setting among a change's fields
IPMI_DEFAULTS = {
    "power_driver": "LAN_2_0",
    "power_boot_type": "auto",
    "cipher_suite_id": "3",
    "privilege_level": "OPERATOR",
    "workaround_flags": ["opensesspriv"],
    "power_off_mode": "hard",
}


def keeps_bmc_account(spec: Machine) -> bool:
    """Otherwise commissioning puts an account of MAAS's own on the BMC, in place of the declared one."""
    return bool(spec.power.get("power_pass") or spec.power.get("power_user"))


class Power:
    def __init__(self, machines: Roster) -> None:
        self._machines = machines
        self.replaced: dict[Path, str] = {}  # the system id that an entry had, and deletes first
        self._bmcs: dict[str, Bmcs] = {}

    def read(self, machines: Iterable[Obj]) -> dict[str, Obj]:
        """By system_id."""
        ids = (machine["system_id"] for machine in machines)
        batches = in_batches(self._machines.service, "id", ids, op="power_parameters")
        return {id: settings for batch in batches for id, settings in batch.items()}

    def reread(self, item: Item[Machine]) -> None:
        if item.live and _is_declared(item):
            self._held.update(self.read([item.live]))

    def differences(self, item: Item[Machine]) -> tuple[Obj, Obj, Obj]:
        """Old and new, fit to show, and the values to write."""
        spec, held = item.spec, self._held_by(item)
        if _changes_driver(item):
            values = self._carried(item) | spec.power
        else:
            values = {key: value for key, value in spec.power.items() if parts(held.get(key)) != parts(value)}
            if values or [] in spec.power.values():  # a write fills in defaults for what MAAS does not hold
                values |= {key: value for key, value in spec.power.items() if key not in held}
        blank = [key for key, value in values.items() if not parts(value) and key not in held]
        if blank and power_type_of(item) not in ("", "manual"):
            # A template for several power types leaves the others' settings empty.
            foreign = set(blank) - self._driver(item).fields.keys()
            values = {key: value for key, value in values.items() if key not in foreign}
        resent = (value for key, value in held.items() if IS_SECRET.search(key) and isinstance(value, str))
        self._machines.service.secrets.update(url_passwords(held), resent if values else ())

        def shown(settings: Obj) -> Obj:
            hidden = {
                key: HIDDEN
                for key, value in settings.items()
                if value and (key in spec.power_secrets or IS_SECRET.search(key))
            }
            return {PREFIX + key: hidden.get(key, settings.get(key)) for key in values}

        # An empty list would not be sent at all.
        return shown(held), shown(values), {FIELD + key: value or "" for key, value in values.items()}

    def problems(self, item: Item[Machine], values: Obj) -> Iterator[str]:
        if item.spec.power and power_type_of(item) in ("", "manual"):
            yield "`power_parameters` needs a `power_type`, such as ipmi"
        elif bmcs := self._written(item, values):
            changed = {
                key.removeprefix(FIELD): value for key, value in values.items() if key.startswith(FIELD)
            }
            slips = list(self._driver(item).problems(changed, self._held_by(item) | changed))
            yield from slips or bmcs.problems(item)

    def reaches(self, item: Item[Machine], values: Obj) -> Iterator[str]:
        if bmcs := self._written(item, values):
            if carried := [f"`{key}`" for key in self._carried(item) if IS_SECRET.search(key)]:
                yield (
                    f"MAAS carries its {', '.join(carried)} over to the power type {power_type_of(item)};"
                    " declare another, or null to clear it"
                )
            if reached := bmcs.reached(item):
                yield reached

    def vacated_by(self, item: Item[Machine], values: Obj) -> list[Path]:
        bmcs = self._written(item, values)
        return bmcs.vacated_by(item) if bmcs else []

    def detour(self, item: Item[Machine], values: Obj) -> tuple[Obj, Obj] | None:
        """The two forms that take a machine out of a shared record and into its new one, if it needs them.

        In between it is `manual` and holds its settings itself, so that an interruption loses none.
        """
        bmcs = self._written(item, values)
        if not (bmcs and bmcs.must_detach(item)):
            return None
        settings = {FIELD + key: value for key, value in self._held_by(item).items()}
        parked = settings | {"power_type": "manual", FIELD + "skip_check": True}
        return parked, settings | values

    def shared_in_pillar(self) -> Events:
        """What `problems` will find, as far as it shows without a server."""
        first: dict[object, str] = {}
        for name, spec in (self._machines.entries or {}).items():
            bmc = None if spec.absent else bmc_of(spec.power_type, spec.power)
            if bmc and first.setdefault(bmc, name) != name:
                error = InfraError(bmc_twice(spec.power["power_address"], f"`{first[bmc]}`"))
                yield Failed(self._machines.path_of(name), error)

    def _written(self, item: Item[Machine], values: Obj) -> Bmcs | None:
        """Its driver's records, if these values write to one."""
        is_written = any(key.startswith("power_") for key in values) and not (
            item.live and hold_on(item.live)
        )
        name = power_type_of(item)
        if not is_written or name in ("", "manual"):
            return None
        return self._bmcs.setdefault(name, Bmcs(self._machines, self._driver(item), self.replaced))

    def _carried(self, item: Item[Machine]) -> Obj:
        """What MAAS takes along to another driver, unless the entry says otherwise."""
        held = self._held_by(item)
        if not (held and _changes_driver(item)) or power_type_of(item) == "manual":
            return {}
        keys = (key for key in self._driver(item).fields if key not in item.spec.power)
        return {key: held[key] for key in keys if parts(held.get(key))}

    def _driver(self, item: Item[Machine]) -> Driver:
        return Driver.named(self._machines.service, power_type_of(item))

    def _held_by(self, item: Item[Machine]) -> Obj:
        return self._held.get(item.live["system_id"], {}) if item.live and _is_declared(item) else {}

    @cached_property
    def _held(self) -> dict[str, Obj]:
        return self.read(item.live for item in self._machines.items if item.live and _is_declared(item))


def _changes_driver(item: Item[Machine]) -> bool:
    return not item.live or item.live["power_type"] != power_type_of(item)


def _is_declared(item: Item[Machine]) -> bool:
    return bool(item.spec.power) or (_changes_driver(item) and power_type_of(item) != "manual")


def exported_power(settings: Obj) -> Obj:
    """Without defaults and secrets. A URL with a password in it is a secret."""
    kept = {
        key: value
        for key, value in settings.items()
        if parts(value)
        and value != IPMI_DEFAULTS.get(key)
        and not (IS_SECRET.search(key) or url_password(value))
    }
    return kept | {key: [] for key, value in settings.items() if isinstance(value, list) and not parts(value)}
