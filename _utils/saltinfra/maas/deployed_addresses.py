"""Deployed machines, as a source of hosts for the other services."""

from saltinfra.core.sources import MachineSource
from saltinfra.maas.session import MaasSession


def deployed_addresses(maas: MaasSession, source: MachineSource) -> dict[str, list[str]]:
    """By hostname. MAAS refuses an unknown tag, pool or zone, so a slip never reads as "no machines"."""
    filters = {"tags": source.tags or None, "pool": source.pool, "zone": source.zone}
    machines = maas.read(
        "machines/", status="deployed", **{k: v for k, v in filters.items() if v is not None}
    )
    return {machine["hostname"]: machine["ip_addresses"] for machine in machines}
