"""Networks, as both versions of WAF accept and return them."""

import re
import socket
from collections.abc import Container, Mapping

from sandbox.aws.wire import invalid

Prefixes = Mapping[str, Container[int]]

V2_PREFIXES: Prefixes = {"IPV4": range(1, 33), "IPV6": range(1, 129)}
CLASSIC_PREFIXES: Prefixes = {"IPV4": {8, *range(16, 33)}, "IPV6": {24, 32, 48, 56, 64, 128}}

CIDR = re.compile(r"([0-9a-fA-F:.]+)/([1-9][0-9]{0,2})")


def stored_network(text: str, family: str, prefixes: Prefixes) -> str:
    """`text` as AWS gives it back, with IPv6 expanded; or AWS's vague refusal."""
    if (found := CIDR.fullmatch(text)) and (prefix := int(found[2])) in prefixes[family]:
        if family == "IPV6" and (packed := _packed(socket.AF_INET6, found[1])):
            return f"{packed.hex(':', 2)}/{prefix}"
        if family == "IPV4" and (packed := _packed(socket.AF_INET, found[1])):
            host_bits = int.from_bytes(packed, "big") % 2 ** (32 - prefix)
            if not host_bits:
                return text
    raise invalid("The parameter contains formatting that is not valid.", "IP_ADDRESS", text)


def _packed(family: int, address: str) -> bytes | None:
    try:
        return socket.inet_pton(family, address)
    except OSError:
        return None
