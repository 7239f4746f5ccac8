"""Images: importing them from boot sources, and uploading custom ones."""

import hashlib
import re
from datetime import date

from sandbox.maas.errors import Refusal, created, text
from sandbox.maas.forms import Errors, not_a_choice
from sandbox.maas.images import UBUNTU, BootFile, BootResource, Images
from sandbox.maas.model import RegionAndRack
from sandbox.maas.region import Region
from sandbox.maas.routing import Call, route
from sandbox.maas.store import Json
from sandbox.server import Reply

_TARBALLS = ("tgz", "tbz", "txz")
_DISK_IMAGES = {
    "ddtgz": "root-dd",
    "ddtbz": "root-dd.tar.bz2",
    "ddtxz": "root-dd.tar.xz",
    **{f"dd{ending}": f"root-dd.{ending}" for ending in ("tar", "bz2", "gz", "xz", "raw")},
}


def _shown(region: Region, resource: BootResource, in_detail: bool = True) -> Json:
    """Up to 3.4: no `base_image`, and a file's progress is inverted. Later it counts every copy."""
    shown = resource.detailed_json() if in_detail else resource.json()
    copies = max(1, sum(isinstance(rack, RegionAndRack) for rack in region.racks))
    if not region.since("3.5"):
        shown.pop("base_image", None)
    for version in shown.get("sets", {}).values():
        for part in (part for part in [version, *version["files"].values()] if part.get("progress")):
            if region.since("3.5"):
                part["progress"] /= copies
            elif part is not version:
                part["progress"] = 100 / part["progress"]
    return shown


@route("GET", "boot-resources/")
def list_resources(call: Call) -> list[Json]:
    wanted = call.query.get("type")
    if wanted not in ("", "synced", "uploaded"):
        raise Refusal(400, f"Bad type '{wanted}' supplied.")
    return [
        _shown(call.region, resource, in_detail=False)
        for resource in call.region.images.resources
        if wanted in ("", resource.type.lower())
    ]


@route("GET", "boot-resources/", "is_importing")
def is_importing(call: Call) -> bool:
    return call.region.images.importing


@route("POST", "boot-resources/", "import", admin=True)
def start_import(call: Call) -> Reply:
    call.region.images.start_import()
    return text("Import of boot resources started")


@route("POST", "boot-resources/", "stop_import", admin=True)
def stop_import(call: Call) -> Reply:
    call.region.images.stop_import()
    return text("Import of boot resources is being stopped")


def _announced_file(errors: Errors) -> BootFile:
    form = errors.form
    kind = form.get("filetype") or "tgz"
    if kind not in (*_TARBALLS, *_DISK_IMAGES):
        errors.add("filetype", not_a_choice(kind))
    if content := form.files.get("content"):
        sha256, size = form.get("sha256") or hashlib.sha256(content).hexdigest(), len(content)
    else:
        errors.required("size")
        sha256, size = errors.required("sha256"), errors.integer("size", least=1) or 0
    errors.check()
    filetype = _DISK_IMAGES.get(kind, f"root-{kind}")
    file = BootFile(f"root.{kind}" if kind in _TARBALLS else filetype, filetype, sha256, size)
    if content:
        file.append(content)
    return file


def _new_version(images: Images, resource: BootResource, file: BootFile) -> None:
    """Earlier versions lose their files at once."""
    for files in resource.sets.values():
        while files:
            images.files.remove(files.pop())
    today = f"{date.today():%Y%m%d}"
    earlier = sum(version.startswith(today) for version in resource.sets)
    resource.sets[f"{today}.{earlier}" if earlier else today] = [images.files.add(file)]


@route("POST", "boot-resources/", admin=True)
def announce(call: Call) -> Reply:
    region, images, errors = call.region, call.region.images, Errors(call.form)
    name, architecture = errors.required("name").removeprefix("custom/"), errors.required("architecture")
    if any(name in (os, release, f"{os}/{release}") for os, release in images.catalogue):
        errors.add("name", f"{name} is a reserved name")
    if architecture and not re.fullmatch(r"[\w-]+/[\w.-]+", architecture):
        errors.add("architecture", not_a_choice(architecture))
    base = call.form.get("base_image") or f"ubuntu/{region.config['commissioning_distro_series']}"
    os, _, release = base.partition("/")
    if not (release in UBUNTU if os == "ubuntu" else release and os in ("centos", "rhel", "suse", "ol")):
        errors.add("base_image", "please select a valid base image OS and version")
    file = _announced_file(errors)
    resource = next(
        (r for r in images.resources if (r.name, r.architecture) == (name, architecture)),
        BootResource(name, architecture, "Uploaded", [architecture.partition("/")[2]]),
    )
    base = resource.extras.get("base_image", base)  # the first one stays
    if not region.since("3.5") and (same := next((f for f in images.files if f.sha256 == file.sha256), None)):
        file.received, file.digest = same.received, same.digest.copy()  # one digest is one stored file
    images.resources.save(resource, extras={"title": call.form.get("title"), "base_image": base})
    _new_version(images, resource, file)
    return created(_shown(region, resource))


@route("GET", "boot-resources/{key}/")
def read_resource(call: Call, key: str) -> Json:
    return _shown(call.region, call.region.images.resources.numbered(key))


@route("DELETE", "boot-resources/{key}/", admin=True)
def delete_resource(call: Call, key: str) -> None:
    images = call.region.images
    if not (resource := images.resources.by_id(key)):
        raise Refusal(500, "BootResource matching query does not exist.")
    for files in resource.sets.values():
        for file in files:
            images.files.remove(file)
    images.resources.remove(resource)


@route("PUT", "boot-resources/{key}/upload/{file}/", admin=True)
def upload_chunk(call: Call, key: str, file: str) -> Reply:
    call.region.images.resources.numbered(key)
    if not call.body:
        raise Refusal(400, "Missing data.")
    call.region.images.files.numbered(file).append(call.body, in_database=not call.region.since("3.5"))
    return text("OK")
