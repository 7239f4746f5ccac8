"""Imports and rack syncs that are asked for by a function call."""

from saltinfra.core.bundles import retried
from saltinfra.core.plan import Bundle, Change, Events, Obj, Step
from saltinfra.maas.images.importing import RESOURCES, Import, is_importing, send_command, until_idle
from saltinfra.maas.racks import find_rack, rack_images, racks_copy_images, until_synced
from saltinfra.maas.session import MaasSession
from saltinfra.maas.step_keys import IMAGES


def import_images(maas: MaasSession, wait: bool = True) -> Events:
    sources = maas.read("boot-sources/")
    selections = [s for source in sources for s in maas.read(f"boot-sources/{source['id']}/selections/")]
    path = (*maas.root, IMAGES)
    changes = [Change(path, IMAGES, "import")]
    expected = [selection for selection in selections if selection["os"] and selection["release"]]
    yield Step(path, changes, then=Import(maas, path, changes, expected, wait).plan)


def stop_import(maas: MaasSession, wait: bool = True) -> Events:
    path = (*maas.root, IMAGES)
    step = Step(
        path,
        [Change(path, "import", "stop")],
        write=lambda: send_command(maas, RESOURCES, "stop_import"),
        then=lambda: iter([until_idle(maas)] if wait else []),
    )
    yield retried(lambda: [step] if is_importing(maas) else [])


def sync_racks(maas: MaasSession, rack: str | None = None, wait: bool = True, start: bool = True) -> Events:
    """Have one rack, or all, copy the region's images."""
    racks = [find_rack(maas, rack)] if rack else maas.read("rackcontrollers/")
    for one in racks if racks_copy_images(maas) else ():
        yield _sync(maas, one, wait, start)


def _sync(maas: MaasSession, rack: Obj, wait: bool, start: bool) -> Step | Bundle:
    path, url = (*maas.root, "racks", rack["hostname"]), f"rackcontrollers/{rack['system_id']}/"

    def then() -> Events:
        return iter([until_synced(maas, rack, ("synced",))] if wait else [])

    if not start:
        return Step(path, then=then)
    changes = [Change(path, "rack", "sync")]
    step = Step(path, changes, lambda: send_command(maas, url, "import_boot_images"), then)
    return retried(
        lambda: [] if rack_images(maas, rack)["status"] in ("syncing", "synced") else [step], planned=[step]
    )
