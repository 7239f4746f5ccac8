"""A device's MAC belongs to its interface, so it is changed by a request of its own."""

from functools import partial

from saltinfra.core.plan import Change, Events, Step
from saltinfra.core.planning.planner import Edit
from saltinfra.core.planning.writer import Writer
from saltinfra.maas.region.devices import Devices


class DeviceWriter(Writer[Devices]):
    def steps(self, edit: Edit) -> Events:
        path, change = edit.item.path, edit.difference
        if change.action != "update":
            yield from super().steps(edit)
            return
        for label, keys in (("mac", {"mac"}), ("other keys", change.values.keys() - {"mac"})):
            if new := {key: value for key, value in change.values.items() if key in keys}:
                reported = Change(path, self.kind.noun, "update", {key: change.old[key] for key in new}, new)
                yield Step(path, [reported], partial(self.request, edit, new), label=label)
