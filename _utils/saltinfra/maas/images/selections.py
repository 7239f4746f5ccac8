"""Which releases MAAS imports from a boot source."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Annotated

from pydantic import AfterValidator

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.messages import some
from saltinfra.core.once import computed_once
from saltinfra.core.plan import Obj, Order
from saltinfra.core.planning.item import Difference, Item
from saltinfra.core.secrets import url_password, without_passwords
from saltinfra.core.spec import KEY, LOCAL, Entry
from saltinfra.core.values import WordSet
from saltinfra.maas.images.importing import RESOURCES
from saltinfra.maas.images.sources import CHOICE, BootSource, BootSources
from saltinfra.maas.maas_kind import MaasKind
from saltinfra.maas.region.settings import Settings
from saltinfra.maas.step_keys import IMAGES

LISTS = ("arches", "subarches", "labels")
SECONDS_FOR_CATALOGUE = 60
COMMISSIONING = "commissioning_distro_series"

# Old pillars write '"*"', whose inner quotes were lost on the way through a template.
Word = Annotated[str, AfterValidator(lambda word: word.strip("\"'").lower())]


class Selection(Entry):
    url: Annotated[str | None, KEY] = None
    """The boot source's URL or pillar key. May be left out where there is only one source."""
    os: Annotated[Word | None, KEY] = None
    """By default `ubuntu`, unless the key is `OS/RELEASE`."""
    release: Annotated[Word | None, KEY] = None
    """By default, the key."""
    arches: WordSet[Word] = ["*"]
    subarches: WordSet[Word] = ["*"]
    labels: WordSet[Word] = ["*"]
    download: Annotated[bool, LOCAL] = True
    """Import the images and wait for them. When false, MAAS's next scheduled import brings them."""


class Selections(MaasKind[Selection]):
    """The releases to import, each named `RELEASE` or `OS/RELEASE`. Creating or changing a selection imports
    its images.
    """

    noun = "boot_source_selection"
    example = "noble: {arches: [amd64, arm64]}"
    spec = Selection
    place = ("region", "boot_sources_selections")
    key_is_name = False

    @property
    def sources(self) -> BootSources:
        return self.service.kind(BootSources)

    def listing(self) -> list[Obj]:
        """Every source's selections, each with that source's `url` added."""
        return [
            selection | {"url": source["url"]}
            for source in self.service.read("boot-sources/")
            for selection in self.service.read(f"boot-sources/{source['id']}/selections/")
        ]

    def url_of(self, obj: Obj) -> str:
        return f"boot-sources/{obj['boot_source_id']}/selections/{obj['id']}/"

    def name_of(self, obj: Obj) -> str:
        name = f"{obj['os']}/{obj['release']}"
        is_shared = self._counts[obj["os"], obj["release"]] > 1
        return f"{name} from {without_passwords(obj['url'])}" if is_shared else name

    def identity(self, obj: Obj) -> tuple[int | None, str, str]:
        return obj["boot_source_id"], obj["os"], obj["release"]

    def identity_of(self, item: Item[Selection]) -> tuple[int | None, str, str]:
        source = None
        # A missing source is reported by `desired`. For an absent selection it is no error.
        with self.service.tentatively():
            source = self._source_of(item).live
        return source["id"] if source else None, *release_in(item.name, item.declared)

    def adopt(self, item: Item[Selection], unclaimed: Iterable[Obj]) -> Obj | None:
        """Without `url`, and with several sources, the release is enough to find one that exists."""
        if item.declared.url and not item.declared.absent:
            self._source_of(item)  # a mistyped source fails here, so that its selection is not pruned
        if item.declared.url or len(self.sources.collection.remaining) == 1:
            return None
        release = release_in(item.name, item.declared)
        same_release = (obj for obj in unclaimed if (obj["os"], obj["release"]) == release)
        found = [obj for obj in same_release if not self._source_is_deleted(obj)]
        return self.collection.only_one("/".join(release), found)

    def names_for(self, item: Item[Selection]) -> Iterable[str]:
        return [item.live["release"]] if item.live else []

    def is_builtin(self, obj: Obj) -> bool:
        return self._source_is_deleted(obj) or (self.collection.prunes and self._is_for_commissioning(obj))

    def observe(self, obj: Obj) -> Obj:
        return super().observe(obj) | {"labels": once_each(obj["labels"])}

    def exported(self, obj: Obj, with_name: bool = False) -> Obj:
        """With `*` spelt out, since a new region has a narrower selection of its own."""
        entry = {key: obj[key] for key in ("url", "os", "release", *LISTS)}
        return entry | {"labels": once_each(obj["labels"])}

    def export(self, globs: list[str] | None = None) -> Obj:
        objects = self.collection.matching(globs)
        return self.entries_for([obj for obj in objects if obj["release"] and not url_password(obj["url"])])

    def desired(self, item: Item[Selection]) -> Obj:
        lists = {key: getattr(item.spec, key) for key in LISTS if item.spec.has(key) or not item.live}
        if "labels" in lists:
            lists["labels"] = once_each(lists["labels"])
        if item.live:
            return lists
        os, release = release_in(item.name, item.declared)
        return {"url": self.sources.identity_of(self._source_of(item)), "os": os, "release": release, **lists}

    def check(self, item: Item[Selection], change: Difference) -> None:
        if change.action == "update" and [] in change.values.values():
            raise InfraError("MAAS cannot empty a selection's list; `absent: true` deletes the selection")
        is_in_use = change.action == "delete" and self._is_for_commissioning(item.obj)
        if is_in_use and not self._commissioning_moves(item) and self.client.version < (3, 8):
            raise InfraError(f"MAAS commissions with this release; set another `{COMMISSIONING}` first")

    def order(self, item: Item[Selection], change: Difference) -> Iterator[Order]:
        yield Order(timeout=min(SECONDS_FOR_CATALOGUE, self.service.declared.wait_timeout))
        if change.action == "create":
            yield Order(needs=[self._source_of(item).path])
        if change.action == "delete" and self._commissioning_moves(item):
            yield Order(needs=[("setting", COMMISSIONING)])  # which itself follows the images
        else:
            yield Order(gives=[IMAGES, CHOICE])

    def create(self, item: Item[Selection], values: Obj) -> Obj:
        url = f"boot-sources/{self._source_of(item).obj['id']}/selections/"
        form = {key: value for key, value in values.items() if key != "url"}
        with _busy_until_catalogued():
            created: Obj = self.client.post(url, self._marked(item, form))
        return created

    def update(self, item: Item[Selection], values: Obj) -> Obj | None:
        with _busy_until_catalogued():
            return super().update(item, self._marked(item, values))

    def _marked(self, item: Item[Selection], values: Obj) -> Obj:
        """`values` with one label repeated, as a mark that stays on the server until the import is over.

        If this run stops, the next cannot tell from the images alone that an import is due, since MAAS does
        not say what `*` stands for. A repeated label changes nothing that MAAS imports.
        """
        after = (item.live or {}) | values
        is_plain = item.live is None and not any(
            obj["name"] == f"{after['os']}/{after['release']}" for obj in self.service.read(RESOURCES)
        )
        if is_plain or not (item.spec.download and after["labels"] and self.is_enabled(item)):
            return values
        labels = once_each(after["labels"])
        return values | {"labels": [*labels, labels[0]]}

    def is_enabled(self, item: Item[Selection]) -> bool:
        """Whether its source is enabled once this run is done. From MAAS 3.8, one can be switched off."""
        sources = self.sources.collection
        source = sources.with_id(item.live["boot_source_id"]) if item.live else self._source_of(item)
        declared = source.spec.values() if source.selected else {}
        return ((source.live or {}) | declared).get("enabled") is not False

    def _source_of(self, item: Item[Selection]) -> Item[BootSource]:
        if item.declared.url:
            return self.sources.find(item.declared.url)
        if len(self.sources.collection.remaining) != 1:
            urls = some(source.name for source in self.sources.collection.remaining) or "none"
            raise InfraError(f"needs the `url` of its boot source; there are {urls}", Failure.MISSING)
        return self.sources.collection.remaining[0]

    def _source_is_deleted(self, obj: Obj) -> bool:
        return self.sources.collection.goes(self.sources.collection.with_id(obj["boot_source_id"]))

    def _is_for_commissioning(self, obj: Obj) -> bool:
        held = self.service.cached(
            COMMISSIONING, lambda: self.client.get("maas/", op="get_config", name=COMMISSIONING)
        )
        return bool((obj["os"], obj["release"]) == ("ubuntu", held))

    def _commissioning_moves(self, item: Item[Selection]) -> bool:
        """Whether this run has MAAS commission with another release than the item's."""
        settings = self.service.kind(Settings).collection
        setting = settings.declared[COMMISSIONING] if COMMISSIONING in (settings.entries or {}) else None
        return bool(setting and self._is_for_commissioning(item.obj) and setting.value != item.obj["release"])

    @computed_once
    def _counts(self) -> Counter[tuple[str, str]]:
        return Counter((obj["os"], obj["release"]) for obj in self.collection.live)


def release_in(key: str, selection: Selection) -> tuple[str, str]:
    """The OS and the release."""
    os, _, release = key.lower().rpartition("/")
    if selection.release:
        return selection.os or "ubuntu", selection.release
    return selection.os or os or "ubuntu", release


def once_each(labels: list[str]) -> list[str]:
    return list(dict.fromkeys(labels))


def is_marked(selection: Obj) -> bool:
    """Whether it repeats a label, which says that its import is still due."""
    return bool(selection["labels"] != once_each(selection["labels"]))


@contextmanager
def _busy_until_catalogued() -> Iterator[None]:
    """Until MAAS has read a source's catalogue, in the background, it refuses every release."""
    try:
        yield
    except InfraError as error:
        if error.status == 400 and "has no available images" in str(error):
            message = f"{error}. Is the release spelt right, and can the region reach the boot source?"
            raise InfraError(message, Failure.BUSY) from None
        raise
