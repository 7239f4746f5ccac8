from collections.abc import Hashable, Iterable, Iterator
from typing import Annotated, Any, Literal

from netaddr import IPAddress, IPNetwork, IPRange

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.messages import some
from saltinfra.core.plan import Obj, Order, Path
from saltinfra.core.planning.item import Difference, Item, released
from saltinfra.core.spec import KEY, LOCAL, Entry, Wire, api_names
from saltinfra.core.values import Address, address
from saltinfra.maas.maas_kind import MaasKind
from saltinfra.maas.network.protocols import subnets_of
from saltinfra.maas.network.used_addresses import addresses_in, may_be_given_up, used_by
from saltinfra.maas.session import MaasSession

FEWEST_IPV6_LEASES = 256


class IpRange(Entry):
    aliases = {"start_ip": "start", "end_ip": "end", "type_range": "type"}

    type: Literal["dynamic", "reserved"] | None = None
    """DHCP leases come from a dynamic range. In a managed subnet, MAAS keeps out of a reserved one."""
    start: Annotated[Address | None, KEY, Wire("start_ip")] = None
    end: Annotated[Address | None, KEY, Wire("end_ip")] = None
    comment: str = ""
    """Free text. MAAS cannot clear one."""
    name: Annotated[str | None, LOCAL] = None
    """A label, as the key is."""
    subnet: Annotated[str | None, LOCAL] = None
    """Not needed: a range belongs to the subnet that it is declared in."""

    def problems(self) -> Iterator[tuple[Path, str]]:
        if self.start and self.end and IPAddress(self.start) > IPAddress(self.end):
            yield ("end",), f"{self.end} comes before the start, {self.start}; swap them"

    def misfits(self, cidr: str) -> Iterator[tuple[str, str]]:
        """The bounds that the subnet cannot hold, and why."""
        network = IPNetwork(cidr)
        edges = (network.network, network.version == 4 and network.broadcast) if network.size > 2 else ()
        for key, ip in (("start", self.start), ("end", self.end)):
            if ip and IPAddress(ip) not in network:
                yield key, f"{ip} is outside {cidr}"
            elif ip and IPAddress(ip) in edges:
                yield key, f"{ip} is the network or broadcast address of {cidr}, which a range cannot include"


def overlap(one: tuple[Any, Any], other: tuple[Any, Any]) -> bool:
    return bool(IPAddress(one[0]) <= IPAddress(other[1]) and IPAddress(other[0]) <= IPAddress(one[1]))


class IpRanges(MaasKind[IpRange]):
    """A subnet's reserved and dynamic ranges. Without `subnet`, a range is in the subnet that holds its
    start.
    """

    noun = "iprange"
    title = "IP range"
    example = "10.30.0.240: {type: reserved, start: 10.30.0.240, end: 10.30.0.254}"
    spec = IpRange
    place = ("ipranges",)
    confirms_deletion = True
    endpoint = "ipranges/"
    required = ("type", "start", "end")
    key_is_name = False
    unclearable = ("comment",)

    @classmethod
    def locate(cls, service: MaasSession, name: str, arguments: Obj) -> tuple[str, Obj]:
        """Without `subnet`, it is the one that holds the start address, which may be given as the name."""
        if arguments.get("subnet") is not None:
            return name, arguments
        try:
            start = address(arguments.get("start") or arguments.get("start_ip") or name)
        except ValueError:
            raise InfraError("give the range's `subnet`, or its start address") from None
        for subnet in subnets_of(service).collection.live:
            if IPAddress(start) in IPNetwork(subnet["cidr"]):
                return name, arguments | {"subnet": subnet["cidr"]}
        raise InfraError(f"there is no subnet that holds {start}", Failure.MISSING)

    def listing(self) -> list[Obj]:
        def by_subnet() -> dict[int, list[Obj]]:
            grouped: dict[int, list[Obj]] = {}
            for iprange in self.service.read(self.endpoint):
                grouped.setdefault(iprange["subnet"]["id"], []).append(iprange)
            return grouped

        return self.service.cached("ranges by subnet", by_subnet).get(self.above["id"], [])

    def name_of(self, obj: Obj) -> str:
        return str(obj["start_ip"])

    def identity(self, obj: Obj) -> tuple[str, str]:
        return obj["start_ip"], obj["end_ip"]

    def identity_of(self, item: Item[IpRange]) -> Hashable:
        return item.declared.start, item.declared.end

    def adopt(self, item: Item[IpRange], unclaimed: Iterable[Obj]) -> Obj | None:
        """An entry that overlaps exactly one undeclared range of its type resizes that range."""
        spec = item.declared
        if not (spec.start and spec.end):
            return next((obj for obj in unclaimed if obj["start_ip"] in (spec.start, item.name)), None)
        same_type = [obj for obj in unclaimed if obj["type"] == spec.type and not spec.absent]
        found = [obj for obj in same_type if overlap((spec.start, spec.end), self.identity(obj))]
        return found[0] if len(found) == 1 else None

    def check(self, item: Item[IpRange], change: Difference) -> None:
        if change.action == "delete":
            return
        assert self.parent
        for _, misfit in item.spec.misfits(subnets_of(self.service).cidr_of(self.parent)):
            raise InfraError(misfit)
        for other in self._in_the_way(item, change):
            if not (other.selected or self.collection.goes(other)):
                start, end = self.identity(other.obj)
                raise InfraError(
                    f"overlaps the {other.obj['type']} range {start} to {end} (id {other.obj['id']})"
                )
        after = self.fields_after(item, change.values)
        if after["type"] == "dynamic" and change.values.keys() & {"type", "start", "end"}:
            self._check_free(self.parent, IPRange(after["start"], after["end"]))

    def _check_free(self, subnet: Item[Any], span: IPRange) -> None:
        """A reserved range may cover addresses in use, and a dynamic one may not."""
        if span.version == 6 and span.size < FEWEST_IPV6_LEASES:
            raise InfraError(f"MAAS wants at least {FEWEST_IPV6_LEASES} addresses in a dynamic IPv6 range")
        fields = (subnet.live or {}) | subnet.spec.values()
        taken = dict.fromkeys(fields.get("dns_servers") or (), "a DNS server")
        taken |= {fields["gateway_ip"]: "the gateway"} if fields.get("gateway_ip") else {}
        for ip, held in addresses_in(self.service, subnet.live).items() if subnet.live else ():
            if IPAddress(ip) in span and not may_be_given_up(self.service, held):
                taken[ip] = used_by(held)
        if covered := [f"{ip} ({user})" for ip, user in taken.items() if IPAddress(ip) in span]:
            raise InfraError(f"a dynamic range cannot cover addresses in use: {some(covered)}")

    def order(self, item: Item[IpRange], change: Difference) -> Iterator[Order]:
        if change.action != "delete":
            in_the_way = self._in_the_way(item, change)
            yield Order(needs=[released(self.noun, other.obj["id"]) for other in in_the_way])
        if item.live:
            yield Order(gives=[released(self.noun, item.live["id"])])

    def _in_the_way(self, item: Item[IpRange], change: Difference) -> list[Item[IpRange]]:
        """The other ranges that overlap this one's new bounds."""
        after = self.fields_after(item, change.values)
        others = [
            self.collection.with_id(obj["id"])
            for obj in self.collection.live
            if overlap((after["start"], after["end"]), self.identity(obj))
        ]
        return [other for other in others if other is not item and other.live]

    def form(self, item: Item[IpRange], values: Obj) -> Obj:
        return api_names(self.spec, values) | ({} if item.live else {"subnet": self.above["id"]})
