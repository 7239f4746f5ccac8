"""Custom images, which are uploaded from a file on the minion."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from saltinfra.core.errors import InfraError
from saltinfra.core.messages import some
from saltinfra.core.once import computed_once
from saltinfra.core.plan import Note, Obj, Order
from saltinfra.core.planning.item import Difference, Item
from saltinfra.core.spec import KEY, LOCAL, WRITE_ONLY, Entry
from saltinfra.maas.images.importing import RESOURCES
from saltinfra.maas.images.transfer import Transfer, chunks, newest_file
from saltinfra.maas.maas_kind import MaasKind
from saltinfra.maas.step_keys import IMAGES

DEFAULT_ARCHITECTURE = "amd64/generic"

Architecture = Annotated[str, AfterValidator(lambda text: text.lower() + ("" if "/" in text else "/generic"))]
Digest = Annotated[str, Field(pattern="^[0-9a-fA-F]{64}$"), AfterValidator(str.lower)]
FileType = Literal["tgz", "tbz", "txz", "ddtgz", "ddtbz", "ddtxz", "ddtar", "ddbz2", "ddgz", "ddxz", "ddraw"]
# What MAAS calls each of them once it is uploaded.
FILETYPES = {
    **{f"root-{kind}": kind for kind in ("tgz", "tbz", "txz")},
    **{f"root-dd.{kind}": f"dd{kind}" for kind in ("tar", "bz2", "gz", "xz", "raw")},
    "root-dd": "ddtgz",
    "root-dd.tar.bz2": "ddtbz",
    "root-dd.tar.xz": "ddtxz",
}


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
    """By default that of the last upload, or `tgz`. Taken only with an upload."""
    title: Annotated[str, WRITE_ONLY] = ""
    """MAAS takes it only with an upload, so until the next one a difference is drift."""
    base_image: Annotated[str, WRITE_ONLY] = ""
    """Such as `ubuntu/noble`; by default the commissioning release. Fixed by the first upload: delete the
    image to change it. A difference is drift, except up to MAAS 3.4, which does not return it.
    """


def image_in(key: str, resource: BootResource) -> tuple[str, str]:
    """The name, as MAAS returns it, and the architecture."""
    return (resource.name or key).removeprefix("custom/"), resource.architecture or DEFAULT_ARCHITECTURE


class BootResources(MaasKind[BootResource]):
    """Custom images. A file is uploaded unless MAAS has the same content already."""

    noun = "boot_resource"
    title = "custom image"
    example = "appliance: {content: /srv/images/appliance.tgz}"
    spec = BootResource
    place = ("region", "boot_resources")
    endpoint = RESOURCES
    key_is_name = False
    # An upload that broke off leaves the image listed, so a first one and a later one are one action.
    verbs = {"create": "upload", "update": "upload"}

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
        return self.collection.only_one(name, found)

    def observe(self, obj: Obj) -> Obj:
        file = newest_file(obj)
        digest = file["sha256"] if file.get("complete") else None
        filetype = FILETYPES.get(file.get("filetype", ""), "tgz")
        return super().observe(obj) | {"sha256": digest, "filetype": filetype}

    def exported(self, obj: Obj, with_name: bool = False) -> Obj:
        entry = super().exported(obj, with_name)
        if not with_name and entry.get("name") == self.name_of(obj):
            del entry["name"]
        return entry

    def export(self, globs: list[str] | None = None) -> Obj:
        if entries := super().export(globs):
            self.service.warn(
                f"to upload the custom images {some(entries)} elsewhere, give each its `content`"
            )
        return entries

    def desired(self, item: Item[BootResource]) -> Obj:
        name, architecture = self.identity(item.live) if item.live else self.identity_of(item)
        digest = item.spec.sha256 or (item.spec.content and self._digest_and_size(item)[0])
        if digest:
            self.service.digests[item.path] = digest
        values = {key: value for key, value in item.spec.values().items() if value}
        return values | {"name": name, "architecture": architecture} | ({"sha256": digest} if digest else {})

    def notes(self, item: Item[BootResource], change: Difference) -> Iterator[Note]:
        if item.live is None or item.spec.absent:
            return
        held, reasons = self.observe(item.obj), {}
        if change.action == "keep":
            reasons["title"] = reasons["filetype"] = "MAAS takes `{}` only with an upload of new content"
        if held["base_image"]:  # up to 3.4, MAAS does not say
            reasons["base_image"] = "MAAS keeps the `{}` of the first upload; delete the image to change it"
        for key, wanted in item.spec.values().items():
            if key in reasons and wanted and wanted != held[key]:
                yield item.drift(reasons[key].format(key), {key: held[key]}, {key: wanted})

    def check(self, item: Item[BootResource], change: Difference) -> None:
        """Announcing an image empties its previous version, so a wrong file must be caught before that."""
        if change.action != "delete":
            if not item.spec.content:
                raise InfraError("has to be uploaded, which takes `content`, the path of its file")
            digest, size = self._digest_and_size(item)
            if not size:
                raise InfraError(f"{item.spec.content} is empty")
            if digest != change.values["sha256"]:
                raise InfraError(f"the digest of {item.spec.content} is {digest}, not the declared `sha256`")

    def bound(self, item: Item[BootResource], change: Difference) -> tuple[Obj, Obj]:
        """An upload also sends the keys that are never compared."""
        return change.old, change.new and self.desired(item)

    def midway(self, item: Item[BootResource], change: Difference) -> dict[str, list[Any]]:
        return {"sha256": [None]}

    def order(self, item: Item[BootResource], change: Difference) -> Iterator[Order]:
        yield Order(gives=[IMAGES], lane=RESOURCES)  # one file at a time bounds the memory

    def create(self, item: Item[BootResource], values: Obj) -> Obj:
        """An upload sends all of the image's keys, whichever of them differ."""
        digest, size = self._digest_and_size(item)
        held = self.observe(item.live) if item.live else {}
        kept = {key: held[key] for key in ("title", "base_image", "filetype") if held.get(key)}
        form: Obj = {"filetype": "tgz"} | kept | self.desired(item) | {"size": size}
        form["name"] = form["name"] if "/" in form["name"] else f"custom/{form['name']}"
        is_same = (
            newest_file(item.live or {}).get("sha256") == digest and form["filetype"] == held["filetype"]
        )
        try:
            return Transfer(self.service, str(item.spec.content), form).run(item.live or {}, is_same)
        except InfraError as error:
            if re.search(rf"{RESOURCES}\d+/", str(error)) or error.failure.may_have_written:
                error.args = (f"{error} (the image cannot be deployed until a run finishes the upload)",)
            raise

    update = create

    def _digest_and_size(self, item: Item[BootResource]) -> tuple[str, int]:
        file = str(item.spec.content)
        if file not in self._files:
            digest, size = hashlib.sha256(), 0
            for chunk in chunks(file):
                digest.update(chunk)
                size += len(chunk)
            self._files[file] = digest.hexdigest(), size
        return self._files[file]

    @computed_once
    def _files(self) -> dict[str, tuple[str, int]]:
        return {}

    @computed_once
    def _counts(self) -> Counter[str]:
        return Counter(obj["name"] for obj in self.collection.live)
