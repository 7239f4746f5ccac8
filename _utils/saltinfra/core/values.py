"""Types of pillar value. Each comes out in one spelling, so that equal values compare equal."""

import re
from socket import AF_INET, inet_ntop, inet_pton
from typing import Annotated, Any, TypeVar
from urllib.parse import urlsplit

from netaddr import AddrFormatError, IPAddress, IPNetwork
from pydantic import AfterValidator, BeforeValidator, Field

from saltinfra.core.spec import UNORDERED, WORDS

_HOST_BITS = {str(prefix): 2 ** (32 - prefix) - 1 for prefix in range(33)}


def _colon_groups(number: int, count: int) -> str:
    """YAML reads `52:54:00:12:34:56` as a number in base 60; this gives the text back."""
    lower = [f"{number // 60**place % 60:02}" for place in reversed(range(count - 1))]
    return ":".join([f"{number // 60 ** (count - 1):02}", *lower])


def address(value: Any) -> str:
    if isinstance(value, int) and value >= 60**7:
        value = _colon_groups(value, 8)
    try:
        return str(IPAddress(str(value).strip()))
    except (AddrFormatError, ValueError):
        raise ValueError("is not an IP address") from None


def _is_usual_ipv4_network(text: str) -> bool:
    """Whether `network` has nothing to change or refuse. netaddr is slow for a list of thousands."""
    start, _, prefix = text.partition("/")
    try:
        packed = inet_pton(AF_INET, start)
        return inet_ntop(AF_INET, packed) == start and not int.from_bytes(packed, "big") & _HOST_BITS[prefix]
    except (OSError, ValueError, KeyError):
        return False


def network(value: Any) -> str:
    """A CIDR; a bare address stands for itself alone. Host bits are refused: either half may be the slip."""
    text = str(value).strip()
    if _is_usual_ipv4_network(text):
        return text
    try:
        parsed = IPNetwork(text if "/" in text else address(value))
    except (AddrFormatError, ValueError):
        raise ValueError("is not a network such as 192.0.2.0/24") from None
    if parsed.value != parsed.first:
        # A slip in the prefix must not be "cured" with a large part of the internet.
        is_narrow = parsed.prefixlen >= (16 if parsed.version == 4 else 48)
        cure = f"did you mean {parsed.cidr}?" if is_narrow else f"is /{parsed.prefixlen} the right prefix?"
        raise ValueError(f"has host bits set; {cure}")
    return str(parsed)


def mac(value: Any) -> str:
    if isinstance(value, int) and not 10 * 60**5 <= value < 100 * 60**5:
        value = value if value >= 10**11 else ""  # twelve digits without separators
    elif isinstance(value, int):
        value = _colon_groups(value, 6)
    digits = re.sub(r"[-:.\s]", "", str(value)).lower()
    if not re.fullmatch("[0-9a-f]{12}", digits):
        raise ValueError("is not a MAC address such as '00:00:5e:00:53:01'")
    return ":".join(re.findall("..", digits))


def _url(value: str) -> str:
    parts = urlsplit(value.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("should be a URL that starts with http:// or https://")
    return value.strip()


T = TypeVar("T")

Address = Annotated[str, BeforeValidator(address)]
Network = Annotated[str, BeforeValidator(network)]
Mac = Annotated[str, BeforeValidator(mac)]
Url = Annotated[str, AfterValidator(_url)]
Port = Annotated[int, Field(ge=1, le=65535)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
SetOf = Annotated[list[T], UNORDERED]
Words = Annotated[list[T], WORDS]
WordSet = Annotated[list[T], WORDS, UNORDERED]
