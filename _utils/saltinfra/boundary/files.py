"""Reads a file that a tree names, from Salt's file roots or from the minion's disk."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from saltinfra.core.errors import InfraError


def read_file(dunders: Mapping[str, Any], name: str, most_bytes: int) -> bytes:
    """Call it on Salt's thread."""
    local = name
    if name.startswith("salt://"):
        local = dunders["__salt__"]["cp.cache_file"](name)
        if not local:
            raise InfraError("is not in the file roots")
    elif not Path(name).is_absolute():
        raise InfraError("should be an absolute path, or start with salt://")
    try:
        if not Path(local).is_file():
            raise InfraError("is not a file on this minion")
        with open(local, "rb") as file:
            data = file.read(most_bytes + 1)
    except OSError as error:
        raise InfraError(f"cannot be read: {error.strerror}") from None
    if len(data) > most_bytes:
        raise InfraError(f"is larger than the limit of {most_bytes:,} bytes")
    return data
