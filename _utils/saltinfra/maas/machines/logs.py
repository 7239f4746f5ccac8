"""The output of a machine's latest commissioning, tests and installation."""

import re
from base64 import b64decode
from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, Field

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.http import segment
from saltinfra.core.messages import did_you_mean, printable, some
from saltinfra.core.plan import Obj
from saltinfra.core.secrets import scrubbed
from saltinfra.maas.machines.lookup import find_machine
from saltinfra.maas.session import MaasSession

RunType = Literal["commissioning", "testing", "installation"]

MOST_CHARACTERS = 500_000  # of output in one result, which has to cross Salt's event bus

_COLOUR_OR_CURSOR = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")


def machine_log(
    maas: MaasSession,
    name: str,
    type: Annotated[RunType, BeforeValidator(lambda value: str(value).lower())] | None,
    script: Annotated[str, Field(min_length=1)] | None,
    lines: Annotated[int, Field(ge=1)],
) -> dict[str, Obj]:
    """By type, the status and the scripts of the latest run. A type that never ran is left out."""
    machine = find_machine(maas, name)
    paths = {
        run: f"nodes/{segment(machine['system_id'])}/results/current-{run}/"
        for run in ([type] if type else get_args(RunType))
        if machine[f"current_{run}_result_id"]
    }
    if type and not paths:
        raise InfraError(f"`{name}` has no {type} log, because it has had no {type} yet", Failure.MISSING)
    filters = {"filters": script} if script else {}
    runs = {run: maas.client.get(path, include_output=True, **filters) for run, path in paths.items()}
    if script and not (runs := {run: held for run, held in runs.items() if held["results"]}):
        known = sorted({each["name"] for path in paths.values() for each in maas.client.get(path)["results"]})
        hint = did_you_mean(script, known) or f"; it has {some(known, 20) or 'none'}"
        raise InfraError(f"`{name}` has no result of a script `{script}`{printable(hint)}", Failure.MISSING)
    share = MOST_CHARACTERS // max(1, sum(len(held["results"]) for held in runs.values()))
    return {
        run: {
            "status": held["status_name"],
            "scripts": [_script(each) | _output(maas, each, lines, share) for each in held["results"]],
        }
        for run, held in runs.items()
    }


def _script(result: Obj) -> Obj:
    """Of its parameters only the disk is given, because the others can hold a BMC's password."""
    disk = result["parameters"].get("storage", {}).get("value")
    return {
        "name": printable(result["name"]),
        **({"disk": printable(disk["name"])} if isinstance(disk, dict) else {}),
        "status": result["status_name"],
        "exit_status": result["exit_status"],
    }


def _output(maas: MaasSession, result: Obj, most_lines: int, most_characters: int) -> Obj:
    """The end of a script's output. Secrets are hidden first, since one that was cut would not be found."""
    text = _COLOUR_OR_CURSOR.sub("", b64decode(result["output"]).decode(errors="replace"))
    text = scrubbed(text, maas.secrets).rstrip()
    lines = text[max(0, len(text) - most_characters) :].splitlines()
    shown = "\n".join(map(printable, lines[-most_lines:]))
    return {
        "output": shown[max(0, len(shown) - most_characters) :],
        "truncated": len(lines) > most_lines or max(len(text), len(shown)) > most_characters,
    }
