"""Importing the selected images, and waiting until they can be booted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from saltinfra.core import clock
from saltinfra.core.bundles import in_turn, retried
from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.messages import some
from saltinfra.core.plan import Bundle, Change, Events, Note, Obj, Path, Step
from saltinfra.core.wait import Counted, Wait
from saltinfra.maas.racks import copy_images_to_racks
from saltinfra.maas.session import MaasSession
from saltinfra.maas.step_keys import IMAGES

RESOURCES = "boot-resources/"

# MAAS answers before an import starts, and a short one can end between two polls, so we may never see it.
SECONDS_TO_END_UNSEEN = 30  # if no image is lacking, it then counts as over
SECONDS_TO_START = 300  # if images are still lacking, it then counts as failed


def is_importing(maas: MaasSession) -> bool:
    return bool(maas.client.get(RESOURCES, op="is_importing"))


def send_command(maas: MaasSession, path: str, op: str) -> None:
    """Start or stop an import. MAAS works in the background, so at first its reply is the only proof."""
    if not str(maas.client.post(path, op=op)).startswith("Import of boot "):
        raise InfraError(f"the reply to `{op}` is not MAAS's own; did a proxy answer?", Failure.LOST)


def lacking_images(maas: MaasSession, selection: Obj) -> list[str]:
    """What the selection asks for, and the region does not hold whole. MAAS lists a download at its start."""
    name = f"{selection['os']}/{selection['release']}"
    listed = [obj for obj in maas.read(RESOURCES) if (obj["type"], obj["name"]) == ("Synced", name)]

    def is_held(arch: str) -> bool:
        fitting = (obj for obj in listed if arch in ("*", obj["architecture"].partition("/")[0]))
        versions = (
            v for obj in fitting for v in maas.client.get(f"{RESOURCES}{obj['id']}/")["sets"].values()
        )
        return any(version["complete"] for version in versions)

    return [f"{name} for {arch}".removesuffix(" for *") for arch in selection["arches"] if not is_held(arch)]


def until_idle(maas: MaasSession) -> Wait:
    return Wait(
        "the running import of images to end",
        lambda keys: {IMAGES: is_importing(maas)},
        IMAGES,
        lambda running: not running,
        lambda running: "it running",
        counted=Counted("earlier image import", lambda _, running: "running" if running else "ended"),
    )


@dataclass
class Import:
    """One import. `selections` are those whose images it should bring."""

    maas: MaasSession
    path: Path
    changes: list[Change]
    selections: list[Obj]
    waits: bool = True  # otherwise only until it has started
    was_seen: bool = False

    def plan(self, afterwards: Sequence[Bundle] = ()) -> Events:
        """An import that is running has read the selections already, and MAAS starts no second one.

        So it is waited for first. The steps of `afterwards` run once this one has succeeded.
        """
        if self.waits:
            yield until_idle(self.maas)
        yield in_turn([self._start(bool(self.lacking())), *afterwards])

    def lacking(self) -> list[str]:
        self.maas.forget()
        return [image for selection in self.selections for image in lacking_images(self.maas, selection)]

    def _start(self, is_needed: bool) -> Bundle:
        def look() -> None:
            self.was_seen = is_importing(self.maas)

        step = Step(
            self.path,
            self.changes,
            write=lambda: send_command(self.maas, RESOURCES, "import"),
            then=lambda: self._follow(is_needed),
        )
        return retried(lambda: [] if self.was_seen else [step], look)

    def _follow(self, is_needed: bool) -> Events:
        asked_at = clock.now()

        def poll(keys: list[Any]) -> Obj:
            if is_importing(self.maas):
                self.was_seen = True
                return {IMAGES: "it running" if self.waits else None}
            waited = clock.now() - asked_at
            if self.was_seen or not (self.lacking() if is_needed else waited < SECONDS_TO_END_UNSEEN):
                return {}
            if waited >= SECONDS_TO_START:
                raise InfraError(f"MAAS has not started it in {SECONDS_TO_START} s; see the region's log")
            return {IMAGES: "it not started yet"}

        ending = "ended" if self.waits else "started"
        counted = Counted("image import", lambda _, unfinished: (unfinished or ending).removeprefix("it "))
        yield Wait("the import of images", poll, IMAGES, lambda seen: seen is None, counted=counted)
        if not (self.was_seen or is_needed):
            comment = f"no image was lacking, and no import was seen in {SECONDS_TO_END_UNSEEN} s"
            yield Note("warnings", self.path, comment)
        if self.waits:
            yield from copy_images_to_racks(self.maas)
            if lacking := self.lacking():
                raise InfraError(f"the import ended without {some(lacking)}; the region's log says why")
