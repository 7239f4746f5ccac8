"""Each machine's facts, for `maasng.inventory`, the ext_pillar `maas_machine` and the roster."""

import logging
import re

from saltinfra.core.errors import InfraError
from saltinfra.core.messages import printable
from saltinfra.core.plan import Obj
from saltinfra.core.sources import GROUP_TAG_PREFIX
from saltinfra.maas.machines.lookup import machines_by
from saltinfra.maas.machines.status import Status
from saltinfra.maas.session import MaasSession

log = logging.getLogger(__name__)


def inventory(maas: MaasSession) -> dict[str, Obj]:
    """The facts of all machines by hostname, for two requests."""
    machines = maas.client.machines()
    return _by_hostname(machines, _power_settings(maas) if machines else {})


def facts_of_one(maas: MaasSession, name: str) -> dict[str, Obj]:
    """As `inventory`, but MAAS lists only the machine with the hostname in `name`, if it has one."""
    machines = machines_by(maas, "hostname", [name.partition(".")[0]])
    return _by_hostname(machines, _power_settings(maas, id=machines[0]["system_id"]) if machines else {})


def facts_called(machines: dict[str, Obj], name: str) -> Obj | None:
    """The facts of the machine with this hostname or FQDN. In MAAS, `NODE2` and `node2` are two machines."""
    hostname, dot, domain = name.partition(".")
    facts = machines.get(hostname)
    if facts and (not dot or domain.lower() == facts["fqdn"].partition(".")[2].lower()):
        return facts
    return None


def deployed_hosts(maas: MaasSession) -> dict[str, str]:
    """Where each Deployed machine is reached: at its address, or by its FQDN if MAAS knows none."""
    machines = _by_hostname(maas.client.machines(status="deployed"), {})
    return {
        hostname: facts["address"] or facts["fqdn"]
        for hostname, facts in machines.items()
        if facts["status"] == Status.DEPLOYED.label
    }


def _power_settings(maas: MaasSession, **query: str) -> dict[str, Obj]:
    """By system id. They hold passwords, and only an admin may read them."""
    try:
        settings: dict[str, Obj] = maas.client.get("machines/", op="power_parameters", **query)
    except InfraError as error:
        if error.status != 403:
            raise
        log.warning("The MAAS key is not an admin's, so no machine has a `bmc_address`")
        return {}
    return settings


def _by_hostname(machines: list[Obj], power: dict[str, Obj]) -> dict[str, Obj]:
    ordered = sorted(machines, key=lambda machine: machine["hostname"])
    return {
        machine["hostname"]: _facts(machine, power.get(machine["system_id"]) or {}) for machine in ordered
    }


def _facts(machine: Obj, power: Obj) -> Obj:
    tags = sorted(machine["tag_names"])
    groups = [tag.removeprefix(GROUP_TAG_PREFIX) for tag in tags if tag.startswith(GROUP_TAG_PREFIX)]
    serial = machine["hardware_info"]["system_serial"]
    return {
        "hostname": machine["hostname"],
        "fqdn": machine["fqdn"],
        "system_id": machine["system_id"],
        "status": machine["status_name"],
        "zone": machine["zone"]["name"],
        "pool": machine["pool"] and machine["pool"]["name"],
        "tags": tags,
        "group": groups[0] or None if len(groups) == 1 else None,  # with two such tags it is in neither
        "serial": None if serial in (None, "", "Unknown") else printable(serial),
        "address": _address(machine),
        "ip_addresses": list(machine["ip_addresses"]),
        "bmc_address": _without_credentials(str(power.get("power_address") or "")),
    }


def _address(machine: Obj) -> str | None:
    """An address of the boot interface, or of the bond or bridge on it, or else any. IPv4 goes first."""
    boot = machine["boot_interface"]
    names = {boot["name"]} if boot else set()
    for type in ("bond", "bridge"):  # a bridge can be on a bond
        above = [nic for nic in machine["interface_set"] if nic["type"] == type and names & {*nic["parents"]}]
        names.update(nic["name"] for nic in above)
    links = (link for nic in machine["interface_set"] if nic["name"] in names for link in nic["links"])
    addresses = [link["ip_address"] for link in links if link.get("ip_address")] or machine["ip_addresses"]
    return min(addresses, key=lambda address: ":" in address, default=None)


def _without_credentials(address: str) -> str | None:
    """A BMC's address can be a URL, with a password before its `@` or in its query."""
    scheme = found[0] if (found := re.match(r"[\w+.-]+://", address)) else ""
    user, _, rest = address.removeprefix(scheme).rpartition("@")
    if "?" in user:  # the `@` may be in the query, and then what follows it may be part of a password
        return None
    return printable(scheme + rest.partition("?")[0]) or None
