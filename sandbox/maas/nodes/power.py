"""Power types and their parameters."""

import json
from dataclasses import dataclass, field

from sandbox.maas.forms import REQUIRED, Errors, not_a_choice
from sandbox.maas.nodes.fields import one_of
from sandbox.maas.store import Json

PREFIX = "power_parameters_"


@dataclass(frozen=True)
class Setting:
    label: str
    default: str | list[str] = ""
    required: bool = False
    choices: tuple[str, ...] = ()


DRIVERS = {
    "manual": {},
    "ipmi": {
        "power_driver": Setting("Power driver", "LAN_2_0", True, ("LAN", "LAN_2_0")),
        "power_boot_type": Setting("Power boot type", "auto", choices=("auto", "legacy", "efi")),
        "power_address": Setting("IP address", required=True),
        "power_user": Setting("Power user"),
        "power_pass": Setting("Power password"),
        "k_g": Setting("K_g BMC key"),
        "cipher_suite_id": Setting("Cipher Suite ID", "3", choices=("17", "3", "", "8", "12")),
        "privilege_level": Setting("Privilege Level", "OPERATOR", choices=("USER", "OPERATOR", "ADMIN")),
        "workaround_flags": Setting("Workaround Flags", ["opensesspriv"]),
        "mac_address": Setting("Power MAC"),
        "power_off_mode": Setting("Power off mode", "hard", choices=("soft", "hard")),
    },
    "redfish": {
        "power_address": Setting("Redfish address", required=True),
        "power_user": Setting("Redfish user", required=True),
        "power_pass": Setting("Redfish password", required=True),
        "node_id": Setting("Node ID"),
    },
    "virsh": {
        "power_address": Setting("Address", required=True),
        "power_pass": Setting("Password (optional)"),
        "power_id": Setting("Virsh VM ID", required=True),
    },
}


@dataclass(frozen=True)
class Power:
    type: str = ""
    parameters: Json = field(default_factory=dict)

    @classmethod
    def with_defaults(cls, type: str, parameters: Json) -> "Power":
        defaults = {name: setting.default for name, setting in DRIVERS.get(type, {}).items()}
        return cls(type, defaults | parameters)

    @property
    def is_remote(self) -> bool:
        return self.type not in ("", "manual")

    @property
    def bmc(self) -> str | None:
        """What two IPMI machines cannot share. Secrets are kept apart, so they make no difference."""
        if self.type != "ipmi":
            return None
        ignored = ("power_pass", "k_g", "mac_address")
        return repr(sorted((name, value) for name, value in self.parameters.items() if name not in ignored))


def read_power(errors: Errors, current: Power) -> Power:
    """The settings after this form: parameters merge, unless the type changes."""
    form = errors.form
    kind = form.get("power_type") or current.type
    if kind and kind not in DRIVERS:
        errors.add("power_type", not_a_choice(kind))
        return current
    settings = DRIVERS.get(kind, {})
    sent = _sent_parameters(errors, settings)
    if not kind or (kind == current.type and not sent):
        return current
    power = Power.with_defaults(kind, (current.parameters if kind == current.type else {}) | sent)
    if form.flag(PREFIX + "skip_check"):
        return power
    if unknown := sorted(sent.keys() - settings.keys()):
        errors.add("power_parameters", f"Unknown parameter(s): {', '.join(unknown)}.")
    elif settings and not sent:
        errors.add("power_parameters", REQUIRED)
    else:
        for name, setting in settings.items():
            value = power.parameters[name]
            if setting.required and not value:
                errors.add("power_parameters", f"{setting.label}: {REQUIRED}")
            elif setting.choices and value and value not in setting.choices:
                errors.add("power_parameters", f"{setting.label}: {one_of(name, value, setting.choices)}")
    return power


def _sent_parameters(errors: Errors, settings: dict[str, Setting]) -> Json:
    try:
        sent = dict(json.loads(errors.form.get("power_parameters") or "{}"))
    except (ValueError, TypeError):
        errors.add("power_parameters", "Failed to parse JSON power_parameters")
        sent = {}
    for key, values in errors.form.lists.items():
        name = key.removeprefix(PREFIX)
        if key.startswith(PREFIX) and name != "skip_check":
            is_list = name in settings and isinstance(settings[name].default, list)
            sent[name] = values if is_list else values[-1].strip()
    return sent
