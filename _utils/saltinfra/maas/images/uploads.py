"""Custom images, which are uploaded from a file on the minion."""

import hashlib
import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from saltinfra.core.errors import InfraError
from saltinfra.core.kind import Difference, Item
from saltinfra.core.plan import Events, Note, Obj, Step
from saltinfra.core.spec import KEY, LOCAL, WRITE_ONLY, Entry
from saltinfra.core.wait import Wait
from saltinfra.core.words import some
from saltinfra.maas.images.importing import IMAGES, RESOURCES
from saltinfra.maas.kind import MaasKind
from saltinfra.maas.racks import copy_images_to_racks

log = logging.getLogger(__name__)

CHUNK = 4 * 2**20
DEFAULT_ARCHITECTURE = "amd64/generic"

Architecture = Annotated[str, AfterValidator(lambda text: text.lower() + ("" if "/" in text else "/generic"))]
Digest = Annotated[str, Field(pattern="^[0-9a-fA-F]{64}$"), AfterValidator(str.lower)]
FileType = Literal["tgz", "tbz", "txz", "ddtgz", "ddtbz", "ddtxz", "ddtar", "ddbz2", "ddgz", "ddxz", "ddraw"]


class BootResource(Entry):
    name: Annotated[str | None, KEY] = None
    """By default, the key. `custom/x` and `x` are the same image."""
    architecture: Annotated[Architecture | None, KEY] = None
    """For a new image, by default `amd64/generic`."""
    content: Annotated[str | None, LOCAL] = None
    """The path of the image's file, on the minion."""
    sha256: Digest | None = None
    """The file's digest. With it, the file is read only when it has to be uploaded."""
    filetype: Annotated[FileType, WRITE_ONLY] = "tgz"
    title: Annotated[str, WRITE_ONLY] = ""
    """MAAS takes it only with an upload, so until the next one a difference is drift."""
    base_image: Annotated[str, WRITE_ONLY] = ""
    """Such as `ubuntu/noble`; by default the commissioning release. Taken only with an upload."""


def image_in(key: str, resource: BootResource) -> tuple[str, str]:
    """The name, as MAAS returns it, and the architecture."""
    return (resource.name or key).removeprefix("custom/"), resource.architecture or DEFAULT_ARCHITECTURE


class BootResources(MaasKind[BootResource]):
    noun = "boot_resource"
    spec = BootResource
    place = ("region", "boot_resources")
    endpoint = RESOURCES
    key_is_name = False

    def listing(self) -> list[Obj]:
        return [obj for obj in super().listing() if obj["type"] == "Uploaded"]

    def load(self, obj: Obj) -> Obj:
        loaded: Obj = self.client.get(self.url_of(obj))
        return loaded

    def name_of(self, obj: Obj) -> str:
        return f"{obj['name']} for {obj['architecture']}" if self._counts[obj["name"]] > 1 else obj["name"]

    def names_for(self, item: Item[BootResource]) -> Iterable[str]:
        return [f"custom/{item.name}"]

    def identity(self, obj: Obj) -> tuple[str, str]:
        return obj["name"], obj["architecture"]

    def identity_of(self, item: Item[BootResource]) -> tuple[str, str]:
        return image_in(item.name, item.declared)

    def adopt(self, item: Item[BootResource], unclaimed: Iterable[Obj]) -> Obj | None:
        """Without `architecture`, the name is enough."""
        name = None if item.declared.architecture else self.identity_of(item)[0]
        found = [obj for obj in unclaimed if obj["name"] == name]
        if len(found) > 1:
            raise self.ambiguous(name, map(self.id_of, found))
        return next(iter(found), None)

    def observe(self, obj: Obj) -> Obj:
        file = _newest_file(obj)
        return super().observe(obj) | {"sha256": file["sha256"] if file.get("complete") else None}

    def export(self, objects: list[Obj] | None = None) -> Obj:
        if names := [self.name_of(obj) for obj in (self.live if objects is None else objects)]:
            self.service.warn(f"the custom images {some(names)} are left out: MAAS does not know their files")
        return {}

    def desired(self, item: Item[BootResource]) -> Obj:
        name, architecture = self.identity(item.live) if item.live else self.identity_of(item)
        digest = item.spec.sha256 or (item.spec.content and self._digest_and_size(item)[0])
        values = {key: value for key, value in item.spec.values().items() if value}
        return values | {"name": name, "architecture": architecture} | ({"sha256": digest} if digest else {})

    def difference(self, item: Item[BootResource]) -> Difference | None:
        """An upload that broke off leaves the image listed, so a first one and a later one are one action."""
        change = super().difference(item)
        return replace(change, action="upload") if change and change.action != "delete" else change

    def steps(self, item: Item[BootResource]) -> Events:
        steps = list(super().steps(item))
        yield from steps
        if item.live and not (steps or item.spec.absent):
            declared = {key: getattr(item.spec, key) for key in ("title", "base_image")}
            if new := {
                key: value for key, value in declared.items() if value and value != item.live.get(key)
            }:
                old = {key: item.live.get(key) for key in new}
                yield Note("drift", item.path, "MAAS takes this only with an upload of new content", old, new)

    def check(self, item: Item[BootResource], change: Difference) -> None:
        """Announcing an image empties its previous version, so a wrong file must be caught before that."""
        if change.action == "upload":
            if not item.spec.content:
                raise InfraError("has to be uploaded, which takes `content`, the path of its file")
            digest, size = self._digest_and_size(item)
            if not size:
                raise InfraError(f"{item.spec.content} is empty")
            if digest != change.values["sha256"]:
                raise InfraError(f"the digest of {item.spec.content} is {digest}, not the declared `sha256`")

    def step(self, item: Item[BootResource], change: Difference) -> Step:
        step = super().step(item, change)
        step.gives.append(IMAGES)
        step.lane = RESOURCES  # one file at a time bounds the memory
        return step

    def write(self, item: Item[BootResource], change: Difference) -> None:
        if change.action == "delete":
            self.delete(item)
            return
        digest, size = self._digest_and_size(item)
        held = item.live or {}
        offset = _resumable_at(_newest_file(held), digest, size)
        if offset is None:
            kept = {key: held[key] for key in ("title", "base_image") if held.get(key)}
            form: Obj = kept | self.desired(item) | {"size": size, "filetype": item.spec.filetype}
            form["name"] = form["name"] if "/" in form["name"] else f"custom/{form['name']}"
            item.live = self.client.post(self.endpoint, form)
        try:
            self._upload(item, offset or 0, size)
        except InfraError as error:
            error.args = (f"{error} (the image cannot be deployed until a run finishes the upload)",)
            raise

    def settle(self, item: Item[BootResource], change: Difference) -> Events:
        if change.action == "upload":
            yield Wait(
                f"MAAS to copy the image {item.name} to its controllers",
                lambda keys: {item.path: _newest_file(self.load(item.obj))},
                item.path,
                lambda file: bool(file.get("complete")),
                lambda file: f"{file.get('progress', 0):.0f}%",
            )
            yield from copy_images_to_racks(self.service)

    def _upload(self, item: Item[BootResource], offset: int, size: int) -> None:
        """MAAS gives no address to upload to if it has the same content under another name."""
        path = _newest_file(item.obj).get("upload_uri", "").partition("/api/2.0/")[2]
        for chunk in _chunks(str(item.spec.content), offset) if path else ():
            self.client.request(
                "PUT", path, {}, data=chunk, headers={"Content-Type": "application/octet-stream"}
            )
            before, offset = offset, offset + len(chunk)
            if 20 * offset // size > 20 * before // size:
                log.info("uploading %s: %d%% of %d MB", item.name, 100 * offset // size, size // 10**6)

    def _digest_and_size(self, item: Item[BootResource]) -> tuple[str, int]:
        file = str(item.spec.content)
        if file not in self._files:
            digest, size = hashlib.sha256(), 0
            for chunk in _chunks(file):
                digest.update(chunk)
                size += len(chunk)
            self._files[file] = digest.hexdigest(), size
        return self._files[file]

    @cached_property
    def _files(self) -> dict[str, tuple[str, int]]:
        return {}

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter(obj["name"] for obj in self.live)


def _chunks(file: str, offset: int = 0) -> Iterator[bytes]:
    try:
        with open(file, "rb") as stream:
            stream.seek(offset)
            while chunk := stream.read(CHUNK):
                yield chunk
    except OSError as error:
        raise InfraError(f"cannot read {file} on this minion: {error.strerror}") from None


def _newest_file(obj: Obj) -> Obj:
    """Versions are called 20260131, 20260131.1 and so on."""
    sets = obj.get("sets", {})
    newest = max(sets, key=lambda version: (version[:8], len(version), version), default=None)
    return next(iter(sets[newest]["files"].values()), {}) if newest else {}


def _resumable_at(file: Obj, digest: str, size: int) -> int | None:
    """MAAS reports a share, not a count of bytes, so it is trusted only where it falls between two chunks."""
    offset = round(file.get("progress", 0) * size / 100)
    return offset if file.get("sha256") == digest and (offset % CHUNK == 0 or offset == size) else None
