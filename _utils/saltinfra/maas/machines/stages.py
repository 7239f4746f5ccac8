"""Parts of a run for pipelines: one stage of the pillar's machines, and a wait for any machines."""

import re
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Annotated, Any

from pydantic import BeforeValidator

from saltinfra.core.bundles import guarded, in_turn
from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.messages import did_you_mean
from saltinfra.core.plan import Events, Failed, Obj, Resource, Step, dotted
from saltinfra.core.planning.item import Item
from saltinfra.core.planning.planner import plan_collection
from saltinfra.core.values import Seconds
from saltinfra.core.wait import Wait
from saltinfra.maas.groups.machine_groups import MachineGroups
from saltinfra.maas.machines.life_cycle import LifeCycle
from saltinfra.maas.machines.machines import Machines
from saltinfra.maas.machines.results import failed_script, where_to_look
from saltinfra.maas.machines.spec import Machine, Stage, hostname_in
from saltinfra.maas.machines.status import BY_STATUS, FAILED, Status, condition
from saltinfra.maas.machines.transitions import COMMISSION, DEPLOY, Transition, TransitionSteps
from saltinfra.maas.machines.writer import MachineWriter
from saltinfra.maas.session import MaasSession
from saltinfra.maas.tree import Attempts


def _names(value: Any) -> list[str]:
    parts = value if isinstance(value, list) else re.split("[,|]", str(value))
    return [name for part in parts if (name := str(part).strip())]


def _statuses(value: Any) -> list[Status]:
    if not _names(value):
        raise ValueError("should name at least one status")
    return [Status.named(name) for name in _names(value)]


Names = Annotated[list[str], BeforeValidator(_names)]
Statuses = Annotated[list[Status], BeforeValidator(_statuses)]


def only_machines(maas: MaasSession, names: Iterable[str], **keys: Any) -> Machines:
    """The kind, in a session that plans those machines alone.

    Each has its pillar entry or its group's if there is one, with `keys` laid over it.
    """
    names, declared = list(names), maas.kind(Machines).collection.declared
    by_hostname = {hostname_in(key): key for key in declared}
    members = maas.kind(MachineGroups).entries_of(
        it for it in map(hostname_in, names) if it not in by_hostname
    )
    declared, by_hostname = declared | members, by_hostname | {name: name for name in members}
    unlisted = Machine.model_construct(existing=True)
    chosen = (by_hostname.get(hostname_in(name), name) for name in names)
    return with_entries(maas, {key: declared.get(key, unlisted).model_copy(update=keys) for key in chosen})


def with_entries(maas: MaasSession, entries: dict[str, Machine]) -> Machines:
    """The kind, in a session that reads MAAS afresh and plans only these entries."""
    declared = maas.kind(Machines).identities.named
    region = maas.declared.region.model_copy(update={"machines": declared | entries})
    part = type(maas)(maas.root, maas.declared.model_copy(update={"region": region}), maas.context)
    part.tree = type(maas.tree).model_construct(
        region=type(region).model_construct().model_copy(update={"machines": entries})
    )
    part.is_partial, part.secrets, part.salt_version = True, maas.secrets, maas.salt_version
    return part.kind(Machines)


def declared_entries(maas: MaasSession) -> dict[str, Machine]:
    """The pillar's machines, with the members that its groups have now."""
    if not maas.declared.region.enabled:
        return {}
    members = maas.cached("members of groups", maas.kind(MachineGroups).member_entries)
    return maas.kind(Machines).collection.declared | members


def run_stage(maas: MaasSession, stage: Stage, machines: Names | None = None) -> Events:
    declared = declared_entries(maas)
    hostnames = set(map(hostname_in, declared))
    for name in machines if machines and maas.declared.region.enabled else ():
        if hostname_in(name) not in hostnames:
            raise InfraError(f"the pillar declares no machine `{name}`{did_you_mean(name, declared)}")
    if not declared:
        return
    kind = only_machines(maas, declared if machines is None else machines)
    collection = kind.collection
    if stage == "enlist":
        yield from MachineWriter(kind, stage).collection(plan_collection(kind))
        return

    def each_machine() -> Events:
        for item in collection.items:
            yield from guarded(item.path, _later_stage(kind, item, stage))

    yield from (Resource(collection.path_of(name), kind.noun) for name in collection.entries or ())
    yield from guarded(collection.path, each_machine())


def _later_stage(kind: Machines, item: Item[Machine], stage: Stage) -> Events:
    """The stages after enlistment leave a machine's own record alone, and delete no machine."""
    if item.error:
        raise item.error
    if item.spec.absent:
        return
    if item.live is None:
        yield item.drift("skipped, because it is not enlisted")
    else:
        kind.identities.check_macs(item)
        yield in_turn(LifeCycle(kind, item, stage).plan())


def wait_for(
    maas: MaasSession,
    status: Statuses,
    machines: Names | None = None,
    ignore: Names | None = None,
    timeout: Seconds | None = None,
    attempts: Attempts = 1,
) -> Events:
    """Waits for the machines, by default the pillar's, even while nothing is taking them to that status.

    Someone else may be about to start that.
    """
    return watch(maas, status, machines, ignore, timeout, attempts, hopeless={})


def watch(
    maas: MaasSession,
    status: list[Status],
    machines: list[str] | None,
    ignore: list[str] | None,
    timeout: float | None,
    attempts: int,
    hopeless: Mapping[Status, str],
) -> Events:
    """Waits for each machine until it has a wanted status, has failed, or has a status in `hopeless`.

    `hopeless` has, for each such status, the text to add to the error.
    The result's `machines` has each one's last status, and `awaited` names those that had to be waited for.
    """
    if machines is None:
        machines = [key for key, entry in declared_entries(maas).items() if not entry.absent]
    ignored = set(map(hostname_in, ignore or ()))
    kind = only_machines(
        maas, (name for name in machines if hostname_in(name) not in ignored), attempts=attempts
    )
    timeouts = maas.declared.region.timeout
    limit = "deployed" if Status.DEPLOYED in status else "ready"
    timeout_name = "timeout" if timeout else f"region:timeout:{limit}"
    timeout = timeout or getattr(timeouts, limit)
    seen = maas.outputs["machines"] = {}
    awaited = maas.outputs["awaited"] = []
    maas.outputs["path"] = dotted(kind.collection.path)  # so that a state names each machine

    def wait(item: Item[Machine], transitions: TransitionSteps) -> Events:
        """One machine's wait, with further attempts after a failure where its entry allows them."""

        def has_ended(machine: Obj | None) -> bool:
            if machine is None:
                raise InfraError("the machine was deleted during the wait")
            item.live, seen[item.name] = machine, machine["status_name"]
            return machine["status"] in {*status, *hopeless, *FAILED, Status.BROKEN}

        goal, id = " or ".join(each.label for each in status), item.obj["system_id"]
        what = f"{item.name} to be {goal}"
        yield Wait(
            what,
            kind.reader.poll,
            id,
            has_ended,
            condition,
            timeout,
            counted=BY_STATUS,
            timeout_name=timeout_name,
        )
        if item.obj["status"] in status:
            return
        failed = _to_try_again(kind, item, status)
        if not failed:
            why = hopeless.get(item.obj["status"]) or failed_script(kind.client, item.obj) + where_to_look(
                item.obj
            )
            raise InfraError(f"is {condition(item.obj)}, not {goal}{why}")
        yield from transitions.failed(failed, lambda: wait(item, transitions))

    for item in kind.collection.items:
        yield Resource(item.path, kind.noun)
        if item.error or item.live is None:
            missing = InfraError(f"there is no machine `{item.name}`", Failure.MISSING)
            yield Failed(item.path, item.error or missing)
            continue
        seen[item.name] = item.obj["status_name"]
        if item.obj["status"] not in status:
            awaited.append(item.name)
            yield Step(item.path, then=partial(wait, item, TransitionSteps(kind, item)))


def _to_try_again(kind: Machines, item: Item[Machine], wanted: list[Status]) -> Transition | None:
    """The transition that has failed, if another attempt is allowed and would lead to a wanted status."""
    # Only the pillar knows the user data and the BMC's account, which another attempt needs.
    may_retry = item.spec.attempts != 1 and not item.spec.existing and kind.service.declared.provision
    for transition in (COMMISSION, DEPLOY) if may_retry else ():
        if transition.retried == item.obj["status"] and transition.ends[0] in wanted:
            return None if kind.reader.other_owner(item.obj) else transition
    return None
