"""Reads a block list as such lists are published: one address, network or range on each line."""

import re
from collections.abc import Iterator
from ipaddress import ip_address, ip_network, summarize_address_range
from typing import Annotated, Any

from netaddr import IPNetwork, cidr_merge
from pydantic import Field

from saltinfra.core.errors import InfraError
from saltinfra.core.messages import some
from saltinfra.core.sources import Host, Source

MOST_BYTES = 16 * 2**20
MOST_ENTRIES = 500_000
MOST_UNREADABLE = 0.1  # of the entries; with more, the file is something else
WIDEST = {4: 3, 6: 7}  # the prefixes of multicast and unique local addresses, which real lists have

COMMENT = re.compile(r"[#;].*")
RANGE = re.compile(
    r"([\da-f.:]+)\s*(?:[-\u2013]|to)\s*((?:\d+\.){3}\d+|[\da-f]*:[\da-f:]+)(?![\w./])", re.IGNORECASE
)
COLUMNS = re.compile(r"""[^\s,|"']+""")
PADDED = re.compile(r"\b\d{3}(\.\d{3}){3}\b")  # 192.000.002.007, which is decimal
PORT = re.compile(r"^([\d.]+\.\d+):\d+$")  # as lists of proxies have it
MARKUP = re.compile(r"\s*<|.*<(!doctype|html|body)\b", re.IGNORECASE)


class AddressSource(Source):
    origins = (*Source.origins, "file")

    file: Annotated[str, Field(min_length=1)] | None = None
    """A block list: an absolute path on the minion, or a `salt://` URL. Each line has an address, a
    network or a range. Further columns, a port, a line of headings, and comments after `#` or `;` are
    ignored. An unreadable line, or a network with host bits, is skipped with a warning. Duplicates and
    neighbours are merged."""


class Feed(list[Host]):
    """A file's networks, merged, as the hosts of a source."""

    unreadable: list[str]  # the lines that were left out, each with its number

    def __init__(self, data: bytes) -> None:
        networks: list[IPNetwork] = []
        self.unreadable, count = [], 0
        for count, (number, line) in enumerate(_entries(data.decode("utf-8-sig", "replace")), 1):
            if count > MOST_ENTRIES:
                raise InfraError(f"has more than the limit of {MOST_ENTRIES:,} entries")
            try:
                networks += _networks(line)
            except (ValueError, TypeError):
                if count > 1 or any(map(str.isdigit, line[:1])):  # or else it names the columns
                    self.unreadable.append(f"line {number} ({line[:40]!r})")
        if len(self.unreadable) > max(1, MOST_UNREADABLE * count) or (self.unreadable and not networks):
            lines = some(self.unreadable, 3)
            raise InfraError(f"is not a list of addresses in UTF-8, each at the start of a line; see {lines}")
        if not networks:
            raise InfraError("has no addresses")
        super().__init__(Host("", str(network)) for network in cidr_merge(networks))
        if wide := [host.address for host in self if host.address.endswith("/0")]:
            raise InfraError(f"covers all of {wide[0]}")


def _entries(text: str) -> Iterator[tuple[int, str]]:
    for number, whole in enumerate(text.splitlines(), 1):
        if line := COMMENT.sub("", whole[:200]).strip().strip(",\"'").strip():
            if MARKUP.match(line):
                raise InfraError("is an HTML or XML page, not a list; the download has probably failed")
            yield number, line


def _networks(line: str) -> list[IPNetwork]:
    """The first column; or a range, as `FIRST-LAST` or as the columns `FIRST LAST PREFIX`."""
    line = PADDED.sub(lambda padded: ".".join(str(int(part)) for part in padded[0].split(".")), line)
    first, *others = COLUMNS.findall(line)
    found: list[Any]
    if ends := RANGE.match(line):
        found = list(summarize_address_range(*map(ip_address, ends.groups())))
    elif others and _is_address(others[0]):
        found = list(summarize_address_range(ip_address(first), ip_address(others[0])))
        if [str(network.prefixlen) for network in found] != others[1:2]:
            raise ValueError("it may be a range, or two addresses")
    elif others and (others[0].startswith("/") or _is_address(others[0].partition("/")[0])):
        raise ValueError("a second network, or a prefix after a space, is no column to ignore")
    else:
        found = [ip_network(PORT.sub(r"\1", first))]
    if any(network.prefixlen < WIDEST[network.version] for network in found):
        raise ValueError("too wide to be meant")
    return [IPNetwork((int(it.network_address), it.prefixlen), version=it.version) for it in found]


def _is_address(text: str) -> bool:
    try:
        ip_address(text)
    except ValueError:
        return False
    return True
