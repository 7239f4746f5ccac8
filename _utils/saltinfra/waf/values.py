"""Values that both APIs have."""

from base64 import b64decode, b64encode
from contextlib import suppress
from typing import Any

from saltinfra.core.plan import Obj


def family(address: str) -> str:
    return "IPV6" if ":" in address else "IPV4"


def from_base64(value: Any) -> bytes:
    try:
        return b64decode(str(value), validate=True)
    except ValueError:
        raise ValueError("is not base64") from None


def spelt_bytes(content: bytes, text_key: str, base64_key: str) -> Obj:
    """As text if it can be read, or else in base64."""
    with suppress(UnicodeDecodeError):
        if (text := content.decode()).isprintable():
            return {text_key: text}
    return {base64_key: b64encode(content).decode()}
