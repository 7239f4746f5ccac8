"""The one place that hides secrets: in results, listings, errors, paths and logs."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

HIDDEN = "(hidden)"


@dataclass(frozen=True, repr=False)
class Secret:
    """A value that can be compared and sent, and that prints as hidden."""

    value: Any

    def __repr__(self) -> str:
        return repr(HIDDEN)


# What follows `://user:` up to the last `@`, unless it is a port. The user may be an e-mail address.
_URL_PASSWORD = re.compile(r"(://[^/:\s\[]{0,256}:)(?!\d*/)(\S{1,512})@")
# To its end line or, where a message has cut it short, as far as it can reach.
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\w\s+/=\\:,-]*")


def url_password(value: Any) -> str | None:
    found = _URL_PASSWORD.search(value) if isinstance(value, str) and "@" in value else None
    return found[2] if found else None


def url_passwords(data: Any) -> Iterator[str]:
    """Those in any key or value of `data`."""
    if isinstance(data, dict | list):
        for item in [*data, *data.values()] if isinstance(data, dict) else data:
            yield from url_passwords(item)
    elif password := url_password(data):
        yield password


def without_passwords(data: Any) -> Any:
    """A copy of a text or of plain data, with the password hidden in each URL, keys included."""
    if isinstance(data, str):
        return _URL_PASSWORD.sub(rf"\1{HIDDEN}@", data) if "@" in data else data
    if isinstance(data, dict):
        return {without_passwords(key): without_passwords(value) for key, value in data.items()}
    return [without_passwords(item) for item in data] if isinstance(data, list) else data


def scrubbed(text: str, secrets: Collection[str]) -> str:
    """A last guard, for servers that quote a secret back. Hiding a very short one would garble the text."""
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= 4:
            text = text.replace(secret, HIDDEN)
    return str(without_passwords(_PRIVATE_KEY.sub(HIDDEN, text)))
