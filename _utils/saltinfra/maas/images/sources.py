"""Boot sources: the mirrors from which MAAS imports images."""

import base64
import binascii
import re
from collections.abc import Iterable, Iterator
from typing import Annotated

from pydantic import AfterValidator, Field

from saltinfra.core.errors import InfraError
from saltinfra.core.messages import some
from saltinfra.core.plan import Note, Obj, Order, Path
from saltinfra.core.planning.item import Difference, Item
from saltinfra.core.secrets import url_password, url_passwords, without_passwords
from saltinfra.core.spec import KEY, Entry, Wire, api_names
from saltinfra.core.values import Url
from saltinfra.maas.client import encoded
from saltinfra.maas.maas_kind import MOST_NAMED, MaasKind
from saltinfra.maas.session import MaasSession
from saltinfra.maas.step_keys import IMAGES

SINCE_3_8 = ("name", "priority", "enabled", "skip_keyring_verification")
CHOICE = "choice of images"  # the key that writes to sources and selections give, and an import waits for


def _base64(text: str) -> str:
    try:
        return base64.b64encode(base64.b64decode("".join(text.split()), validate=True)).decode()
    except (binascii.Error, ValueError):
        raise ValueError("should be a binary keyring in base64, as `base64 keyring.gpg` prints it") from None


def as_url(reference: object) -> str | None:
    """The URL that a reference to a source spells, if it spells one, without its last slash."""
    text = str(reference).strip()
    return text.rstrip("/") if re.match("https?://", text) else None


class BootSource(Entry):
    aliases = {"keyring_filename": "keyring_file"}

    url: Annotated[Url | None, KEY] = None
    """May be left out where the key is the URL. Its last slash makes no difference."""
    keyring_file: Annotated[str, Wire("keyring_filename")] = ""
    """A path on the region controller. A source has either this or `keyring_data`."""
    keyring_data: Annotated[str, AfterValidator(_base64)] = ""
    """The keyring itself, in base64. To go back to a file, the source has to be deleted."""
    name: str | None = None
    """From MAAS 3.8. By default, the URL."""
    priority: Annotated[int, Field(ge=0)] | None = None
    """From MAAS 3.8. Where sources offer the same image, the highest wins."""
    enabled: bool = True
    """From MAAS 3.8. Nothing is imported from a source that is not enabled."""
    skip_keyring_verification: bool = False
    """From MAAS 3.8. Import without checking signatures, so that no keyring is needed."""

    def problems(self) -> Iterator[tuple[Path, str]]:
        if self.keyring_file and self.keyring_data:
            yield ("keyring_data",), "cannot stand beside `keyring_file`; keep one"


class BootSources(MaasKind[BootSource]):
    """The mirrors that MAAS imports images from. Each is found by its URL; its key is that or a label."""

    noun = "boot_source"
    example = (
        "http://images.maas.io/ephemeral-v3/stable/:"
        " {keyring_file: /usr/share/keyrings/ubuntu-cloudimage-keyring.gpg}"
    )
    spec = BootSource
    place = ("region", "boot_sources")
    endpoint = "boot-sources/"
    key_is_name = False
    required = ("url",)

    def __init__(self, service: MaasSession) -> None:
        """`boot_sources_delete_all_others` stands for `prune`, but never deletes every source."""
        super().__init__(service)
        tree, entries = service.tree, self.collection.entries or {}
        if tree.region.boot_sources_delete_all_others and not all(entry.absent for entry in entries.values()):
            service.tree = tree.model_copy(update={"prune": [*tree.prune, self.place[-1]]})

    def listing(self) -> list[Obj]:
        sources = super().listing()
        self.service.secrets.update(url_passwords([source["url"] for source in sources]))
        return sources

    def name_of(self, obj: Obj) -> str:
        return str(without_passwords(obj["url"]))

    def identity(self, obj: Obj) -> str | None:
        return as_url(obj["url"])

    def identity_of(self, item: Item[BootSource]) -> str | None:
        return as_url(item.declared.url or item.name)

    def names_for(self, item: Item[BootSource]) -> Iterable[str]:
        return filter(None, [self.identity_of(item), self.identity(item.live) if item.live else None])

    def find(self, reference: object) -> Item[BootSource]:
        """By pillar key or URL."""
        return self.collection.find(as_url(reference) or reference)

    def same(self, key: str, held: str, wanted: str) -> bool:
        return as_url(held) == as_url(wanted) if key == "url" else held == wanted

    def exported(self, obj: Obj, with_name: bool = False) -> Obj:
        entry = super().exported(obj)
        if as_url(entry.get("name")) == self.identity(obj):
            del entry["name"]
        return {key: value for key, value in entry.items() if with_name or key != "url"}

    def export(self, globs: list[str] | None = None) -> Obj:
        objects = self.collection.matching(globs)
        if names := [self.name_of(obj) for obj in objects if url_password(obj["url"])]:
            self.service.warn(f"{some(names)} and its selections are left out: the URL holds a password")
        return self.entries_for([obj for obj in objects if not url_password(obj["url"])])

    def desired(self, item: Item[BootSource]) -> Obj:
        values = {key: value for key, value in item.spec.values().items() if value not in (None, "")}
        if item.live and item.spec.keyring_data:
            values["keyring_file"] = ""
        return ({"url": item.name} if as_url(item.name) else {}) | values

    def check(self, item: Item[BootSource], change: Difference) -> None:
        newer = [key for key in SINCE_3_8 if change.values.get(key) not in (None, self.shapes[key].default)]
        if newer and self.client.version < (3, 8):
            raise InfraError(f"`{newer[0]}` needs MAAS 3.8 or later, and this is {self.maas_version}")
        spec = item.spec
        has_keyring = spec.keyring_file or spec.keyring_data or spec.skip_keyring_verification
        if change.action == "create" and not has_keyring:
            raise InfraError(
                "the boot source does not exist, and creating it takes `keyring_file` or `keyring_data`"
            )
        if change.values.get("keyring_file") and item.live and item.live["keyring_data"]:
            raise InfraError(
                "has `keyring_data`, which MAAS cannot exchange for a `keyring_file`;"
                " delete the source with `absent: true`, then declare it again"
            )

    def notes(self, item: Item[BootSource], change: Difference) -> Iterator[Note]:
        held = self.service.read(f"{self.url_of(item.obj)}selections/") if change.action == "delete" else []
        if held:
            releases = some((f"{obj['os']}/{obj['release']}" for obj in held), MOST_NAMED)
            yield item.warning(f"MAAS deletes its selections with it, and then their images: {releases}")

    def order(self, item: Item[BootSource], change: Difference) -> Iterator[Order]:
        yield Order(gives=[IMAGES, CHOICE])
        if change.action == "delete":  # only once the sources and selections that replace it are written
            for others in (self.collection, self.service.collection_of("boot_source_selection")):
                staying = [name for name, entry in (others.entries or {}).items() if not entry.absent]
                yield Order(needs=[others.path_of(name) for name in staying])

    def create(self, item: Item[BootSource], values: Obj) -> Obj:
        return self._send("POST", self.endpoint, values)

    def update(self, item: Item[BootSource], values: Obj) -> Obj:
        return self._send("PUT", self.url_of(item.obj), values)

    def _send(self, method: str, path: str, values: Obj) -> Obj:
        """MAAS ignores `keyring_data` unless it comes as a file."""
        form = api_names(self.spec, values)
        keyring = base64.b64decode(form.pop("keyring_data", ""))
        files = {"keyring_data": ("keyring.gpg", keyring)} if keyring else None
        saved: Obj = self.client.request(method, path, {}, data=encoded(form), files=files)
        return saved
