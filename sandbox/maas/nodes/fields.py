"""Form fields that only the node endpoints have."""

import math
import re
from collections.abc import Collection

from sandbox.maas.forms import Errors

BLANK = "This field cannot be blank."
INVALID = "Enter a valid value."


def one_of(field: str, value: str, choices: Collection[object]) -> str:
    listed = ", ".join(f"'{choice}'" for choice in choices)
    return f"'{value}' is not a valid {field}.  It should be one of: {listed}."


def read_option(errors: Errors, field: str, choices: Collection[str]) -> str:
    """One of `choices`, or the empty string."""
    value = errors.form.get(field)
    if value and value not in choices:
        errors.add(field, one_of(field, value, choices))
        return ""
    return value


def read_bytes(errors: Errors, field: str, share_of: int | None = None) -> int | None:
    """A number with an optional decimal suffix or, given `share_of`, a percentage."""
    value = errors.form.get(field)
    if match := re.fullmatch(r"(-?\d+)([KMGTPE]?)", value.upper()):
        return int(int(match[1]) * 1000 ** " KMGTPE".index(match[2] or " "))
    if share_of is not None and re.fullmatch(r"\d+(\.\d+)?%", value):
        return math.ceil(share_of * float(value[:-1]) / 100)
    if value:
        errors.add(field, INVALID)
    return None


def read_size(errors: Errors, least: int, most: float = math.inf) -> int | None:
    size = read_bytes(errors, "size")
    if size is not None and size < least:
        errors.add("size", f"Ensure this value is greater than or equal to {least}.")
    elif size is not None and size > most:
        errors.add("size", f"Ensure this value is less than or equal to {most}.")
    return size


def normal_mac(value: str) -> str | None:
    octets = re.split("[:-]", value.strip().lower())
    if len(octets) == 6 and all(re.fullmatch("[0-9a-f]{1,2}", octet) for octet in octets):
        return ":".join(octet.zfill(2) for octet in octets)
    return None


def bad_mac(value: str) -> str:
    return f"'{value}' is not a valid MAC address."
