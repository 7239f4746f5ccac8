"""Power types and their parameters."""

import json
from dataclasses import dataclass, field

from sandbox.maas.forms import REQUIRED, Errors, not_a_choice
from sandbox.maas.nodes.fields import one_of
from sandbox.maas.store import Json

PREFIX = "power_parameters_"
SECRETS = ("power_pass", "k_g")
OF_ONE_MACHINE = ("mac_address", "node_id", "power_id")  # the others belong to the BMC's record
CHASSIS = ("redfish", "virsh")  # machines with equal records share one
WORKAROUNDS = (
    "opensesspriv",
    "authcap",
    "idzero",
    "unexpectedauth",
    "forcepermsg",
    "endianseq",
    "intel20",
    "supermicro20",
    "sun20",
    "nochecksumcheck",
    "integritycheckvalue",
    "ipmiping",
    "",
)


@dataclass(frozen=True)
class Setting:
    label: str
    default: str | list[str] = ""
    required: bool = False
    choices: tuple[str, ...] = ()

    def json(self, name: str) -> Json:
        kind = "multiple_choice" if isinstance(self.default, list) else "choice" if self.choices else "string"
        return {
            "name": name,
            "label": self.label,
            "required": self.required,
            "field_type": "password" if name in SECRETS else kind,
            "choices": [[choice, choice] for choice in self.choices],
            "default": self.default,
            "scope": "node" if name in OF_ONE_MACHINE else "bmc",
            "secret": name in SECRETS,
        }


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
        "workaround_flags": Setting("Workaround Flags", ["opensesspriv"], choices=WORKAROUNDS),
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
    def shared(self) -> Json:
        return {name: value for name, value in self.parameters.items() if name not in OF_ONE_MACHINE}

    @property
    def bmc(self) -> str | None:
        """What no two records have in common. Secrets are kept apart, so they make no difference."""
        if not self.is_remote:
            return None
        return repr([self.type, *sorted(item for item in self.shared.items() if item[0] not in SECRETS)])

    def with_record_of(self, other: "Power") -> "Power":
        return Power(self.type, self.parameters | other.shared)


def describe_drivers() -> list[Json]:
    return [
        {
            "driver_type": "power",
            "name": name,
            "chassis": name in CHASSIS,
            "fields": [setting.json(key) for key, setting in settings.items()],
        }
        for name, settings in DRIVERS.items()
    ]


def read_power(errors: Errors, current: Power) -> Power:
    """The settings after this form: parameters merge, and another type takes over those that it has too."""
    form = errors.form
    kind = form.get("power_type") or current.type
    if kind and kind not in DRIVERS:
        errors.add("power_type", not_a_choice(kind))
        return current
    settings = DRIVERS.get(kind, {})
    sent = _sent_parameters(errors, settings)
    if not kind or (kind == current.type and not sent):
        return current
    kept = {name: value for name, value in current.parameters.items() if name in settings}
    power = Power.with_defaults(kind, kept | sent)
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
            for part in value if isinstance(value, list) else [value]:
                if setting.choices and part and part not in setting.choices:
                    errors.add("power_parameters", f"{setting.label}: {one_of(name, part, setting.choices)}")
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
