"""Deployed machines, as a source of hosts for the other services."""

from saltinfra.core.errors import InfraError
from saltinfra.core.messages import did_you_mean, some
from saltinfra.core.plan import Obj
from saltinfra.core.sources import Host, MachineSource, ReturningHost, is_subnet_name, reinstall_of
from saltinfra.maas.machines.status import is_reinstalling
from saltinfra.maas.session import MaasSession


def deployed_machines(maas: MaasSession, source: MachineSource) -> dict[str, Obj]:
    """By hostname. MAAS refuses an unknown tag, pool or zone, so a slip never reads as "no machines"."""
    filters = {"tags": source.tags or None, "pool": source.pool, "zone": source.zone}
    machines = maas.read(
        "machines/", status="deployed", **{k: v for k, v in filters.items() if v is not None}
    )
    return {machine["hostname"]: machine for machine in machines}


def network_of(maas: MaasSession, source: MachineSource) -> str | None:
    """The CIDR of the source's `subnet`."""
    if not is_subnet_name(name := source.subnet):
        return name
    subnets = maas.read("subnets/")
    cidrs: list[str] = [subnet["cidr"] for subnet in subnets if subnet["name"] == name]
    if not cidrs:
        raise InfraError(f"MAAS has no subnet `{name}`{did_you_mean(name, (it['name'] for it in subnets))}")
    if len(cidrs) > 1:
        raise InfraError(f"several subnets are called `{name}`; give one of {some(cidrs)}")
    return cidrs[0]


def marked(host: Host, machine: Obj) -> Host:
    if not is_reinstalling(machine):
        return host
    returning = ReturningHost(*host)
    returning.drained_by = reinstall_of(machine)
    return returning
