"""Rack controllers, which register themselves: we only look them up."""

from typing import TYPE_CHECKING

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.plan import Obj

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
