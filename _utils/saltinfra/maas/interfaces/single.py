"""One interface of one machine, for the execution functions and states."""

from typing import Any

from saltinfra.core.bundles import guarded
from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.messages import some
from saltinfra.core.plan import Events, Note, Obj, Resource
from saltinfra.core.reading import Reader
from saltinfra.maas.interfaces.plan import plan_interfaces
from saltinfra.maas.interfaces.spec import Interface
from saltinfra.maas.machines.lookup import find_machine
from saltinfra.maas.machines.status import why_left_alone
from saltinfra.maas.machines.steps import as_drift
from saltinfra.maas.session import MaasSession


def list_interfaces(maas: MaasSession, machine: str) -> list[Obj]:
    return list(find_machine(maas, machine)["interface_set"])


def get_interface(maas: MaasSession, name: str, machine: str) -> Obj:
    by_name = {obj["name"]: obj for obj in list_interfaces(maas, machine)}
    if name not in by_name:
        raise InfraError(f"{machine} has no interface `{name}`, only {some(by_name, 20)}", Failure.MISSING)
    return by_name[name]


def converge(maas: MaasSession, name: str, machine: str, must_be_new: bool = False, **entry: Any) -> Events:
    path = (*maas.root, "region", "machines", machine, "interfaces", name)
    reader = Reader(maas.declared.ignore_unknown_keys)
    spec = reader.read(Interface, entry, path)
    yield Resource(path, "interface")
    yield from reader.warnings
    yield from reader.errors

    def plan(spec: Interface) -> Events:
        try:
            live = find_machine(maas, machine)
        except InfraError as error:
            if spec.absent and error.failure is Failure.MISSING:
                return
            raise
        if must_be_new and any(obj["name"] == (spec.name or name) for obj in live["interface_set"]):
            raise InfraError("the interface exists already")
        if must_be_new and not spec.parents:
            raise InfraError(
                "only a bond, VLAN interface or bridge can be created; give its `type` and `parents`"
            )
        events = plan_interfaces(maas, {name: spec}, live, path[:-1], prune=False)
        if reason := why_left_alone(live):
            events = list(as_drift(events, reason))
        yield from (
            event for event in events if not (isinstance(event, Note) and event.topic == "undeclared")
        )

    if spec:
        yield from guarded(path, plan(spec))
