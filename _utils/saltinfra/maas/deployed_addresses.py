"""Deployed machines, as a source of hosts for the other services."""

from saltinfra.core.plan import Obj
from saltinfra.core.sources import Host, MachineSource, ReturningHost, reinstall_of
from saltinfra.maas.machines.status import is_reinstalling
from saltinfra.maas.session import MaasSession


def deployed_machines(maas: MaasSession, source: MachineSource) -> dict[str, Obj]:
    """By hostname. MAAS refuses an unknown tag, pool or zone, so a slip never reads as "no machines"."""
    filters = {"tags": source.tags or None, "pool": source.pool, "zone": source.zone}
    machines = maas.read(
        "machines/", status="deployed", **{k: v for k, v in filters.items() if v is not None}
    )
    return {machine["hostname"]: machine for machine in machines}


def marked(host: Host, machine: Obj) -> Host:
    if not is_reinstalling(machine):
        return host
    returning = ReturningHost(*host)
    returning.drained_by = reinstall_of(machine)
    return returning
