"""Rack controllers. They register themselves: we look them up, and wait for them to hold the images."""

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.plan import Events, Obj
from saltinfra.core.wait import Counted, Wait
from saltinfra.maas.session import MaasSession


def find_rack(maas: MaasSession, reference: str) -> Obj:
    racks = maas.read("rackcontrollers/")
    for rack in racks:
        if reference.lower() in (rack[key].lower() for key in ("hostname", "fqdn", "system_id")):
            return rack
    names = ", ".join(rack["hostname"] for rack in racks)
    raise InfraError(
        f"there is no rack controller `{reference}`; MAAS has {names or 'none'}", Failure.MISSING
    )


def racks_copy_images(maas: MaasSession) -> bool:
    """From MAAS 3.5, a rack fetches an image when a machine asks for it, and always claims to be synced."""
    return maas.client.version < (3, 5)


def rack_images(maas: MaasSession, rack: Obj) -> Obj:
    images: Obj = maas.client.get(f"rackcontrollers/{rack['system_id']}/", op="list_boot_images")
    return images


def copy_images_to_racks(maas: MaasSession) -> Events:
    """What follows a change of images. A rack that is down catches up when it returns."""
    if racks_copy_images(maas):
        maas.client.post("rackcontrollers/", op="import_boot_images")
        for rack in maas.read("rackcontrollers/"):
            yield until_synced(maas, rack, ("synced", "unknown"))


def until_synced(maas: MaasSession, rack: Obj, statuses: tuple[str, ...]) -> Wait:
    name = rack["hostname"]
    return Wait(
        f"the rack {name} to copy the images",
        lambda keys: {name: rack_images(maas, rack)["status"]},
        name,
        statuses.__contains__,
        counted=Counted("rack controller", lambda _, status: f"with images {status}"),
    )
