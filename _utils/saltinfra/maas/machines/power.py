"""Power settings, which MAAS keeps apart from the machine's object."""

from collections.abc import Iterable, Iterator
from functools import partial

from saltinfra.core.errors import InfraError
from saltinfra.core.once import computed_once
from saltinfra.core.plan import Events, Failed, Obj, Path
from saltinfra.core.planning.collection import Collection
from saltinfra.core.planning.item import Item
from saltinfra.core.planning.kind import Read
from saltinfra.core.secrets import Secret, url_password, url_passwords
from saltinfra.maas.machines.bmcs import Bmcs, bmc_twice, power_type_of
from saltinfra.maas.machines.drivers import Driver, comparable
from saltinfra.maas.machines.lookup import in_batches
from saltinfra.maas.machines.scripts import scripts_form
from saltinfra.maas.machines.spec import IS_SECRET, Machine, bmc_of
from saltinfra.maas.machines.status import hold_on
from saltinfra.maas.session import MaasSession

IN_REQUEST = "power_parameters_"  # what precedes a setting's name in a request
IN_CHANGE = "power_parameters:"  # and what precedes it among the fields of a change
IPMI_DEFAULTS = {
    "power_driver": "LAN_2_0",
    "power_boot_type": "auto",
    "cipher_suite_id": "3",
    "privilege_level": "OPERATOR",
    "workaround_flags": ["opensesspriv"],
    "power_off_mode": "hard",
}


def commission_options(spec: Machine) -> Obj:
    """By default, commissioning puts an account of MAAS's own on the BMC, in place of the declared one."""
    has_account = spec.power.get("power_pass") or spec.power.get("power_user")
    return scripts_form(spec) | ({"skip_bmc_config": True} if has_account else {})


def is_setting(key: str) -> bool:
    """Whether this field of a change is one of the driver's settings."""
    return key.startswith(IN_CHANGE)


def power_form(item: Item[Machine], values: Obj) -> Obj:
    """`values`, with the settings named as a request names them. MAAS reads those only beside their type."""
    form = {key: value for key, value in values.items() if not is_setting(key)}
    form |= {IN_REQUEST + key: value for key, value in _settings_in(values).items()}
    if any(key.startswith(IN_REQUEST) for key in form):
        form["power_type"] = power_type_of(item)
    return form


class Power:
    """In a change to a machine, each setting is a field of its own: `power_parameters:power_address`."""

    def __init__(self, maas: MaasSession, machines: Collection[Machine]) -> None:
        self._maas, self._machines = maas, machines
        self._bmcs: dict[str, Bmcs] = {}  # by power type

    def read(self, machines: Iterable[Obj]) -> dict[str, Obj]:
        """The machines' settings, by system id."""
        ids = (machine["system_id"] for machine in machines)
        batches = in_batches(
            self._maas, "id", ids, partial(self._maas.client.get, "machines/", op="power_parameters")
        )
        return {id: settings for batch in batches for id, settings in batch.items()}

    def reads_for(self, items: list[Item[Machine]]) -> list[Read]:
        return [lambda: self._held] if any(map(_is_declared, items)) else []

    def reread(self, item: Item[Machine]) -> None:
        if item.live and _is_declared(item):
            self._held.update(self.read([item.live]))

    def observe(self, machine: Obj) -> Obj:
        """The machine's settings, as fields. They are read only for an entry that declares some."""
        item = self._machines.entry_for(machine) if self._machines.entries else None
        return _as_fields(item.spec, self._held_by(item)) if item and not item.spec.absent else {}

    def to_write(self, item: Item[Machine]) -> Obj:
        """The settings that have to be sent, as fields."""
        spec, held = item.spec, self._held_by(item)
        if _changes_driver(item):
            values = self._carried(item) | spec.power
        else:
            values = {
                key: value
                for key, value in spec.power.items()
                if comparable(held.get(key)) != comparable(value)
            }
            if values or [] in spec.power.values():  # a write fills in defaults for what MAAS does not hold
                values |= {key: value for key, value in spec.power.items() if key not in held}
        blank = [key for key, value in values.items() if not comparable(value) and key not in held]
        if blank and power_type_of(item) not in ("", "manual"):
            # A template for several power types leaves the others' settings empty.
            foreign = set(blank) - self._driver(item).fields.keys()
            values = {key: value for key, value in values.items() if key not in foreign}
        resent = (value for key, value in held.items() if IS_SECRET.search(key) and isinstance(value, str))
        self._maas.secrets.update(url_passwords(held), resent if values else ())
        return _as_fields(spec, values)

    def problems(self, item: Item[Machine], values: Obj) -> Iterator[str]:
        if item.spec.power and power_type_of(item) in ("", "manual"):
            yield "`power_parameters` needs a `power_type`, such as ipmi"
        elif bmcs := self._bmcs_written(item, values):
            changed = _settings_in(values)
            mistakes = list(self._driver(item).problems(changed, self._held_by(item) | changed))
            yield from mistakes or bmcs.problems(item)

    def warnings(self, item: Item[Machine], values: Obj) -> Iterator[str]:
        if bmcs := self._bmcs_written(item, values):
            if carried := [f"`{key}`" for key in self._carried(item) if IS_SECRET.search(key)]:
                yield (
                    f"MAAS carries its {', '.join(carried)} over to the power type {power_type_of(item)};"
                    " declare another, or null to clear it"
                )
            if reached := bmcs.reached(item):
                yield reached

    def vacated_by(self, item: Item[Machine], values: Obj) -> list[Path]:
        bmcs = self._bmcs_written(item, values)
        return bmcs.vacated_by(item) if bmcs else []

    def detour(self, item: Item[Machine], values: Obj) -> tuple[Obj, Obj] | None:
        """Two requests that take a machine out of a shared power record, if one would move others too.

        In between it is `manual` and holds its settings itself, so that an interruption loses none.
        """
        bmcs = self._bmcs_written(item, values)
        if not (bmcs and bmcs.must_detach(item)):
            return None
        held = self._held_by(item)
        as_manual = {IN_REQUEST + key: value for key, value in (held | {"skip_check": True}).items()}
        resent = {IN_REQUEST + key: value for key, value in held.items()}
        return as_manual | {"power_type": "manual"}, resent | values

    def shared_in_pillar(self) -> Events:
        """For `validate`: the entries that declare the same BMC as an earlier entry."""
        first: dict[object, str] = {}
        for name, spec in (self._machines.entries or {}).items():
            bmc = None if spec.absent else bmc_of(spec.power_type, spec.power)
            if bmc and first.setdefault(bmc, name) != name:
                error = InfraError(bmc_twice(spec.power["power_address"], f"`{first[bmc]}`"))
                yield Failed(self._machines.path_of(name), error)

    def _bmcs_written(self, item: Item[Machine], values: Obj) -> Bmcs | None:
        """The power records of the machine's driver, or None if these values write to none of them."""
        name, is_held = power_type_of(item), item.live and hold_on(item.live)
        if is_held or name in ("", "manual") or not any(key.startswith("power_") for key in values):
            return None
        return self._bmcs.setdefault(name, Bmcs(self._maas, self._machines, self._driver(item)))

    def _carried(self, item: Item[Machine]) -> Obj:
        """The settings that MAAS takes along to another driver, because the entry does not declare them."""
        held = self._held_by(item)
        if not (held and _changes_driver(item)) or power_type_of(item) == "manual":
            return {}
        keys = (key for key in self._driver(item).fields if key not in item.spec.power)
        return {key: held[key] for key in keys if comparable(held.get(key))}

    def _driver(self, item: Item[Machine]) -> Driver:
        return Driver.named(self._maas, power_type_of(item))

    def _held_by(self, item: Item[Machine]) -> Obj:
        return self._held.get(item.live["system_id"], {}) if item.live and _is_declared(item) else {}

    @computed_once
    def _held(self) -> dict[str, Obj]:
        return self.read(item.live for item in self._machines.items if item.live and _is_declared(item))


def _as_fields(spec: Machine, settings: Obj) -> Obj:
    def sealed(key: str, value: object) -> object:
        return Secret(value) if value and (key in spec.power_secrets or IS_SECRET.search(key)) else value

    return {IN_CHANGE + key: sealed(key, value) for key, value in settings.items()}


def _settings_in(values: Obj) -> Obj:
    """By MAAS's names. An empty list becomes empty text, or it would not be sent at all."""
    return {key.removeprefix(IN_CHANGE): value or "" for key, value in values.items() if is_setting(key)}


def _changes_driver(item: Item[Machine]) -> bool:
    return not item.live or item.live["power_type"] != power_type_of(item)


def _is_declared(item: Item[Machine]) -> bool:
    """Whether the entry makes it necessary to read the machine's settings."""
    return bool(item.spec.power) or (_changes_driver(item) and power_type_of(item) != "manual")


def exported_power(settings: Obj) -> Obj:
    """The settings, without defaults and secrets. A URL with a password in it is a secret."""
    kept = {
        key: value
        for key, value in settings.items()
        if comparable(value)
        and value != IPMI_DEFAULTS.get(key)
        and not (IS_SECRET.search(key) or url_password(value))
    }
    return kept | {
        key: [] for key, value in settings.items() if isinstance(value, list) and not comparable(value)
    }
