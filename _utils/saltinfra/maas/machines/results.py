"""Why a commissioning, hardware test or installation failed, from the results of its scripts."""

import logging
from base64 import b64decode

from saltinfra.core.errors import InfraError
from saltinfra.core.http import segment
from saltinfra.core.messages import shortened, some
from saltinfra.core.plan import Obj
from saltinfra.maas.client import MaasClient
from saltinfra.maas.machines.status import Status

log = logging.getLogger(__name__)

RUNS = {
    Status.FAILED_COMMISSIONING: "commissioning",
    Status.FAILED_TESTING: "testing",
    Status.FAILED_DEPLOYMENT: "installation",
}
LAST_LINES, LONGEST_LINE = 5, 200


def failed_script(client: MaasClient, machine: Obj) -> str:
    """A sentence to append to the message about a failed machine, or nothing."""
    run = RUNS.get(machine["status"])
    if not run or not machine[f"current_{run}_result_id"]:
        return ""
    path = f"nodes/{segment(machine['system_id'])}/results/current-{run}/"
    try:
        # The output of a whole commissioning is megabytes, so only that of one script is read.
        failed = [result for result in client.get(path)["results"] if _has_failed(result)]
        shown = failed and client.get(path, filters=failed[0]["id"], include_output=True)["results"]
    except InfraError as error:
        log.warning("%s: its script results could not be read: %s", machine["hostname"], error)
        return ""
    if not shown:
        return ""
    result, lines = shown[0], _last_lines(shown[0]["output"])
    if result["exit_status"] is not None:
        ending = f"exited with status {result['exit_status']}"
    elif run == "installation" and not lines:  # it never started, and the machine's own reason says why
        return ""
    else:
        ending = result["status_name"].lower()
    name = "The installer" if run == "installation" else f"The script {_name(result)}"
    others = f" (also failed: {some(map(_name, failed[1:]))})" if failed[1:] else ""
    return f". {name} {ending}{others}" + (f"; its last lines: {' | '.join(lines)}" if lines else "")


def where_to_look(machine: Obj) -> str:
    """A last sentence for the message about a failed machine. It has no name, so that like errors fold."""
    log_too = "`maasng.machine_log` and " if machine["status"] in RUNS else ""
    return f". For more, run {log_too}`maasng.machine_events`"


def _has_failed(result: Obj) -> bool:
    return bool(result["status_name"].startswith(("Failed", "Timed out")))


def _name(result: Obj) -> str:
    """A disk's test runs once for each disk."""
    disk = result["parameters"].get("storage", {}).get("value")
    return f"`{result['name']}`" + (f" on {disk['name']}" if isinstance(disk, dict) else "")


def _last_lines(output: str) -> list[str]:
    lines = [line for line in b64decode(output).decode(errors="replace").splitlines() if line.strip()]
    printable = ("".join(c if c.isprintable() else " " for c in line) for line in lines[-LAST_LINES:])
    return [shortened(line.strip(), LONGEST_LINE) for line in printable]
