"""One import follows all writes to selections. It also serves those whose images never came."""

from functools import partial

from saltinfra.core.bundles import failures_in, retried, steps_in
from saltinfra.core.plan import Bundle, Change, Event, Events, Failed, Path, Resource, Step
from saltinfra.core.planning.compare import KEEP, difference
from saltinfra.core.planning.item import Item
from saltinfra.core.planning.planner import CollectionPlan
from saltinfra.core.planning.writer import Writer
from saltinfra.maas.images.importing import Import, lacking_images
from saltinfra.maas.images.selections import Selection, Selections, is_marked, once_each, release_in
from saltinfra.maas.images.sources import CHOICE
from saltinfra.maas.step_keys import IMAGES


class SelectionWriter(Writer[Selections]):
    def collection(self, plan: CollectionPlan) -> Events:
        events = list(super().collection(plan))
        try:
            return iter([*events, *self._import_after(plan, events)])
        except Exception as error:
            # Without the import, the selections are not written either.
            collection = self.kind.collection
            paths = [collection.path_of(name) for name in collection.entries or ()]
            resources = [event for event in plan.remarks if isinstance(event, Resource)]
            return iter([*resources, Failed.of(collection.path, error, paths)])

    def _import_after(self, plan: CollectionPlan, events: list[Event]) -> Events:
        written = {step.path for step in steps_in(events)}
        failed = {failure.path for failure in failures_in(events)}
        due = [
            item
            for item in (each.item for each in plan.items)
            if item.spec.download
            and not (item.spec.absent or item.path in failed)
            and self.kind.is_enabled(item)
            and (item.path in written or is_marked(item.obj) or lacking_images(self.kind.service, item.obj))
        ]
        for item in (item for item in due if item.live and is_marked(item.live)):
            yield item.warning("an earlier run changed it, and did not see its import through")
        if due:
            changes = [_import_of(item) for item in due]
            yield Step(
                changes[0].path, changes, then=lambda: self._import(due), gives=[IMAGES], after=[CHOICE]
            )

    def _import(self, due: list[Item[Selection]]) -> Events:
        """A selection whose write failed is left out."""
        if saved := [item for item in due if item.live and difference(self.kind, item) is KEEP]:
            changes = [_import_of(item) for item in saved]
            path, selections = changes[0].path, [item.obj for item in saved]
            unmarking = [self._unmark(path, item) for item in saved]
            yield from Import(self.kind.service, path, changes, selections).plan(unmarking)

    def _unmark(self, path: Path, item: Item[Selection]) -> Bundle:
        """Take away the repeated label, which says that an import is due."""

        def steps() -> Events:
            if item.live and is_marked(item.live):
                url, form = self.kind.url_of(item.live), {"labels": once_each(item.live["labels"])}
                yield Step(path, write=partial(self.kind.client.put, url, form))

        return retried(steps, lambda: self.read_again(item))


def _import_of(item: Item[Selection]) -> Change:
    release = "/".join(release_in(item.name, item.declared))
    return Change((*item.path, IMAGES), IMAGES, "import", None, {"release": release})
