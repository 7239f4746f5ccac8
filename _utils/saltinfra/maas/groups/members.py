"""A group's members as ordinary machines, and the steps that put its tag on or take it off."""

from collections.abc import Callable
from typing import Any

from saltinfra.core.http import segment
from saltinfra.core.plan import Bundle, Change, Obj, Path, Step
from saltinfra.core.sources import GROUP_TAG_PREFIX
from saltinfra.maas.groups.machine_groups import MachineGroups
from saltinfra.maas.machines.machines import Machines
from saltinfra.maas.machines.stages import with_entries
from saltinfra.maas.machines.steps import until_done
from saltinfra.maas.session import MaasSession


def group_machines(maas: MaasSession, name: str, **keys: Any) -> Machines:
    """The kind, in a session that plans the group's members alone; its `collection.items` are by hostname.

    Each has the group's template with `keys` laid over it, and is written only while it has the group's tag.
    A member that has an entry of its own, or a second group, is left out.
    """
    groups = maas.kind(MachineGroups)
    entry = groups.declared(name).machine.model_copy(update=keys)
    kind = with_entries(maas, {})
    kind.add_members(GROUP_TAG_PREFIX + name, filter(groups.is_governed, groups.members(name)), entry)
    return kind


def retagged(machine: Obj, tag: str, is_on: bool) -> Obj:
    """The machine as it will be with the tag, or without it."""
    others = [name for name in machine["tag_names"] if name != tag]
    return machine | {"tag_names": [*others, tag] if is_on else others}


def tag_change(kind: Machines, machine: Obj, tag: str, is_on: bool) -> Change:
    old, new = ({"tags": sorted(it["tag_names"])} for it in (machine, retagged(machine, tag, is_on)))
    return Change(
        kind.collection.path_of(machine["hostname"]), "machine", "tag" if is_on else "untag", old, new
    )


def tagging(
    kind: Machines,
    path: Path,
    machines: list[Obj],
    tag: str,
    is_on: bool,
    check: Callable[[], None] = lambda: None,
) -> Bundle:
    """One request for all the machines, so that a run cannot stop with only some of them done."""
    ids = [machine["system_id"] for machine in machines]

    def send() -> None:
        check()
        kind.client.post(f"tags/{segment(tag)}/", {"add" if is_on else "remove": ids}, op="update_nodes")

    def is_done() -> bool:
        return all((tag in machine["tag_names"]) == is_on for machine in kind.reader.poll(ids).values())

    return until_done(Step(path, [tag_change(kind, it, tag, is_on) for it in machines], send), is_done)
