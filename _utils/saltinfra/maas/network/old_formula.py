"""The network keys of the old formula's pillars, rewritten as today's."""

from collections.abc import Callable
from typing import Any

from saltinfra.core.plan import Obj

Warn = Callable[[str, str], None]


def current_fabric(raw: Obj, warn: Warn) -> Obj:
    if "vlan" in raw:
        warn("vlan", "does nothing; declare VLANs under `vlans`, by VID")
    return {key: value for key, value in raw.items() if key != "vlan"}


def current_subnet(raw: Obj, warn: Warn) -> Obj:
    raw = dict(raw)
    for key in ("vlans", "vlan"):
        if key in raw and (key == "vlans" or isinstance(raw[key], dict)):
            warn(key, "does nothing; `vlan` takes a VID, and VLANs are declared in their fabric's `vlans`")
            del raw[key]
    if iprange := raw.pop("iprange", None):
        ranges = raw.get("ipranges") or {}
        if not (isinstance(iprange, dict) and isinstance(ranges, dict)) or "iprange" in ranges:
            raise ValueError("`iprange` should be one range, with `start` and `end`; or use `ipranges` alone")
        iprange = iprange | {"type": iprange.get("type") or "dynamic"}
        if iprange not in ranges.values():
            raw["ipranges"] = ranges | {"iprange": iprange}
    return raw


def one_entry_per_fabric(fabrics: Obj, warn: Warn) -> Obj:
    """Entries with one `name` merge under the last one's key, and its values win."""
    entries: Obj = {}
    keys: dict[str, str] = {}  # by name
    for key, entry in fabrics.items():
        if (entry is None or isinstance(entry, dict)) and not (entry or {}).get("id"):
            name = str((entry or {}).get("name") or key)
            if name in keys:
                earlier = entries.pop(keys[name]) or {}
                both = f"`{keys[name]}` and `{key}` are both the fabric `{name}`"
                if earlier.get("absent", False) != (entry or {}).get("absent", False):
                    raise ValueError(f"{both}, and only one says `absent`; keep one")
                warn("fabrics", f"{both}, so they are merged, and `{key}` wins")
                entry = _merged(earlier, entry or {})
            keys[name] = key
        entries[key] = entry
    return entries


def _merged(earlier: Any, later: Any) -> Any:
    if not (isinstance(earlier, dict) and isinstance(later, dict)):
        return later
    return earlier | {key: _merged(earlier.get(key), value) for key, value in later.items()}
