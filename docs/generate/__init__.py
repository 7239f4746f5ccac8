"""`make reference`: the key reference and the JSON Schema, from the models that read the pillar."""

import json
from pathlib import Path

from docs.generate.reference import reference
from docs.generate.schema import schema
from saltinfra.boundary.services import MODULES, service_class

DOCS = Path(__file__).resolve().parent.parent


def generated() -> dict[Path, str]:
    trees = {key: service_class(key).tree_spec for key in MODULES}
    pages = {DOCS / "reference" / f"{key}.md": reference(key, tree) for key, tree in trees.items()}
    return pages | {DOCS / "reference" / "pillar.schema.json": json.dumps(schema(trees), indent=1) + "\n"}
