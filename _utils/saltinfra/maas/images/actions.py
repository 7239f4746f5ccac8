"""Imports and rack syncs that are asked for by a function call."""

from saltinfra.core.plan import Change, Events, Obj, Step
from saltinfra.maas.images.importing import IMAGES, RESOURCES, Import, is_importing, order, until_idle
from saltinfra.maas.racks import find_rack, rack_images, racks_copy_images, until_synced
from saltinfra.maas.service import Maas


def import_images(maas: Maas, wait: bool = True) -> Events:
    sources = maas.read("boot-sources/")
    selections = [s for source in sources for s in maas.read(f"boot-sources/{source['id']}/selections/")]
    path = (*maas.root, IMAGES)
    changes = [Change(path, IMAGES, "import")]
    expected = [selection for selection in selections if selection["os"] and selection["release"]]
    yield Step(path, changes, then=Import(maas, path, changes, expected, wait).plan)


def stop_import(maas: Maas, wait: bool = True) -> Events:
    path = (*maas.root, IMAGES)
    if is_importing(maas):
        yield Step(
            path,
            [Change(path, "import", "stop")],
            write=lambda: order(maas, RESOURCES, "stop_import"),
            then=lambda: iter([until_idle(maas)] if wait else []),
            again=lambda: stop_import(maas, wait),
        )


def sync_racks(maas: Maas, rack: str | None = None, wait: bool = True, start: bool = True) -> Events:
    """Have one rack, or all, copy the region's images."""
    racks = [find_rack(maas, rack)] if rack else maas.read("rackcontrollers/")
    for one in racks if racks_copy_images(maas) else ():
        yield _sync(maas, one, wait, start)


def _sync(maas: Maas, rack: Obj, wait: bool, start: bool) -> Step:
    path = (*maas.root, "racks", rack["hostname"])
    step = Step(path, then=lambda: iter([until_synced(maas, rack, ("synced",))] if wait else []))
    if start:
        step.changes = [Change(path, "rack", "sync")]
        step.write = lambda: order(maas, f"rackcontrollers/{rack['system_id']}/", "import_boot_images")
        step.again = lambda: iter(
            []
            if rack_images(maas, rack)["status"] in ("syncing", "synced")
            else [_sync(maas, rack, wait, start)]
        )
    return step
