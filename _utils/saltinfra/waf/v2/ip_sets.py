"""IP sets."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal

from netaddr import IPNetwork
from pydantic import BeforeValidator

from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Obj, Path
from saltinfra.core.planning.item import Difference, Item
from saltinfra.core.sources import Source
from saltinfra.core.spec import FIXED, LOCAL, Wire
from saltinfra.core.values import WordSet, network
from saltinfra.waf.v2.schema import WafEntry, with_members
from saltinfra.waf.v2.wafv2_kind import WafV2Kind
from saltinfra.waf.values import family

MOST_ADDRESSES = 10_000


def waf_network(value: Any) -> str:
    cidr = network(value)
    if cidr.endswith("/0"):
        halves = " and ".join(map(str, IPNetwork(cidr).subnet(1)))
        raise ValueError(f"is refused by AWS; write its two halves, {halves}")
    return cidr


def stored(obj: Obj) -> set[str]:
    """The set's addresses. AWS writes IPv6 ones in full, so they are shortened again."""
    return {str(IPNetwork(text).cidr) if ":" in text else text for text in obj.get("Addresses") or ()}


def misfit(addresses: Iterable[str], version: str | None) -> str | None:
    """Why one set cannot hold these addresses."""
    samples = {family(address): address for address in addresses}
    if version and (others := [address for found, address in samples.items() if found != version]):
        return f"{others[0]} does not belong in an {version} set"
    if len(samples) > 1:
        return f"mixes {samples['IPV4']} and {samples['IPV6']}, and a set holds one family; use two sets"
    return None


@with_members("CreateIPSetRequest", read_as="IPSet")
class IpSet(WafEntry):
    addresses: Annotated[WordSet[Annotated[str, BeforeValidator(waf_network)]], Wire("Addresses")] = []
    """Networks or single addresses, all of one family."""
    addresses_from: Annotated[Source | None, LOCAL] = None
    """Hosts whose addresses are added to `addresses`."""
    ip_address_version: Annotated[Literal["IPV4", "IPV6"] | None, FIXED, Wire("IPAddressVersion")] = None
    """Needed only for an empty IPv6 set, or to pick one family from `addresses_from`."""
    exclusive: Annotated[bool, LOCAL] = True
    """When false, addresses are only added."""

    def problems(self) -> Iterator[tuple[Path, str]]:
        yield from super().problems()
        if why := misfit(self.addresses, self.ip_address_version) or _excess(set(self.addresses)):
            yield ("addresses",), why


class IpSets(WafV2Kind[IpSet]):
    """Sets of addresses and networks, for rules to match."""

    noun = "ip_set"
    title = "IP set"
    example = "office: {addresses: [192.0.2.0/24]}"
    spec = IpSet
    place = ("ip_sets",)
    structure = "IPSet"

    def declared_addresses(self, spec: IpSet) -> set[str]:
        if spec.addresses_from is None:
            return set(spec.addresses)
        hosts = self.service.hosts(spec.addresses_from)
        hosts = [host for host in hosts if spec.ip_address_version in (None, family(host.address))]
        hosts = self.service.enough_hosts(spec.addresses_from, hosts)
        addresses = {*spec.addresses, *(network(host.address) for host in hosts)}
        if why := misfit(addresses, None):
            raise InfraError(f"`addresses_from` {why}, and pick each one's with `ip_address_version`")
        return addresses

    def members(self, item: Item[IpSet]) -> Obj:
        members = super().members(item)
        if item.live and not (item.spec.has("addresses") or item.spec.addresses_from):
            return members
        spec = item.declared  # `only` can select the source without the keys beside it
        addresses = self.declared_addresses(spec)
        held_version = item.live and item.live["IPAddressVersion"]
        implied = next(map(family, addresses), held_version or "IPV4")
        version = spec.ip_address_version or implied
        if version == held_version and not spec.exclusive:
            addresses |= stored(item.obj)
        return members | {"IPAddressVersion": version, "Addresses": sorted(addresses)}

    def observe(self, obj: Obj) -> Obj:
        return super().observe(obj | {"Addresses": list(stored(obj))})

    def check(self, item: Item[IpSet], change: Difference) -> None:
        super().check(item, change)
        if "addresses" in change.values:
            wanted = set(change.values["addresses"])
            if why := _excess(wanted):
                raise InfraError(why)
            if item.live and item.declared.addresses_from:
                held = stored(item.live)
                item.declared.addresses_from.check_removals(sorted(held - wanted), len(held))

    def request(self, verb: str, item: Item[IpSet], values: Obj) -> Obj:
        """`add_addresses` and `remove_addresses` have no entry, so the addresses are taken from `values`."""
        addresses = {"Addresses": values["addresses"]} if "addresses" in values else {}
        return super().request(verb, item, values) | addresses

    def exported(self, obj: Obj, with_name: bool = False) -> Obj:
        entry = super().exported(obj, with_name)
        if "addresses" in entry or obj["IPAddressVersion"] == "IPV4":
            del entry["ip_address_version"]
        return entry


def _excess(addresses: set[str]) -> str | None:
    if len(addresses) <= MOST_ADDRESSES:
        return None
    return f"would hold {len(addresses):,} networks, and AWS allows {MOST_ADDRESSES:,}; use two sets"
