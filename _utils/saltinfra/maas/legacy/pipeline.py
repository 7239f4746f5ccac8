"""The old `maas` module's functions, each of which converges one part of the tree."""

import glob
from typing import Any

from saltinfra.core.call import Call
from saltinfra.core.plan import Obj
from saltinfra.core.reading import canonical
from saltinfra.maas.legacy.adapter import succeeded


def chosen(call: Call, texts: tuple[Any, ...]) -> list[str]:
    """The names in a function's `*args`, which may have commas between them."""
    return [name for text in texts if text for name in call.names("names", text) or ()]


def process(call: Call, key: str, names: tuple[Any, ...] = ()) -> Obj:
    """One key of `region`, or its entries that are named."""
    parts = [f"{key}:{glob.escape(name)}" for name in chosen(call, names)] or [key]
    return _converge(call, key, parts if _child(_child(call.tree, "region"), key) else [])


def process_fabrics(call: Call) -> Obj:
    """Without their VLANs, whose DHCP needs the subnets that come next."""
    for fabric in _fabrics(call):
        for key in [key for key in fabric if canonical(key) == "vlans"]:
            del fabric[key]
    return process(call, "fabrics")


def process_subnets(call: Call) -> Obj:
    """With the VLANs that they are on."""
    parts = ["subnets"] if _child(_child(call.tree, "region"), "subnets") else []
    if any(_child(fabric, "vlans") for fabric in _fabrics(call)):
        parts.append("fabrics:*:vlans")
    return _converge(call, "subnets", parts)


def _converge(call: Call, key: str, parts: list[str]) -> Obj:
    call.expect_no_more()
    if not parts:
        return {"success": [], "updated": [], "errors": {}}
    region = f"{call.operations.root[0]}:region:"
    report = succeeded(
        call.operations.converge(call.tree, call.test, [glob.escape(region) + p for p in parts])
    )
    created = {change["path"] for change in report["changes"] if change["action"] in ("create", "upload")}
    prefix = f"{region}{'domains' if key == 'domain' else key}:"
    names = {path: path.removeprefix(prefix) for path in report["resources"] if path.startswith(prefix)}
    return {
        "success": [name for path, name in names.items() if path in created],
        "updated": [name for path, name in names.items() if path not in created],
        "errors": {},
    }


def _fabrics(call: Call) -> list[Obj]:
    fabrics = _child(_child(call.tree, "region"), "fabrics")
    return (
        [entry for entry in fabrics.values() if isinstance(entry, dict)] if isinstance(fabrics, dict) else []
    )


def _child(raw: Any, key: str) -> Any:
    """From the pillar as it was typed."""
    found = (
        (value for typed, value in raw.items() if canonical(typed) == key) if isinstance(raw, dict) else ()
    )
    return next(iter(found), None)
