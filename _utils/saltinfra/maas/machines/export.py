"""A machine as a pillar entry."""

from saltinfra.core.plan import Obj
from saltinfra.core.secrets import url_password
from saltinfra.maas.interfaces.export import export_interfaces
from saltinfra.maas.machines.power import exported_power
from saltinfra.maas.machines.scripts import exported_scripts
from saltinfra.maas.machines.status import INSTALLED, UNCOMMISSIONED, Status, revision_of
from saltinfra.maas.machines.tags import is_automatic
from saltinfra.maas.session import MaasSession
from saltinfra.maas.storage.export import export_storage


def exported_machine(maas: MaasSession, machine: Obj, record: Obj, power: Obj) -> Obj:
    """`record` has the exported fields of the machine's own record, and `power` its power settings."""
    keys = record | {
        "pxe_interface_mac": (machine["boot_interface"] or {}).get("mac_address"),
        "tags": sorted(name for name in machine["tag_names"] if not is_automatic(maas, name)),
        "power_parameters": exported_power(power),
    }
    for key in (key for key, value in power.items() if url_password(value)):
        maas.warn(f"the `{key}` of {machine['hostname']} is left out, because it has a password in it")
    if machine["domain"]["is_default"]:
        del keys["domain"]
    if machine["status"] in INSTALLED:
        os, series = machine["osystem"], machine["distro_series"]
        keys["status"], keys["hwe_kernel"] = "deployed", machine["hwe_kernel"]
        keys["distro_series"] = series if os == "ubuntu" else f"{os}/{series}"
        keys["revision"] = revision_of(machine)
        keys |= {key: machine[key] for key in ("enable_hw_sync", "ephemeral_deploy")}
    elif machine["status"] == Status.READY:
        keys["status"] = "ready"
    # MAAS lays out a new machine's storage only once it has passed its tests.
    is_untested = (
        machine["status"] in (Status.TESTING, Status.FAILED_TESTING) and not machine["distro_series"]
    )
    if machine["status"] not in UNCOMMISSIONED and not is_untested:
        keys["interfaces"] = export_interfaces(maas, machine)
        keys["disk_layout"] = export_storage(maas, machine)
    scripts = {} if machine["status"] in UNCOMMISSIONED else exported_scripts(maas, machine)
    return {key: value for key, value in keys.items() if value} | scripts
