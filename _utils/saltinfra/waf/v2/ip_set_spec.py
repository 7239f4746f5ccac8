"""The pillar entry of an IP set, and what one set can hold."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal

from netaddr import IPNetwork
from pydantic import BeforeValidator

from saltinfra.core.plan import Obj, Path
from saltinfra.core.spec import FIXED, LOCAL, Wire
from saltinfra.core.values import Network, WordSet, network
from saltinfra.waf.feeds import AddressSource
from saltinfra.waf.v2.never_contains import NeverContains
from saltinfra.waf.v2.schema import WafEntry, with_members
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
    addresses_from: Annotated[AddressSource | None, LOCAL] = None
    """Hosts, or the networks of a block list, which are added to `addresses`."""
    never_contains: Annotated[WordSet[Network], LOCAL] = []
    """Networks that must not be in the set, such as your own. Anything that overlaps one is refused."""
    ip_address_version: Annotated[Literal["IPV4", "IPV6"] | None, FIXED, Wire("IPAddressVersion")] = None
    """Needed only for an empty IPv6 set, or to pick one family from `addresses_from`."""
    exclusive: Annotated[bool, LOCAL] = True
    """When false, a highstate leaves undeclared addresses in the set. Temporary blocks stay either way."""

    def problems(self) -> Iterator[tuple[Path, str]]:
        yield from super().problems()
        if why := misfit(self.addresses, self.ip_address_version) or excess(set(self.addresses)):
            yield ("addresses",), why
        if why := NeverContains(self.never_contains).objection(self.addresses):
            yield ("addresses",), why

    @property
    def has_addresses(self) -> bool:
        return self.has("addresses") or self.addresses_from is not None


def excess(addresses: set[str]) -> str | None:
    if len(addresses) <= MOST_ADDRESSES:
        return None
    return f"would hold {len(addresses):,} networks, and AWS allows {MOST_ADDRESSES:,}; use two sets"
