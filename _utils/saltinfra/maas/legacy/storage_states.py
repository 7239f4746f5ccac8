"""What the old storage states do: each declares one part of a machine's layout."""

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.plan import Events, Failed, Note, Obj, Resource
from saltinfra.core.reading import Reader
from saltinfra.maas.machines.holds import why_left_alone
from saltinfra.maas.machines.lookup import find_machine
from saltinfra.maas.service import Maas
from saltinfra.maas.storage.export import ready_made_type
from saltinfra.maas.storage.live import read_storage
from saltinfra.maas.storage.plan import steps_between
from saltinfra.maas.storage.spec import DiskLayout
from saltinfra.maas.storage.wanted import WantedStorage


def plan_part(maas: Maas, hostname: str, disk_layout: Obj) -> Events:
    """A machine that is missing or not Ready is no failure, so that a deployed fleet can be re-applied."""
    path = (*maas.root, "region", "machines", hostname, "disk_layout")
    yield Resource(path, "storage")
    reader = Reader(maas.declared.ignore_unknown_keys)
    layout = reader.read(DiskLayout, disk_layout, path)
    yield from reader.warnings
    yield from reader.errors
    if layout is None:
        return
    try:
        machine = find_machine(maas, hostname)
    except InfraError as error:
        if error.failure is not Failure.MISSING:
            raise
        yield Note("drift", path, str(error))
        return
    live, reason = read_storage(maas, machine), why_left_alone(machine)
    # A bare `custom` clears the way for the states after it. Once they have run, it must not do so again.
    if layout.type == "custom" and not layout.has("disk") and not ready_made_type(maas, live):
        layout = layout.model_copy(update={"type": None})
    try:
        draft = WantedStorage(maas, layout, live, keep_volumes=not layout.type)
        steps = steps_between(maas, live, draft.storage, path, draft.resolved.path_of)
    except InfraError as error:
        yield Note("drift", path, f"{reason}; {error}") if reason else Failed(path, error)
        return
    if reason and steps:
        yield Note("drift", path, f"the storage of {hostname}: {reason}")
    else:
        yield from steps
