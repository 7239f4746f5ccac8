"""The layers of one machine (its templates, its row and its own entry), and where each key came from."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from saltinfra.core.errors import InfraError
from saltinfra.core.once import computed_once
from saltinfra.core.plan import Obj, Path
from saltinfra.core.reading import canonical
from saltinfra.core.spec import Shape, shapes
from saltinfra.core.values import address, mac
from saltinfra.maas.machines.spec import IS_SECRET, OLD_POWER_NAMES, Machine


@dataclass
class Layer:
    keys: Obj  # in their standard spelling
    source: str = ""  # such as "template `web`"; empty for the machine's own entry
    columns: Mapping[Path, str] = field(default_factory=dict)  # for a row, what to call each key's column

    @computed_once
    def size(self) -> int:
        """How many values it holds, counted as for the limit on a whole pillar."""
        return _size(self.keys)

    def place_of(self, key: Path) -> str:
        return f"{self.source}, {self.columns[key]}" if key in self.columns else self.source


def _size(value: Any) -> int:
    if isinstance(value, dict | list):
        return 1 + sum(map(_size, value.values() if isinstance(value, dict) else value))
    return 1 + len(value) // 100 if isinstance(value, str) else 1


def standard(typed: Obj) -> Obj:
    """The entry with one spelling and one place for each key, so that a layer overrides the one below."""
    entry: Obj = _respelled(typed, Shape("spec", Machine))
    if not isinstance(entry.get("power_parameters"), dict):
        return entry
    power = {
        OLD_POWER_NAMES.get(canonical(key), canonical(key)): value
        for key, value in entry["power_parameters"].items()
    }
    if power.get("power_type") and not entry.get("power_type"):
        entry["power_type"] = power.pop("power_type")
    more = entry.get("power_secrets") or {}
    if isinstance(more, dict) and (names := list(filter(IS_SECRET.search, power))):
        secrets = {name: power.pop(name) for name in names}
        entry["power_secrets"] = {key: "" if text is None else text for key, text in secrets.items()} | more
    return entry | {"power_parameters": power}


def _respelled(value: Any, shape: Shape | None) -> Any:
    if shape is None or shape.form not in ("spec", "mapping") or not isinstance(value, dict):
        return value
    found: dict[Any, Any] = {}
    for typed, inner in value.items():
        if shape.item:
            key = str(typed) if type(typed) is int else typed
            is_bare_name = inner is None and shape.item.form == "spec"
            inner = {} if is_bare_name else _respelled(inner, shape.item)
        else:
            key = shape.type.aliases.get(canonical(typed), canonical(typed))
            inner = _respelled(inner, shapes(shape.type).get(key))
        if found.setdefault(key, inner) != inner:
            raise InfraError(f"`{key}` is given twice, with different values; keep one")
    return found


def is_secret(key: Path) -> bool:
    return key[0] in ("power_secrets", "user_data") or bool(IS_SECRET.search(key[-1]))


def leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Each list or single value in nested mappings, with its path."""
    if not isinstance(value, dict):
        yield path, value
        return
    for key, inner in value.items():
        yield from leaves(inner, (*path, str(key)))


def origin(layers: list[Layer], key: Path, message: str, is_bad_input: bool) -> str:
    """Which templates or cells an error at `key` is about. `layers` has the lowest first.

    An error about a whole block is traced to the values that its message names, or else to all of the block.
    A machine can also fail for reasons that no key causes, such as a failed deployment; those are not traced.
    """
    written: dict[Path, tuple[Layer, Any]] = {}
    for layer in layers:
        written |= {path: (layer, value) for path, value in leaves(layer.keys) if path != ("template",)}
    below: list[Path] = []
    for length in range(len(key), -1, -1):  # a missing key is traced to the block that lacks it
        if below := [path for path in written if path[:length] == key[:length]]:
            break
    named = [path for path in below if _is_named(path, written[path][1], message)]
    if not (named or length or is_bad_input):
        return ""
    if len(below) == 1 or named:
        places = [written[path][0].place_of(path) for path in named or below]
    else:
        places = [written[path][0].source for path in below]
    return "; ".join(dict.fromkeys(filter(None, places)))


def _is_named(key: Path, value: Any, message: str) -> bool:
    if f"`{':'.join(key)}`" in message:
        return True
    if is_secret(key):
        return False
    for item in value if isinstance(value, list) else re.split(r"[,\s]+", str(value)):
        if f"`{item}`" in message:
            return True
        for spelling in (mac, address):
            with suppress(ValueError):
                if re.search(rf"(?<![\w.:]){re.escape(spelling(item))}(?!\w)", message):
                    return True
    return False
