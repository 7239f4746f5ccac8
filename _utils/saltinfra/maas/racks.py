"""Rack controllers. They register themselves: we look them up, and wait for them to hold the images."""

from typing import TYPE_CHECKING

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.plan import Change, Events, Obj, Step
from saltinfra.core.wait import Wait

if TYPE_CHECKING:
    from saltinfra.maas.service import Maas


def find_rack(maas: "Maas", reference: str) -> Obj:
    racks = maas.read("rackcontrollers/")
    for rack in racks:
        if reference.lower() in (rack[key].lower() for key in ("hostname", "fqdn", "system_id")):
            return rack
    names = ", ".join(rack["hostname"] for rack in racks)
    raise InfraError(
        f"there is no rack controller `{reference}`; MAAS has {names or 'none'}", Failure.MISSING
    )


def racks_copy_images(maas: "Maas") -> bool:
    """From MAAS 3.5, a rack fetches an image when a machine asks for it, and always claims to be synced."""
    return maas.client.version < (3, 5)


def rack_images(maas: "Maas", rack: Obj) -> Obj:
    images: Obj = maas.client.get(f"rackcontrollers/{rack['system_id']}/", op="list_boot_images")
    return images


def copy_images_to_racks(maas: "Maas") -> Events:
    """What follows a change of images. A rack that is down catches up when it returns."""
    if racks_copy_images(maas):
        maas.client.post("rackcontrollers/", op="import_boot_images")
        for rack in maas.read("rackcontrollers/"):
            yield _until_synced(maas, rack, ("synced", "unknown"))


def sync_racks(maas: "Maas", rack: str | None = None, wait: bool = True, start: bool = True) -> Events:
    """Have one rack, or all, copy the region's images."""
    racks = [find_rack(maas, rack)] if rack else maas.read("rackcontrollers/")
    for one in racks if racks_copy_images(maas) else ():
        yield _sync(maas, one, wait, start)


def _sync(maas: "Maas", rack: Obj, wait: bool, start: bool) -> Step:
    path = (*maas.root, "racks", rack["hostname"])
    step = Step(path, then=lambda: iter([_until_synced(maas, rack, ("synced",))] if wait else []))
    if start:
        step.changes = [Change(path, "rack", "sync")]
        step.write = lambda: maas.client.post(
            f"rackcontrollers/{rack['system_id']}/", op="import_boot_images"
        )
        step.again = lambda: iter(
            []
            if rack_images(maas, rack)["status"] in ("syncing", "synced")
            else [_sync(maas, rack, wait, start)]
        )
    return step


def _until_synced(maas: "Maas", rack: Obj, statuses: tuple[str, ...]) -> Wait:
    name = rack["hostname"]
    return Wait(
        f"the rack {name} to copy the images",
        lambda keys: {name: rack_images(maas, rack)["status"]},
        name,
        statuses.__contains__,
    )
