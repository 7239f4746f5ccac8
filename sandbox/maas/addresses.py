"""Which addresses are in use, and which one MAAS hands out next."""

import heapq
from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator

from sandbox.maas.errors import Refusal
from sandbox.maas.forms import IP
from sandbox.maas.model import Address, ReservedIp, Subnet
from sandbox.maas.names import Names
from sandbox.maas.store import Table

Span = tuple[int, int]  # first and last


def hosts(subnet: Subnet) -> Span:
    network = subnet.network
    first, last = int(network.network_address), int(network.broadcast_address)
    if last - first < 2:
        return first, last
    return first + 1, last - (network.version == 4)


def infrastructure(subnet: Subnet) -> Iterator[tuple[Span, str]]:
    """What a subnet's own settings set aside, with the purpose."""
    first = int(subnet.network.network_address)
    if subnet.network.version == 6 and subnet.network.prefixlen == 64:
        yield (first + 1, first + 0xFFFFFFFF), "reserved"
    if subnet.network.version == 6 and subnet.network.prefixlen < 127:
        yield (first, first), "rfc-4291-2.6.1"
    gateways = [subnet.gateway_ip, *(route.gateway_ip for route in subnet.routes)]
    for purpose, ips in ("gateway-ip", gateways), ("dns-server", subnet.dns_servers):
        yield from (((int(ip), int(ip)), purpose) for ip in ips if ip and ip in subnet.network)


def gaps(within: Span, taken: Iterable[Span]) -> Iterator[Span]:
    start, end = within
    for first, last in sorted(taken):
        if start < first and start <= end:
            yield start, min(first - 1, end)
        start = max(start, last + 1)
    if start <= end:
        yield start, end


def allocatable(subnet: Subnet) -> list[Span]:
    """Outside all ranges; or inside the reserved ones, if the subnet is not managed."""
    taken = [span for span, _ in infrastructure(subnet)]
    ranges = {(int(r.start_ip), int(r.end_ip)): r.type for r in subnet.ranges}
    if subnet.managed:
        return list(gaps(hosts(subnet), [*taken, *ranges]))
    return [gap for span in sorted(ranges) if ranges[span] == "reserved" for gap in gaps(span, taken)]


class _FreeSpace:
    """A subnet's free gaps, indexed by position and by size."""

    def __init__(self, spans: list[Span], used: Iterable[int]) -> None:
        self.spans = spans
        self._starts: list[int] = []
        self._ends: dict[int, int] = {}
        self._by_size: list[Span] = []  # a heap of (size, start), with stale entries
        for first, last in spans:
            self._open(first, last)
        for number in sorted(used):
            self.take(number)

    def smallest(self) -> int | None:
        while self._by_size:
            size, start = self._by_size[0]
            if self._ends.get(start) == start + size:
                return start
            heapq.heappop(self._by_size)
        return None

    def take(self, number: int) -> None:
        if gap := self._close(number):
            self._open(gap[0], number - 1)
            self._open(number + 1, gap[1])

    def give_back(self, number: int) -> None:
        if any(first <= number <= last for first, last in self.spans):
            below, above = self._close(number - 1), self._close(number + 1)
            self._open(below[0] if below else number, above[1] if above else number)

    def _open(self, first: int, last: int) -> None:
        if first <= last:
            insort(self._starts, first)
            self._ends[first] = last
            heapq.heappush(self._by_size, (last - first, first))

    def _close(self, number: int) -> Span | None:
        """Remove the gap that holds `number`."""
        index = bisect_right(self._starts, number) - 1
        if index < 0 or self._ends[self._starts[index]] < number:
            return None
        start = self._starts.pop(index)
        return start, self._ends.pop(start)


class Addresses(Table[Address]):
    def __init__(self, names: Names) -> None:
        super().__init__("StaticIPAddress")
        self._names = names
        self._by_ip: dict[IP, Address] = {}
        self._by_subnet: dict[Subnet, dict[int, Address]] = defaultdict(dict)
        self._free: dict[Subnet, _FreeSpace] = {}

    def at(self, ip: IP) -> Address | None:
        return self._by_ip.get(ip)

    def used_in(self, subnet: Subnet) -> dict[int, Address]:
        return self._by_subnet[subnet]

    def add(self, row: Address) -> Address:
        super().add(row)
        self._index(row)
        if row.nic:
            row.nic.links.append(row)
        return row

    def assign(self, address: Address, ip: IP | None, subnet: Subnet | None) -> None:
        self._unindex(address)
        address.ip, address.subnet = ip, subnet
        self._index(address)

    def remove(self, row: Address) -> None:
        """A name goes with its last address, and takes its other records along."""
        super().remove(row)
        self._unindex(row)
        for name in list(row.names):
            self._names.unlink(name, row)
            if not name.addresses:
                self._names.remove(name)
        if row.nic:
            row.nic.links.remove(row)

    def next_free(self, subnet: Subnet) -> IP:
        """The first address of the smallest gap."""
        spans = allocatable(subnet)
        if subnet not in self._free or self._free[subnet].spans != spans:
            self._free[subnet] = _FreeSpace(spans, self.used_in(subnet))
        number = self._free[subnet].smallest()
        if number is None:
            raise Refusal(503, f"No more IPs available in subnet: {subnet.cidr}.")
        return type(subnet.network.network_address)(number)

    def check_usable(self, subnet: Subnet, ip: IP) -> None:
        """Refuse an address that was asked for, if it is in use or in a range."""
        if (r := subnet.range_at(ip)) and (subnet.managed or r.type == "dynamic"):
            raise Refusal(404, f"{ip} is within the {r.type} range from {r.start_ip} to {r.end_ip}")
        if self.at(ip):
            raise Refusal(404, f"The IP address {ip} is already in use.")

    def _index(self, address: Address) -> None:
        if address.ip:
            self._by_ip[address.ip] = address
        if address.ip and address.subnet:
            self._by_subnet[address.subnet][int(address.ip)] = address
            if address.subnet in self._free:
                self._free[address.subnet].take(int(address.ip))

    def _unindex(self, address: Address) -> None:
        if address.ip:
            del self._by_ip[address.ip]
        if address.ip and address.subnet:
            del self._by_subnet[address.subnet][int(address.ip)]
            if address.subnet in self._free:
                self._free[address.subnet].give_back(int(address.ip))


class ReservedIps(Table[ReservedIp]):
    """DHCP reservations. The allocator ignores them, as MAAS's does."""

    def __init__(self) -> None:
        super().__init__("ReservedIP")
        self._keys: set[object] = set()

    def holds(self, key: IP | tuple[Subnet, str]) -> bool:
        """Whether an address, or a MAC on a subnet, has an entry."""
        return key in self._keys

    def add(self, row: ReservedIp) -> ReservedIp:
        self._keys |= {row.ip, (row.subnet, row.mac_address)}
        return super().add(row)

    def remove(self, row: ReservedIp) -> None:
        self._keys -= {row.ip, (row.subnet, row.mac_address)}
        super().remove(row)
