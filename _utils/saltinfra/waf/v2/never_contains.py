"""The networks that must not be in an IP set."""

from bisect import bisect_left
from collections.abc import Iterable

from netaddr import IPNetwork, IPSet

from saltinfra.core.messages import some


class NeverContains:
    def __init__(self, networks: Iterable[str]) -> None:
        # Two networks are apart, or one is within the other. Only the outer ones are kept, in order.
        self._outer: list[IPNetwork] = []
        for network in sorted(map(IPNetwork, networks)):
            if not (self._outer and network in self._outer[-1]):
                self._outer.append(network)
        self._ends = [(network.version, network.last) for network in self._outer]

    def overlaps(self, addresses: Iterable[str]) -> dict[str, str]:
        """For each of the addresses that overlaps one of the networks, that network."""
        found = {}
        for text in sorted(addresses) if self._outer else ():
            address = IPNetwork(text)
            place = bisect_left(self._ends, (address.version, address.first))
            for near in self._outer[place : place + 1]:
                if near.version == address.version and near.first <= address.last:
                    found[text] = str(near)
        return found

    def objection(self, addresses: Iterable[str]) -> str | None:
        pairs = [f"{address} overlaps {network}" for address, network in self.overlaps(addresses).items()]
        return f"{some(pairs)}, which the set has in `never_contains`" if pairs else None

    def cut_from(self, addresses: set[str]) -> set[str]:
        """A network that overlaps is split, and only the overlap goes."""
        if not (overlapping := self.overlaps(addresses).keys()):
            return addresses
        rest = IPSet(list(overlapping)) - IPSet(self._outer)
        return (addresses - overlapping) | set(map(str, rest.iter_cidrs()))
