"""For the kinds that refer to a subnet. They compare it by CIDR, since names are not unique."""

from netaddr import IPAddress, IPNetwork

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.plan import Path
from saltinfra.core.planning.item import Item
from saltinfra.maas.network.ipranges import IpRanges, overlap
from saltinfra.maas.network.subnets import Subnet, Subnets, as_cidr
from saltinfra.maas.session import MaasSession


def cidr_of(maas: MaasSession, reference: str) -> str:
    return maas.kind(Subnets).cidr_of(maas.kind(Subnets).find(reference))


def cidr_if_known(maas: MaasSession, reference: str | None) -> str | None:
    """Like `cidr_of`, but the subnet may be missing (which gives None), or be deleted in this run."""
    if reference is None or as_cidr(reference):
        return as_cidr(reference)
    with maas.tentatively():
        return cidr_of(maas, reference)
    subnets = maas.kind(Subnets).collection
    by_name = {obj["name"]: obj["cidr"] for obj in subnets.live}
    by_key = {item.name: item.live["cidr"] for item in subnets.paired if item.live}
    return (by_name | by_key).get(reference)


def subnet_holding(maas: MaasSession, ip: str) -> Item[Subnet]:
    """The smallest subnet that holds the address, among those that exist after this run."""

    def index() -> dict[str, Item[Subnet]]:
        subnets = maas.kind(Subnets)
        return {
            subnets.cidr_of(i): i for i in subnets.collection.remaining if i.live or subnets.identity_of(i)
        }

    by_cidr, host = maas.cached("subnets by CIDR", index), IPNetwork(ip)
    for network in (host, *reversed(host.supernet())):
        if str(network) in by_cidr:
            return by_cidr[str(network)]
    raise InfraError(f"there is no subnet that holds {ip}", Failure.MISSING)


def check_static(maas: MaasSession, subnet: Item[Subnet], ip: str) -> None:
    """A fixed address must be in its subnet, and outside the dynamic ranges that it has after this run."""
    subnets = maas.kind(Subnets)
    if IPAddress(ip) not in IPNetwork(subnets.cidr_of(subnet)):
        raise InfraError(f"{ip} is outside {subnets.cidr_of(subnet)}")
    ranges = subnets.below(subnet, IpRanges)
    for item in ranges.collection.remaining:
        after = ranges.fields_after(item, item.spec.values() if item.selected else {})
        start, end = after.get("start"), after.get("end")
        if after.get("type") == "dynamic" and start and end and overlap((ip, ip), (start, end)):
            raise InfraError(f"{ip} is inside the dynamic range {start} to {end}")


def paths_with_ranges(maas: MaasSession, subnet: Item[Subnet]) -> list[Path]:
    """What is written before a fixed address: its subnet, and the ranges that may be making room."""
    ranges = maas.kind(Subnets).below(subnet, IpRanges).collection.paired
    return [subnet.path, *(item.path for item in ranges)]
