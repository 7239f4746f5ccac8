"""The metadata header of a script, which MAAS reads when the script is uploaded."""

import re

import yaml

from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Obj

HEADER = "the script's `MAAS 1.0 script metadata` header"
_FENCE = re.compile(r"#\s*-+\s*(start|end) maas 1\.0 script metadata\s+-", re.IGNORECASE)


def header_of(script: str) -> Obj:
    lines = script.splitlines()[1:]
    fences = [index for index, line in enumerate(lines) if _FENCE.search(line)]
    start, end, *_ = *fences, len(lines), len(lines)
    between = [line for line in lines[start + 1 : end] if line.strip()]
    if not all("#" in line for line in between):
        raise InfraError(f"every line in {HEADER} should start with `#`; is its `End` line missing?")
    try:
        header = yaml.safe_load("".join(f"{line.partition('#')[2]}\n" for line in between))
    except yaml.YAMLError:
        raise InfraError(f"{HEADER} is not valid YAML") from None
    return header if isinstance(header, dict) else {}
