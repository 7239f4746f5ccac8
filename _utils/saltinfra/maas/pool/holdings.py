"""Who holds which address in MAAS. Nothing here lists machines."""

from collections import defaultdict
from typing import NamedTuple

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.plan import Obj
from saltinfra.maas.session import MaasSession

USER_RESERVED, DISCOVERED = 4, 6  # of `alloc_type`; a discovered address is only seen, not held

Addresses = dict[str, list[str]]  # by lower-case FQDN


class Named(NamedTuple):
    """An address of a DNS resource. These sort oldest first, in the same order for every reader."""

    created: str
    resource_id: int
    ip: str


def named_resources(maas: MaasSession) -> list[Obj]:
    """Every DNS resource. Whoever reads them needs the domains too, so those are fetched meanwhile."""
    return maas.each(maas.read, ["domains/", "dnsresources/"])[1]


def default_domain(maas: MaasSession) -> str:
    domains = maas.read("domains/")
    return str(next(d for d in domains if d.get("is_default", d["id"] == 0))["name"]).lower()


def by_network(resources: list[Obj]) -> dict[str, Addresses]:
    """By CIDR, each name's addresses, oldest first. MAAS can hold two resources of one name."""
    found: dict[str, dict[str, list[Named]]] = defaultdict(lambda: defaultdict(list))
    for resource in resources:
        for held in resource["ip_addresses"] or ():
            if held["ip"] and held["subnet"]:
                # With its Z, a whole second would sort after its fractions.
                named = Named(held["created"].removesuffix("Z"), resource["id"], held["ip"])
                found[held["subnet"]["cidr"]][resource["fqdn"].lower()].append(named)
    return {
        cidr: {fqdn: list(dict.fromkeys(named.ip for named in sorted(held))) for fqdn, held in names.items()}
        for cidr, names in found.items()
    }


def usage(maas: MaasSession, cidr: str) -> dict[str, Obj] | None:
    """Every address in use in the subnet, or None if MAAS has no such subnet."""

    def read() -> dict[str, Obj] | None:
        try:
            used = maas.client.get(f"subnets/cidr:{cidr}/", op="ip_addresses")
        except InfraError as error:
            if error.status == 404:
                return None
            raise
        return {entry["ip"]: entry for entry in used if entry["alloc_type"] != DISCOVERED}

    return maas.cached(("usage", cidr), read)


def used_in(maas: MaasSession, cidr: str) -> dict[str, Obj]:
    used = usage(maas, cidr)
    if used is None:
        raise InfraError(f"MAAS has no subnet {cidr}", Failure.MISSING)
    return used


def node_addresses(maas: MaasSession, cidr: str) -> Addresses:
    """What machines, devices and controllers hold in the subnet."""

    def read() -> Addresses:
        found: Addresses = {}
        for ip, entry in (usage(maas, cidr) or {}).items():
            if node := entry.get("node_summary"):
                found.setdefault(node["fqdn"].lower(), []).append(ip)
        return found

    return maas.cached(("node addresses", cidr), read)


def dhcp_reservations(maas: MaasSession) -> dict[str, Obj]:
    """By address. MAAS would hand these out as if they were free."""

    def read() -> dict[str, Obj]:
        try:
            return {entry["ip"]: entry for entry in maas.client.get("reservedips/")}
        except InfraError as error:
            if error.status == 404:  # before MAAS 3.6
                return {}
            raise

    return maas.cached("DHCP reservations", read)
