"""The old `maas` module's pipeline: the region one key at a time, then the machines one stage at a time."""

import glob
import logging
from collections import Counter
from dataclasses import replace
from typing import Any

from saltinfra.core.bundles import remarks_in
from saltinfra.core.call import Call
from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.messages import UNKNOWN
from saltinfra.core.plan import Change, Events, Failed, Note, Obj, Path, Step
from saltinfra.core.reading import canonical
from saltinfra.core.values import Seconds
from saltinfra.maas.groups.machine_groups import MachineGroups
from saltinfra.maas.legacy.adapter import keys_of, region, succeeded
from saltinfra.maas.machines.lookup import machines_by
from saltinfra.maas.machines.machines import Machines
from saltinfra.maas.machines.spec import hostname_in
from saltinfra.maas.machines.stages import Names, Statuses, declared_entries, only_machines, run_stage, watch
from saltinfra.maas.machines.status import INSTALLED, Status, condition
from saltinfra.maas.service import Maas
from saltinfra.maas.tree import Attempts

log = logging.getLogger(__name__)

SECONDS_FOR_MACHINES = 7200  # unless `wait_timeout` is set


def _chosen(call: Call, texts: tuple[Any, ...]) -> list[str]:
    """The names in a function's `*args`, which may have commas between them."""
    return [name for text in texts if text for name in call.names("names", text) or ()]


def process(call: Call, key: str, names: tuple[Any, ...] = ()) -> Obj:
    """Applies one key of `region`, or only the named entries under it."""
    parts = [f"{key}:{glob.escape(name)}" for name in _chosen(call, names)] or [key]
    return _converge(call, key, parts if _declared(call, key) else [])


def process_fabrics(call: Call) -> Obj:
    """Applies the fabrics without their VLANs, whose DHCP needs the subnets that come next."""
    for fabric in _fabrics(call):
        for key in [key for key in fabric if canonical(key) == "vlans"]:
            del fabric[key]
    return process(call, "fabrics")


def process_subnets(call: Call) -> Obj:
    """Applies the subnets, and the VLANs that they are on."""
    parts = ["subnets"] if _declared(call, "subnets") else []
    if any(keys_of(fabric).get("vlans") for fabric in _fabrics(call)):
        parts.append("fabrics:*:vlans")
    return _converge(call, "subnets", parts)


def _converge(call: Call, key: str, parts: list[str]) -> Obj:
    call.expect_no_more()
    if not parts:
        return _old_result({}, set())
    root = f"{call.operations.root[0]}:region:"
    report = succeeded(call.operations.converge(call.tree, call.test, [glob.escape(root) + p for p in parts]))
    created = {change["path"] for change in report["changes"] if change["action"] in ("create", "upload")}
    prefix = f"{root}{'domains' if key == 'domain' else key}:"
    names = {path: path.removeprefix(prefix) for path in report["resources"] if path.startswith(prefix)}
    return _old_result(names, created)


def _declared(call: Call, key: str) -> Any:
    return keys_of(keys_of(call.tree).get("region")).get(key)


def _fabrics(call: Call) -> list[Obj]:
    fabrics = _declared(call, "fabrics")
    return [each for each in fabrics.values() if isinstance(each, dict)] if isinstance(fabrics, dict) else []


def _old_result(names: dict[str, str], changed: set[str]) -> Obj:
    """`names` has the resources' names by path. Those that were not `changed` count as `updated`."""
    return {
        "success": [name for path, name in names.items() if path in changed],
        "updated": [name for path, name in names.items() if path not in changed],
        "errors": {},
    }


def plan_region(maas: Maas) -> Events:
    machines = maas.kind(Machines).collection
    machines.entries, machines.is_exhaustive = None, False
    maas.kind(MachineGroups).collection.entries = None
    return maas.plan()


def plan_addresses(maas: Maas, machines: Names | None = None) -> Events:
    """A machine that cannot have its interfaces yet fails, or the pipeline would deploy it without them."""
    events = list(run_stage(maas, "interfaces", machines))
    yield from events
    depth = len(maas.root) + len(Machines.place)
    skipped = {
        event.path[depth]
        for event in remarks_in(events)
        if isinstance(event, Note) and event.topic == "drift"
    }
    declared = declared_entries(maas)
    names = [name for name in sorted(skipped) if declared[name].interfaces]
    for item in only_machines(maas, names).collection.items if names else ():
        if item.live is None:
            yield _unless_enlisted_first(item.path)
        elif item.live["status"] not in {Status.READY, *INSTALLED}:
            yield Failed(item.path, InfraError(f"is {condition(item.live)}, not Ready"))


def _unless_enlisted_first(path: Path) -> Step:
    """A preview cannot see the machines that earlier states will enlist."""
    forecast = Change(path, "interface", "configure", {"interfaces": None}, {"interfaces": UNKNOWN})
    failed = Failed(path, InfraError("is not enlisted", Failure.MISSING))
    return Step(path, [forecast], then=lambda: iter([failed]))


def plan_wait(
    maas: Maas,
    req_status: Statuses,
    machines: Names | None = None,
    ignore_machines: Names | None = None,
    timeout: Seconds | None = None,
    attempts: Attempts | None = None,
) -> Events:
    declared, ignored = declared_entries(maas), [*(ignore_machines or ())]
    if machines is None and Status.READY not in req_status:  # no stage takes these any further
        ignored += [key for key, entry in declared.items() if entry.status == "ready"]
    attempts = attempts or maas.declared.region.timeout.attempts
    return watch(maas, req_status, machines, ignored, timeout, attempts, _dead_ends(req_status))


def _dead_ends(wanted: list[Status]) -> dict[Status, str]:
    """The statuses that no stage takes a machine out of while the pipeline waits, and what to do."""
    in_use = ", and nothing in the pipeline releases it; `wait_for_ready_or_deployed` accepts both"
    idle = ", and nothing is deploying it; `maas.machines.deploy` starts that, or says why it does not"
    rescue = {Status.RESCUE_MODE: "; `maasng.unrescue_machine` ends that"}
    if set(wanted) == {Status.READY}:
        return (
            rescue
            | dict.fromkeys(INSTALLED, in_use)
            | {Status.ALLOCATED: ", and nothing in the pipeline releases it"}
        )
    if set(wanted) == {Status.DEPLOYED}:
        return rescue | dict.fromkeys([Status.READY, Status.ALLOCATED], idle)
    if set(wanted) == {Status.READY, Status.DEPLOYED}:
        return rescue | {Status.ALLOCATED: idle}
    return {}


def await_status(call: Call) -> Obj:
    """An argument that is null, empty or 0 counts as left out. The waiter sets its own `poll_time`."""
    given = {key: value for key, value in call.arguments.items() if value and key != "poll_time"}
    settings = {"wait_timeout": SECONDS_FOR_MACHINES} | call.operations.settings
    operations = replace(call.operations, settings=settings)
    return operations.act(plan_wait, {"req_status": "Ready"} | given, call.test, call.tree)


def wait_for_machine_status(call: Call) -> bool | None:
    report = _logged(await_status(call))
    return None if call.test and report["awaited"] else True


def process_machines(call: Call, names: tuple[Any, ...]) -> Obj:
    return _summary(_stage(call, run_stage, names, stage="enlist"), only="create")


def assign_addresses(call: Call, names: tuple[Any, ...]) -> Obj:
    return _summary(_stage(call, plan_addresses, names))


def deploy_machines(call: Call, names: tuple[Any, ...]) -> Obj:
    return _summary(_stage(call, run_stage, names, stage="deploy"))


def machines_status(call: Call, names: tuple[Any, ...]) -> Obj:
    maas, hostnames = region(call), [hostname_in(name) for name in _chosen(call, names)]
    found = machines_by(maas, "hostname", hostnames) if hostnames else maas.read(Machines.endpoint)
    machines = [
        {"hostname": machine["hostname"], "system_id": machine["system_id"], "status": machine["status_name"]}
        for machine in found
    ]
    return {"machines": machines, "summary": dict(Counter(machine["status"] for machine in machines))}


def _stage(call: Call, plan: Any, names: tuple[Any, ...], **arguments: Any) -> Obj:
    call.expect_no_more()
    arguments["machines"] = _chosen(call, names) or None
    return _logged(call.operations.act(plan, arguments, call.test, call.tree))


def _logged(report: Obj) -> Obj:
    """The old results have no room for warnings, or for why a machine was skipped."""
    for remark in report["warnings"] + report["drift"]:
        log.warning("%s: %s", remark["path"], remark["comment"])
    return succeeded(report)


def _summary(report: Obj, only: str | None = None) -> Obj:
    """`success` has the machines that were changed, or those that got the action `only`."""
    done = {change["resource"] for change in report["changes"] if only in (None, change["action"])}
    return _old_result({path: path.rpartition(":")[2] for path in report["resources"]}, done)
