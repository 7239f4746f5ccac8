"""The old formula's machine functions."""

from typing import Any

from saltinfra.core.call import Call
from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Obj
from saltinfra.maas.legacy.adapter import keyed, or_error, outcome, region
from saltinfra.maas.machines import actions, provisioning
from saltinfra.maas.machines.lookup import find_machine
from saltinfra.maas.machines.status import Status

PROVISIONING: dict[str, Any] = {
    "commission": provisioning.commission,
    "deploy": provisioning.deploy,
    "release": provisioning.release,
}


def list_machines(call: Call, status_filter: Any) -> dict[str, Obj]:
    try:
        statuses = [Status.named(name) for name in call.names("status_filter", status_filter or None) or ()]
    except ValueError as error:
        raise InfraError(str(error)) from None
    machines = region(call).client.get("machines/")
    return keyed((m for m in machines if not statuses or m["status"] in statuses), "hostname")


def get_machine(call: Call, hostname: Any) -> Any:
    return or_error(lambda: find_machine(region(call), call.name(hostname)), lambda text: {0: text})


def delete_machine(call: Call, hostname: Any) -> Obj:
    entry = call.arguments | {"absent": True}
    report = call.operations.converge_one("machine", call.name(hostname), entry, call.test)
    return _told(report, f"Machine {hostname}", "deleted")


def action_machine(call: Call, hostname: Any, action: Any, comment: Any) -> Obj:
    """Like MAAS's own operations, these return without waiting."""
    op = call.name(action).strip().lower().replace("-", "_")
    arguments = call.arguments | {"name": call.name(hostname), "comment": comment, "wait": False}
    if op in PROVISIONING:
        report = call.operations.act(PROVISIONING[op], arguments, call.test, call.tree)
    else:
        report = call.operations.act(actions.act, arguments | {"op": op}, call.test, {})
    return _told(report, f"Machine {hostname}", f"given the action {op}")


def _told(report: Obj, subject: str, done: str) -> Obj:
    """The old result has no room for drift, so a write that was withheld is an error."""
    withheld = [] if report["changes"] else report["drift"]
    return {"new": outcome(report | {"errors": report["errors"] + withheld}, subject, done)}
