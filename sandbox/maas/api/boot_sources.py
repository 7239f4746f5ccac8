"""Boot sources and their selections."""

import re
from datetime import datetime, timezone

from sandbox.maas.errors import Refusal, created, invalid
from sandbox.maas.forms import URL, Errors
from sandbox.maas.images import BootSource, Selection, subarches
from sandbox.maas.routing import Call, route
from sandbox.maas.store import Json
from sandbox.server import Reply

_NOT_ALLOWED = "User is not allowed access to this API."


def _save_source(call: Call, source: BootSource) -> Json:
    images, form, errors = call.region.images, call.form, Errors(call.form)
    url = errors.required("url", source.url)
    if call.region.since("3.8"):
        url = url.rstrip("/")
    if url and not re.fullmatch(URL, url):
        errors.add("url", "Enter a valid URL.")
    if any(other.url == url and other is not source for other in images.sources):
        errors.add("url", "Boot source with this Url already exists.")
    filename = form.get("keyring_filename", source.keyring_filename)
    data = form.files.get("keyring_data", source.keyring_data)  # as a text field it is ignored
    extras = source.extras
    if call.region.since("3.8"):
        extras = {
            "name": form.get("name", extras.get("name", url)),
            "priority": errors.integer("priority", extras.get("priority", images.sources.next_id)),
            "enabled": form.flag("enabled", extras.get("enabled", True)),
            "skip_keyring_verification": form.flag(
                "skip_keyring_verification", extras.get("skip_keyring_verification", False)
            ),
        }
    if filename and data:
        errors.add("__all__", "Only one of keyring_filename or keyring_data can be specified.")
    if not (filename or data or extras.get("skip_keyring_verification")):
        errors.add("__all__", "One of keyring_data or keyring_filename must be specified.")
    errors.check()
    now = datetime.now(timezone.utc)
    images.sources.save(
        source, url=url, keyring_filename=filename, keyring_data=data, extras=extras, updated=now
    )
    images.read_catalogue(source)
    return source.json()


@route("GET", "boot-sources/", admin=_NOT_ALLOWED)
def list_sources(call: Call) -> list[Json]:
    return call.region.images.sources.json()


@route("POST", "boot-sources/", admin=_NOT_ALLOWED)
def create_source(call: Call) -> Reply:
    return created(_save_source(call, BootSource()))


@route("GET", "boot-sources/{source}/", admin=_NOT_ALLOWED)
def read_source(call: Call, source: str) -> Json:
    return call.region.images.sources.numbered(source).json()


@route("PUT", "boot-sources/{source}/", admin=_NOT_ALLOWED)
def update_source(call: Call, source: str) -> Json:
    return _save_source(call, call.region.images.sources.numbered(source))


@route("DELETE", "boot-sources/{source}/", admin=_NOT_ALLOWED)
def delete_source(call: Call, source: str) -> None:
    images = call.region.images
    row = images.sources.numbered(source)
    images.selections.remove_where(lambda selection: selection.source is row)
    images.sources.remove(row)


def _selections(call: Call, source: str) -> dict[str, Selection]:
    row = call.region.images.sources.numbered(source)
    in_order = sorted(call.region.images.selections, key=lambda selection: selection.id)
    return {str(selection.id): selection for selection in in_order if selection.source is row}


def _selection(call: Call, source: str, key: str) -> Selection:
    return call.region.images.selections.found(_selections(call, source).get(key))


@route("GET", "boot-sources/{source}/selections/", admin=_NOT_ALLOWED)
def list_selections(call: Call, source: str) -> list[Json]:
    return [selection.json() for selection in _selections(call, source).values()]


@route("GET", "boot-sources/{source}/selections/{key}/", admin=_NOT_ALLOWED)
def read_selection(call: Call, source: str, key: str) -> Json:
    return _selection(call, source, key).json()


@route("POST", "boot-sources/{source}/selections/", admin=_NOT_ALLOWED)
@route("PUT", "boot-sources/{source}/selections/{key}/", admin=_NOT_ALLOWED)
def save_selection(call: Call, source: str, key: str | None = None) -> Json:
    images, form, errors = call.region.images, call.form, Errors(call.form)
    selection = _selection(call, source, key) if key else Selection(images.sources.numbered(source))
    os, release = form.get("os", selection.os), form.get("release", selection.release)
    offered = {
        "arches": images.catalogue.get((os, release)),
        "subarches": subarches(release),
        "labels": ["stable"],
    }
    lists = {name: form.all(name) for name in offered if name in form}
    if os and release:  # with either missing, MAAS checks nothing
        if not (selection.source.cached and offered["arches"]):
            raise invalid("os", f"OS {os} with release {release} has no available images for download")
        for name, wanted in lists.items():
            if not {*wanted} <= {"*", *(offered[name] or [])}:
                errors.add(name, f"No available images to download for {wanted}")
    errors.check()
    if any(
        s is not selection and (s.os, s.release) == (os, release) for s in _selections(call, source).values()
    ):
        raise invalid(
            "__all__", "Boot source selection with this Boot source, Os and Release already exists."
        )
    return images.selections.save(selection, os=os, release=release, **lists).json()


@route("DELETE", "boot-sources/{source}/selections/{key}/", admin=_NOT_ALLOWED)
def delete_selection(call: Call, source: str, key: str) -> None:
    region, selection = call.region, _selection(call, source, key)
    os, release = selection.os, selection.release
    if region.since("3.8"):
        for resource in region.images.synced(os, release):
            region.images.resources.remove(resource)
    elif (os, release) == ("ubuntu", region.config["commissioning_distro_series"]):
        raise Refusal(
            400, f"Unable to delete {os} {release}. It is the operating system used for commissioning."
        )
    region.images.selections.remove(selection)
