"""Which releases MAAS imports from a boot source."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import chain
from typing import Annotated, Any

from pydantic import AfterValidator

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.kind import Difference, Item
from saltinfra.core.plan import Change, Events, Failed, Note, Obj, Path, Step, in_order
from saltinfra.core.secrets import url_password, without_passwords
from saltinfra.core.spec import KEY, LOCAL, Entry
from saltinfra.core.values import WordSet
from saltinfra.core.words import some
from saltinfra.maas.images.importing import IMAGES, RESOURCES, Import, lacking_images
from saltinfra.maas.images.sources import CHOICE, SELECTIONS, BootSource, BootSources
from saltinfra.maas.region.kind import RegionKind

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


class Selections(RegionKind[Selection]):
    """The releases to import, each named `RELEASE` or `OS/RELEASE`. Creating or changing a selection imports
    its images.
    """

    noun = "boot_source_selection"
    example = "noble: {arches: [amd64, arm64]}"
    spec = Selection
    place = SELECTIONS
    key_is_name = False

    @property
    def sources(self) -> BootSources:
        return self.service.kind(BootSources)

    def listing(self) -> list[Obj]:
        """Each with its source's `url`."""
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
        with self.service.tentatively():  # `desired` raises it; one that is absent is gone with its source
            source = self._source_of(item).live
        return source["id"] if source else None, *release_in(item.name, item.declared)

    def adopt(self, item: Item[Selection], unclaimed: Iterable[Obj]) -> Obj | None:
        """Without `url`, and with several sources, the release is enough to find one that exists."""
        if item.declared.url and not item.declared.absent:
            self._source_of(item)  # a mistyped source fails here, so that its selection is not pruned
        if item.declared.url or len(self.sources.remaining) == 1:
            return None
        release = release_in(item.name, item.declared)
        found = [
            obj for obj in unclaimed if (obj["os"], obj["release"]) == release and not self._goes_along(obj)
        ]
        if len(found) > 1:
            raise self.ambiguous("/".join(release), map(self.id_of, found))
        return next(iter(found), None)

    def names_for(self, item: Item[Selection]) -> Iterable[str]:
        return [item.live["release"]] if item.live else []

    def is_builtin(self, obj: Obj) -> bool:
        return self._goes_along(obj) or (self.prunes and self._commissions(obj))

    def observe(self, obj: Obj) -> Obj:
        return super().observe(obj) | {"labels": _once_each(obj["labels"])}

    def exported(self, obj: Obj, with_name: bool = False) -> Obj:
        """With `*` spelt out, since a new region has a narrower selection of its own."""
        return {key: obj[key] for key in ("url", "os", "release", *LISTS)} | {
            "labels": _once_each(obj["labels"])
        }

    def export(self, objects: list[Obj] | None = None) -> Obj:
        objects = self.live if objects is None else objects
        return super().export([obj for obj in objects if obj["release"] and not url_password(obj["url"])])

    def desired(self, item: Item[Selection]) -> Obj:
        lists = {key: getattr(item.spec, key) for key in LISTS if item.spec.has(key) or not item.live}
        if "labels" in lists:
            lists["labels"] = _once_each(lists["labels"])
        if item.live:
            return lists
        os, release = release_in(item.name, item.declared)
        return {"url": self.sources.identity_of(self._source_of(item)), "os": os, "release": release, **lists}

    def check(self, item: Item[Selection], change: Difference) -> None:
        if change.action == "update" and [] in change.values.values():
            raise InfraError("MAAS cannot empty a selection's list; `absent: true` deletes the selection")
        is_in_use = change.action == "delete" and self._commissions(item.obj)
        if is_in_use and not self._commissioning_moves(item) and self.client.version < (3, 8):
            raise InfraError(f"MAAS commissions with this release; set another `{COMMISSIONING}` first")

    def uses(self, item: Item[Selection], change: Difference) -> Iterable[Item[Any]]:
        return [] if item.live else [self._source_of(item)]

    def step(self, item: Item[Selection], change: Difference) -> Step:
        step = super().step(item, change)
        step.timeout = min(SECONDS_FOR_CATALOGUE, self.service.declared.wait_timeout)
        if change.action == "delete" and self._commissioning_moves(item):
            step.needs.append(("setting", COMMISSIONING))  # which itself follows the images
        else:
            step.gives += [IMAGES, CHOICE]
        return step

    def create(self, item: Item[Selection], values: Obj) -> Obj:
        source = self._source_of(item).obj
        form = {key: value for key, value in values.items() if key != "url"}
        with _once_catalogued():
            created: Obj = self.client.post(
                f"boot-sources/{source['id']}/selections/", self._marked(item, form)
            )
        return created

    def update(self, item: Item[Selection], values: Obj) -> Obj | None:
        with _once_catalogued():
            return super().update(item, self._marked(item, values))

    def plan_entries(self) -> Events:
        """One import follows them all, for those that change and those whose images never came."""
        events = list(super().plan_entries())
        yield from events
        written = {event.path for event in events if isinstance(event, Step)}
        failed = {event.path for event in events if isinstance(event, Failed)}
        due = [
            item
            for item in self.items
            if item.spec.download
            and not (item.spec.absent or item.path in failed)
            and self._is_enabled(item)
            and (item.path in written or _is_marked(item.obj) or lacking_images(self.service, item.obj))
        ]
        for item in (item for item in due if item.live and _is_marked(item.live)):
            yield Note("warnings", item.path, "an earlier run changed it, and did not see its import through")
        if due:
            changes = [_import_of(item) for item in due]
            yield Step(
                changes[0].path, changes, then=lambda: self._import(due), gives=[IMAGES], after=[CHOICE]
            )

    def _import(self, due: list[Item[Selection]]) -> Events:
        saved = [item for item in due if item.live and not self.difference(item)]
        if saved:
            changes = [_import_of(item) for item in saved]
            plan = Import(self.service, changes[0].path, changes, [item.obj for item in saved]).plan()
            yield from in_order(chain(plan, *(self._unmark(changes[0].path, item) for item in saved)))

    def _marked(self, item: Item[Selection], values: Obj) -> Obj:
        """Repeats a label until the import is over, where the images alone would not show that one is due.

        MAAS does not say what `*` stands for, and a repeat changes nothing that it imports.
        """
        after = (item.live or {}) | values
        is_plain = item.live is None and not any(
            obj["name"] == f"{after['os']}/{after['release']}" for obj in self.service.read(RESOURCES)
        )
        if is_plain or not (item.spec.download and after["labels"] and self._is_enabled(item)):
            return values
        labels = _once_each(after["labels"])
        return values | {"labels": [*labels, labels[0]]}

    def _unmark(self, path: Path, item: Item[Selection]) -> Events:
        def again() -> Events:
            self.reread(item)
            yield from self._unmark(path, item)

        if item.live and _is_marked(item.live):
            send = partial(
                self.client.put, self.url_of(item.live), {"labels": _once_each(item.live["labels"])}
            )
            yield Step(path, write=send, again=again)

    def _is_enabled(self, item: Item[Selection]) -> bool:
        """From MAAS 3.8, a source can be switched off."""
        source = self.sources.with_id(item.live["boot_source_id"]) if item.live else self._source_of(item)
        declared = source.spec.values() if source.selected else {}
        return ((source.live or {}) | declared).get("enabled") is not False

    def _source_of(self, item: Item[Selection]) -> Item[BootSource]:
        if item.declared.url:
            return self.sources.find(item.declared.url)
        if len(self.sources.remaining) != 1:
            urls = some(source.name for source in self.sources.remaining) or "none"
            raise InfraError(f"needs the `url` of its boot source; there are {urls}", Failure.MISSING)
        return self.sources.remaining[0]

    def _goes_along(self, obj: Obj) -> bool:
        """Whether this run deletes its source."""
        return self.sources.goes(self.sources.with_id(obj["boot_source_id"]))

    def _commissions(self, obj: Obj) -> bool:
        held = self.service.cached(
            COMMISSIONING, lambda: self.client.get("maas/", op="get_config", name=COMMISSIONING)
        )
        return bool((obj["os"], obj["release"]) == ("ubuntu", held))

    def _commissioning_moves(self, item: Item[Selection]) -> bool:
        """Whether this run has MAAS commission with another release than the item's."""
        setting = self.service.tree.region.maas_config.get(COMMISSIONING)
        return bool(setting and self._commissions(item.obj) and setting.value != item.obj["release"])

    @cached_property
    def _counts(self) -> Counter[tuple[str, str]]:
        return Counter((obj["os"], obj["release"]) for obj in self.live)


def release_in(key: str, selection: Selection) -> tuple[str, str]:
    """The OS and the release."""
    os, _, release = key.lower().rpartition("/")
    if selection.release:
        return selection.os or "ubuntu", selection.release
    return selection.os or os or "ubuntu", release


def _once_each(labels: list[str]) -> list[str]:
    return list(dict.fromkeys(labels))


def _is_marked(selection: Obj) -> bool:
    return bool(selection["labels"] != _once_each(selection["labels"]))


def _import_of(item: Item[Selection]) -> Change:
    return Change(
        (*item.path, IMAGES),
        IMAGES,
        "import",
        None,
        {"release": "/".join(release_in(item.name, item.declared))},
    )


@contextmanager
def _once_catalogued() -> Iterator[None]:
    """Until MAAS has read a source's catalogue, in the background, it refuses every release."""
    try:
        yield
    except InfraError as error:
        if error.status == 400 and "has no available images" in str(error):
            message = f"{error}. Is the release spelt right, and can the region reach the boot source?"
            raise InfraError(message, Failure.BUSY) from None
        raise
