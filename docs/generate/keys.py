"""How a key of the pillar is described, both in the reference and in Salt's help."""

import json
from collections.abc import Callable

from saltinfra.core.spec import FIXED, SECRET, WRITE_ONLY, Shape, Spec

TYPES = {str: "text", int: "integer", float: "number", bool: "true or false"}
READERS = {"as in aws": "as in AWS's API", "mac": "MAC", "verify": "true, false or a path"}
MARKS = {FIXED: "fixed", WRITE_ONLY: "write-only", SECRET: "secret"}


def value_type(shape: Shape, block: Callable[[type[Spec]], str]) -> str:
    """`block` describes a value that has keys of its own."""
    if shape.item:
        return f"{'list of' if shape.form == 'list' else 'names, each with'} {value_type(shape.item, block)}"
    if shape.form == "spec":
        return block(shape.type)
    if shape.form == "choice":
        return ", ".join(f"`{choice}`" for choice in shape.choices)
    return TYPES.get(shape.type) or READERS.get(shape.called, shape.called or "any")


def default(shape: Shape) -> str:
    has_default = shape.form != "spec" and shape.default not in (None, "", [], {})
    return json.dumps(shape.default) if has_default else ""


def marks(shape: Shape) -> list[str]:
    return [mark for trait, mark in MARKS.items() if trait in shape.traits]


def other_names(model: type[Spec], key: str) -> list[str]:
    """A sentence for each alias, apart from AWS's own spelling of the key."""
    aliases = (alias for alias, meant in model.aliases.items() if meant == key)
    return [f"Also `{alias}`." for alias in aliases if alias != key.replace("_", "")]
