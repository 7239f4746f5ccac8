"""JSON Schema for a pillar file. It knows keys and simple values; `validate` checks the rest.

Many blocks have a short form, such as a name or a list, so nothing is required to be a mapping.
"""

from typing import Any

from docs.generate.docstrings import Meanings
from saltinfra.core.plan import Obj
from saltinfra.core.service import Service
from saltinfra.core.spec import Shape, Spec, shapes

# Numbers and booleans may be quoted, and text need not be.
TYPES: dict[type, Obj] = {
    str: {"type": ["string", "integer", "null"]},
    int: {"type": ["integer", "string", "null"], "pattern": r"^-?\d+$"},
    float: {"type": ["number", "string", "null"], "pattern": r"^-?[\d.]+$"},
    bool: {"type": ["boolean", "string", "null"]},
}


def schema(services: dict[str, type[Service[Any]]]) -> Obj:
    definitions: Obj = {}

    def of(shape: Shape, meanings: Meanings) -> Obj:
        if shape.form == "spec":
            name = f"{shape.type.__module__.removeprefix('saltinfra.')}.{shape.type.__name__}"
            if name not in definitions:
                definitions[name] = {}  # a block may hold itself
                definitions[name] = block(shape.type, meanings)
            return {"$ref": f"#/$defs/{name}"}
        if shape.item and shape.form == "list":
            return {"items": of(shape.item, meanings)}
        if shape.item:
            return {"additionalProperties": of(shape.item, meanings)}
        if shape.form == "choice":
            cases = ([c, c.lower(), c.upper()] if isinstance(c, str) else [c, str(c)] for c in shape.choices)
            return {"enum": [*dict.fromkeys(spelling for case in cases for spelling in case), None]}
        return TYPES.get(shape.type, {})

    def block(model: type[Spec], meanings: Meanings) -> Obj:
        keys = {
            key: of(shape, meanings) | ({"description": text} if (text := meanings.of(model, key)) else {})
            for key, shape in shapes(model).items()
        }
        keys |= {alias: keys.get(key, {}) for alias, key in model.aliases.items()}
        keys |= {key: {} for key in sorted(model.foreign)}
        # AWS's spellings and DNS record types have capitals.
        return {"properties": keys, "patternProperties": {"[A-Z]": {}}, "additionalProperties": False}

    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "A pillar for saltext-infra",
        "properties": {
            key: of(Shape("spec", service.tree_spec), Meanings(service)) for key, service in services.items()
        },
        "$defs": definitions,
    }
