"""The schema of a machine's entry in the pillar."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Annotated, Any, Literal

import yaml
from pydantic import AfterValidator, BeforeValidator

from saltinfra.core.plan import Obj, Path
from saltinfra.core.reading import canonical
from saltinfra.core.spec import KEY, LOCAL, SECRET, WRITE_ONLY, Entry
from saltinfra.core.values import Mac, WordSet, mac
from saltinfra.maas.interfaces.spec import Interface, from_old_schema
from saltinfra.maas.machines.status import HOLD_TAG, REINSTALLING_TAG
from saltinfra.maas.minions.spec import SaltMinion
from saltinfra.maas.storage.spec import DiskLayout
from saltinfra.maas.tree import Attempts

CLOUD_CONFIG = "#cloud-config"  # the first line of user data that cloud-init reads as YAML
YAML_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
LONGEST_REVISION = 255
IS_SECRET = re.compile("pas|pw|secret|token$|key$|k_g")
OLD_POWER_NAMES = {"power_password": "power_pass", "power_nova_id": "nova_id"} | {
    f"power_os_{name}": f"os_{name}" for name in ("tenantname", "username", "password", "authurl")
}

POWER_SPELLINGS: dict[str, Callable[[Any], object]] = {  # MAAS accepts only these spellings
    "power_driver": lambda value: canonical(value).upper(),
    "privilege_level": lambda value: canonical(value).upper(),
    "power_boot_type": canonical,
    "power_off_mode": canonical,
    "mac_address": mac,
    "workaround_flags": lambda value: re.findall(r"\w+", str(value).lower()),
}


def _power_value(value: Any) -> str | list[str]:
    if isinstance(value, list):
        return [str(item) for item in value]
    if isinstance(value, dict | bool):
        raise ValueError("should be text or a list; quote it if it is yes, no, on or off")
    return str(value).strip()


def _architecture(value: str) -> str:
    name = value.strip().lower()
    return name if "/" in name else f"{name}/generic"


def _series(value: str) -> str:
    name = value.strip()
    return name if name.startswith("custom/") else name.lower()


def _text_or_mapping(value: Any) -> str | None:
    if isinstance(value, dict):
        return f"{CLOUD_CONFIG}\n{yaml.safe_dump(value, sort_keys=False)}" if value else ""
    if isinstance(value, bool | float | list):
        raise ValueError("should be text, or a mapping of cloud-config")
    return value if value is None else str(value)


def doubt_about(user_data: object) -> str | None:
    """Why cloud-init may ignore the user data, or None. It can hold secrets, so none of it is quoted."""
    if not isinstance(user_data, str) or user_data.partition("\n")[0].strip() != CLOUD_CONFIG:
        return None
    try:
        document = yaml.compose(user_data, YAML_LOADER)
    except (yaml.YAMLError, UnicodeError) as error:
        mark = getattr(error, "problem_mark", None)
        fault = f"is not valid YAML at line {mark.line + 1}" if mark else "is not valid YAML"
    else:
        if document is None or isinstance(document, yaml.MappingNode):
            return None
        fault = "is not a YAML mapping"
    return (
        f"starts with `{CLOUD_CONFIG}` but {fault}, so cloud-init will ignore it;"
        " a template starts with `## template: jinja`"
    )


def _revision(value: str) -> str:
    if not (value.strip() and value.strip().isprintable() and len(value) <= LONGEST_REVISION):
        raise ValueError(f"should be one line of 1 to {LONGEST_REVISION} characters")
    return value.strip()


Revision = Annotated[str, AfterValidator(_revision)]
Series = Annotated[str, AfterValidator(_series)]
UserData = Annotated[str | None, BeforeValidator(_text_or_mapping)]
Lowered = Annotated[str, AfterValidator(lambda text: text.strip().lower())]
# The parts of a run that a pipeline may ask for one at a time.
Stage = Literal["enlist", "interfaces", "storage", "deploy"]


class Machine(Entry):
    """The key is the hostname. With a dot, it names the domain too."""

    template: Annotated[str | None, LOCAL] = None
    """One of `machine_templates`, which this entry is merged over. Not for calls on a single machine."""
    status: Annotated[Literal["ready", "deployed"] | None, LOCAL] = None
    """Without it, a machine is commissioned when it is enlisted, and never deployed or released."""
    force: Annotated[bool, LOCAL] = False
    """Beside `absent: true` or `status: ready`: delete or release a machine that is in use."""
    attempts: Annotated[Attempts | None, LOCAL] = None
    """Tries for a commissioning or deployment that fails in this run. Default: `timeout:attempts`, or 1."""
    pxe_interface_mac: Annotated[WordSet[Mac], KEY, LOCAL] = []
    """One or several. Needed to enlist a machine other than by IPMI, and finds one that enlisted itself."""
    architecture: Annotated[str, AfterValidator(_architecture)] = "amd64/generic"
    """`amd64` means `amd64/generic`."""
    min_hwe_kernel: str = ""
    """The oldest kernel that it may run, such as `hwe-22.04`."""
    description: Annotated[str, AfterValidator(lambda text: text.strip())] = ""
    zone: str = "default"
    pool: str = "default"
    """Its resource pool."""
    domain: str | None = None
    """Its DNS domain. `null` is the region's default domain."""
    tags: Annotated[WordSet[str], LOCAL] = []
    """All of its tags, apart from those that MAAS applies by itself."""
    power_type: Lowered | None = None
    """Such as ipmi, redfish or virsh; `manual` for a new machine. It may stand in `power_parameters`."""
    power_parameters: Annotated[
        dict[str, Annotated[str | list[str], BeforeValidator(_power_value)]], LOCAL
    ] = {}
    """The driver's settings, by MAAS's names. Passwords, keys and tokens among them are never shown."""
    power_secrets: Annotated[dict[str, str], SECRET, LOCAL] = {}
    """More of the driver's settings, never shown whatever their names."""
    distro_series: Annotated[Series | None, LOCAL] = None
    """Such as `noble` or `custom/NAME`. By default, the region's."""
    hwe_kernel: Annotated[Lowered | None, LOCAL] = None
    """The kernel to deploy, such as `hwe-24.04`. By default, that of the series.
    MAAS ignores a name of another form, which then shows as drift after the deployment."""
    user_data: Annotated[UserData, SECRET, WRITE_ONLY, LOCAL] = None
    """For cloud-init: plain text, or a mapping, which is sent as cloud-config."""
    salt_minion: Annotated[SaltMinion | None, LOCAL] = None
    """Makes it a Salt minion at its next deployment. `null` takes back a template's."""
    revision: Annotated[Revision | None, LOCAL] = None
    """Any text, recorded at deployment. `infra.reinstall` takes the deployed machines that have another.
    Recording it costs two more requests, because the machine is allocated first."""
    enable_hw_sync: Annotated[bool, LOCAL] = False
    """Deploy it with an agent that keeps MAAS's record of its hardware up to date."""
    ephemeral_deploy: Annotated[bool, LOCAL] = False
    """Run the system from memory, and install nothing on the disks. Nothing need be mounted at `/`."""
    commissioning_scripts: Annotated[WordSet[str], LOCAL] = []
    """Names or tags of the scripts to run beside MAAS's own. By default, all that are not tagged `noauto`."""
    testing_scripts: Annotated[WordSet[str], LOCAL] = []
    """Names or tags of the hardware tests after commissioning; `[]` for none. By default, MAAS's choice."""
    erase: Annotated[bool, LOCAL] = False
    """Overwrite the disks when the machine is released."""
    secure_erase: Annotated[bool, LOCAL] = False
    """Erase with the disks' own secure erase."""
    quick_erase: Annotated[bool, LOCAL] = False
    """Erase only the start and end of each disk. Beside `secure_erase`, only where that is not supported."""
    interfaces: dict[str, Interface] = {}
    disk_layout: Annotated[DiskLayout | None, LOCAL] = None

    @classmethod
    def prepare(cls, raw: Obj, warn: Callable[[str, str], None]) -> Obj:
        entry = from_old_schema(raw)
        if doubt := doubt_about(entry.get("user_data")):
            warn("user_data", doubt)
        if canonical(entry.get("testing_scripts", "")) == "none":  # as MAAS's own command line has it
            entry = entry | {"testing_scripts": []}
        if not isinstance(entry.get("power_parameters"), dict):
            return entry
        power = {
            OLD_POWER_NAMES.get(canonical(key), canonical(key)): "" if value is None else value
            for key, value in entry["power_parameters"].items()
        }
        if inner := power.pop("power_type", None):
            if canonical(entry.get("power_type") or inner) != canonical(inner):
                raise ValueError("`power_type` is given twice, with different values; keep one")
            entry["power_type"] = inner
        for key in (key for key in POWER_SPELLINGS if power.get(key)):
            try:
                power[key] = POWER_SPELLINGS[key](power[key])
            except ValueError as error:
                raise ValueError(f"`power_parameters:{key}` {error}") from None
        secrets = {key: power.pop(key) for key in list(power) if IS_SECRET.search(key)}
        more = entry.get("power_secrets") or {}
        return entry | {
            "power_parameters": power,
            "power_secrets": secrets | more if isinstance(more, dict) else more,
        }

    def problems(self) -> Iterator[tuple[Path, str]]:
        if HOLD_TAG in self.tags:
            yield ("tags",), f"put `{HOLD_TAG}` on in MAAS: a held machine gets no write, not even to lift it"
        if REINSTALLING_TAG in self.tags:
            yield ("tags",), f"`{REINSTALLING_TAG}` is put on and taken off by `infra.reinstall` alone"
        if self.salt_minion:
            yield from self.salt_minion.conflicts(self.distro_series or "", self.user_data or "")

    def for_member(self, machine: Obj) -> "Machine":
        """A group's entry, for one of its members. With the id, it can never enlist another machine."""
        return self.model_copy(update={"id": machine["system_id"]})

    @property
    def power(self) -> Obj:
        return {**self.power_parameters, **self.power_secrets}

    @property
    def needs_root(self) -> bool:
        """Whether it is to be deployed with a system that MAAS installs only where / is mounted."""
        system = (self.distro_series or "").rpartition("/")[0]
        installs = self.status == "deployed" and not self.ephemeral_deploy
        return installs and system in ("", "ubuntu", "centos", "rhel")

    @property
    def erasure(self) -> Obj:
        """The options of a release."""
        options = {key: True for key in ("erase", "secure_erase", "quick_erase") if getattr(self, key)}
        return options and options | {"erase": True}


def hostname_in(key: str) -> str:
    return key.partition(".")[0]


def bmc_of(power_type: str | None, settings: Obj) -> tuple[object, ...] | None:
    """What identifies the BMC of one machine alone, for the power types where no server is needed to tell."""
    address, slot = settings.get("power_address"), settings.get("power_id") or settings.get("node_id")
    is_plain = address and (power_type == "ipmi" or (slot and power_type in ("virsh", "redfish")))
    return (power_type, str(address), str(slot)) if is_plain else None


def machines_twice(machines: Mapping[str, Machine]) -> Iterator[tuple[Path, str]]:
    """A problem for each hostname, MAC or address that two machines declare."""
    first: dict[str, str] = {}
    for key, machine in machines.items():
        for value in (hostname_in(key), *(() if machine.absent else unique_values(machine))):
            if first.setdefault(value, key) != key:
                yield ("machines", key), f"{value} is declared twice, here and for `{first[value]}`; keep one"


def unique_values(machine: Machine) -> Iterable[str]:
    """The MACs and addresses that no other machine can have."""
    interfaces = [interface for interface in machine.interfaces.values() if not interface.absent]
    macs = (interface.mac for interface in interfaces if interface.type in (None, "physical"))
    addresses = (link.ip for interface in interfaces for link in interface.declared_links or ())
    return dict.fromkeys(filter(None, [*machine.pxe_interface_mac, *macs, *addresses]))
