"""Rack and region controllers."""

from sandbox.maas.errors import Refusal, missing, text
from sandbox.maas.model import Rack, RegionAndRack
from sandbox.maas.routing import Call, route
from sandbox.maas.store import Json
from sandbox.server import Reply


def _rack(call: Call, system_id: str) -> Rack:
    rack = call.region.nodes.get(system_id)
    if not isinstance(rack, Rack):
        raise missing("RackController")
    return rack


def _filtered(call: Call) -> list[Rack]:
    hostnames, ids = call.query.all("hostname"), call.query.all("id")
    return [
        rack
        for rack in call.region.racks
        if (not hostnames or rack.hostname in hostnames) and (not ids or rack.system_id in ids)
    ]


@route("GET", "rackcontrollers/")
def list_racks(call: Call) -> list[Json]:
    return [rack.json() for rack in _filtered(call)]


@route("GET", "regioncontrollers/")
def list_regions(call: Call) -> list[Json]:
    return [rack.region_json() for rack in _filtered(call) if isinstance(rack, RegionAndRack)]


@route("GET", "rackcontrollers/{system_id}/")
def read_rack(call: Call, system_id: str) -> Json:
    return _rack(call, system_id).json()


@route("POST", "rackcontrollers/", "import_boot_images", admin=True)
@route("POST", "rackcontrollers/{system_id}/", "import_boot_images", admin=True)
def import_boot_images(call: Call, system_id: str | None = None) -> Reply:
    racks = [_rack(call, system_id)] if system_id else call.region.racks
    if call.region.since("3.5"):
        return text("Accepted", 202)
    if system_id and not racks[0].connected:
        raise Refusal(503, f"Unable to connect to rack controller {system_id}; no connections available.")
    for rack in racks:
        call.region.images.sync(rack)
    return text(
        f"Import of boot images started on {racks[0].hostname if system_id else 'all rack controllers'}"
    )


@route("GET", "rackcontrollers/{system_id}/", "list_boot_images", admin=True)
def list_boot_images(call: Call, system_id: str) -> Json:
    rack, images = _rack(call, system_id), call.region.images
    if call.region.since("3.5"):  # the rack is not asked
        held, connected, status = images.usable(), True, "synced"
    else:
        held = images.on_racks.get(rack, []) if rack.connected else []
        connected, status = rack.connected, images.sync_status(rack)
    listed = [
        {"name": r.name, "architecture": r.architecture.partition("/")[0], "subarches": sorted(r.subarches)}
        for r in held
    ]
    return {"images": listed, "connected": connected, "status": status}
