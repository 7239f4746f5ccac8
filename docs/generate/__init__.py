"""`make reference`: the key reference, the JSON Schema, and the regular functions and states."""

import json
from pathlib import Path

from docs.generate import regular
from docs.generate.reference import reference
from docs.generate.schema import schema
from saltinfra.boundary.services import MODULES, service_class

DOCS = Path(__file__).resolve().parent.parent


def generated() -> dict[Path, str]:
    services = {key: service_class(key) for key in MODULES}
    kinds = {key: regular.kinds_of(key, service) for key, service in services.items()}
    return {
        **{DOCS / f"reference/{key}.md": reference(key, services[key], kinds[key]) for key in services},
        DOCS / "reference/pillar.schema.json": json.dumps(schema(services), indent=1) + "\n",
        DOCS.parent / "_utils/saltinfra/boundary/generated.py": regular.source(services, kinds),
    }
