"""The results of a machine's latest scripts, with the fields that say which failed and why."""

from sandbox.maas.errors import Refusal
from sandbox.maas.nodes.fleet import may_use, to_read
from sandbox.maas.nodes.machine import Machine
from sandbox.maas.routing import Call, route
from sandbox.maas.store import Json


@route("GET", "nodes/{system_id}/results/{name}/")
def current_results(call: Call, system_id: str, name: str) -> Json:
    machine, kind = to_read(call, system_id, Machine), name.removeprefix("current-")
    if not may_use(call, machine):
        raise Refusal(403)
    runs = {
        "commissioning": machine.commissioning,
        "testing": machine.testing,
        "installation": machine.installation,
    }
    if kind not in runs:
        raise Refusal(404, "No ScriptSet matches the given query.")
    run, wanted = runs[kind], call.query.get("filters")
    if run.id is None:
        raise Refusal(400, f"No current {kind} script set exists for this node.")
    chosen = (s for s in run.scripts if not wanted or {s.name, str(s.id)} & set(wanted.split(",")))
    return {
        "id": run.id,
        "system_id": system_id,
        "type_name": kind.capitalize(),
        "status_name": run.result,
        "results": [script.json("include_output" in call.query) for script in chosen],
    }
