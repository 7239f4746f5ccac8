"""Values that both APIs have."""

from base64 import b64decode, b64encode
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Obj

# What people type for a country, and ISO 3166 does not have.
COUNTRY_CODES = {"UK": "GB", "EL": "GR", "USA": "US"}


class Exact(bytes):
    """Bytes that the pillar gives in base64. They are never suspected of being pasted by mistake."""


def no_such_country(value: Any) -> str:
    meant = COUNTRY_CODES.get(str(value).strip().upper())
    return "is not a two-letter country code of ISO 3166" + (f"; did you mean `{meant}`?" if meant else "")


def family(address: str) -> str:
    return "IPV6" if ":" in address else "IPV4"


def from_base64(value: Any) -> bytes:
    try:
        return Exact(b64decode(str(value), validate=True))
    except ValueError:
        raise ValueError("is not base64") from None


def spelt_bytes(content: bytes, text_key: str, base64_key: str) -> Obj:
    """As text if it can be read, or else in base64."""
    text = _readable(content)
    return {base64_key: b64encode(content).decode()} if text is None else {text_key: text}


def base64_doubt(typed: Any, base64_key: str) -> str | None:
    """AWS's command line prints a search string in base64, and that is easily pasted as the text itself."""
    if not (isinstance(typed, str) and (meant := _readable(_decoded(typed.encode())))):
        return None
    return (
        f"{typed!r} is searched for as it stands, but it is also the base64 of {meant!r}."
        f" If it comes from AWS's command line, move it to `{base64_key}`."
        f" If it is meant, `{base64_key}: {b64encode(typed.encode()).decode()}` says so"
    )


def check_not_pasted(wanted: Collection[bytes], held: Collection[bytes], base64_key: str) -> None:
    """Refuse to replace a search string by its own base64."""
    for typed in wanted:
        meant = b"" if isinstance(typed, Exact) else _decoded(typed)
        if meant and meant in held and meant not in wanted and typed not in held:
            raise InfraError(
                f"{typed.decode()!r} is the base64 of {_readable(meant) or meant!r}, which AWS holds here"
                f" and which would stop matching; move it to `{base64_key}`"
            )


def _decoded(typed: bytes) -> bytes:
    """The bytes that `typed` encodes; empty unless it is exactly what a base64 encoder would write."""
    with suppress(ValueError):
        if b64encode(content := b64decode(typed, validate=True)) == typed:
            return content
    return b""


def _readable(content: bytes) -> str | None:
    with suppress(UnicodeDecodeError):
        if (text := content.decode()).isprintable():
            return text
    return None
