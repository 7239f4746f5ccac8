"""Whether a saved plan covers a change that is due now.

It does in three cases: the change is in the plan as it stands, it is the rest of one that is half done, or it
lies in a part that is known only after the run. In the last two, the resource's entry must be the same too.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from typing import Any

from saltinfra.core.messages import UNKNOWN
from saltinfra.core.plan import Change, Obj, Path, prefixes
from saltinfra.core.secrets import HIDDEN
from saltinfra.infra.plan_file import SavedChange, as_json

NOT_SAVED = "is not in the saved plan"
OTHER_VALUES = "has other values than in the saved plan"
OTHER_ENTRY = "is declared differently than when the plan was saved"

Leaf = tuple[Path, str]  # a single value, or one item of a list, with the keys that lead to it


class Coverage:
    def __init__(
        self,
        saved: Iterable[SavedChange],
        is_declared_alike: Callable[[Path], bool],
        awaited: Container[Path],
        passing_tags: Mapping[str, tuple[str, ...]],
    ) -> None:
        """`is_declared_alike` tells whether a resource's entry is still the one that was saved.

        `awaited` has the `covers` of the forecasts that are still forecasts when the apply begins.
        `passing_tags` has those of each service, by its pillar key.
        """
        self._is_declared_alike, self._awaited = is_declared_alike, awaited
        self._passing_tags = passing_tags
        self._by_object: dict[tuple[Path, str], list[SavedChange]] = defaultdict(list)
        self._forecasts: dict[Path, SavedChange] = {}
        self._wholes: set[tuple[Any, ...]] = set()
        for change in saved:
            self._by_object[change.path, change.kind].append(change)
            self._wholes.add(whole(change))
            if change.covers:
                self._forecasts[change.covers] = change

    def has(self, change: SavedChange) -> bool:
        """Whether the change is in the plan with exactly these values."""
        return whole(change) in self._wholes

    def counterpart(self, change: SavedChange) -> SavedChange | None:
        """The saved change to show beside one that is not covered."""
        alike = [it for it in self._saved_for(change) if it.action == change.action]
        return next(iter(alike or self._saved_for(change)), None)

    def objection(self, change: SavedChange, has_begun: bool) -> str | None:
        """Why the change may not be made, or None. `has_begun`: some of the plan's changes are done."""
        saved, is_same = self._saved_for(change), self.has(change)
        if is_same and not (change.covers or has_unknown(change.new)):
            return None
        saved, change = list(map(self._without_passing_tags, saved)), self._without_passing_tags(change)
        if is_same or _is_rest_of(saved, change, has_begun) or self._was_unknown(saved, change):
            return None if self._is_declared_alike(change.resource) else OTHER_ENTRY
        return OTHER_VALUES if saved else NOT_SAVED

    def _saved_for(self, change: SavedChange) -> list[SavedChange]:
        return self._by_object.get((change.path, change.kind), [])

    def _without_passing_tags(self, change: SavedChange) -> SavedChange:
        starts = self._passing_tags.get(change.path[0], ())
        sides = {
            side: values | {"tags": [tag for tag in values["tags"] if not str(tag).startswith(starts)]}
            for side, values in (("old", change.old), ("new", change.new))
            if isinstance(values.get("tags"), list)
        }
        return change.model_copy(update=sides) if sides else change

    def _was_unknown(self, saved: list[SavedChange], change: SavedChange) -> bool:
        """Whether it lies in a part that the plan could only call "known after the run"."""
        forecast = next((self._forecasts[it] for it in prefixes(change.path) if it in self._forecasts), None)
        if forecast is None:
            return False
        if forecast.kind == "source":
            return _only_adds_hosts(forecast, saved, change)
        if change.action == "delete" and mentions(change.old, forecast.spares.__contains__):
            return False
        # If the machine was commissioned before this run, someone may have configured it since.
        return forecast.covers in self._awaited or not change.undoes_configuration


def whole(change: SavedChange) -> tuple[Any, ...]:
    """A key that is equal for two changes if all that a saved plan binds of them is."""
    return change.path, change.kind, change.action, json.dumps([change.old, change.new], sort_keys=True)


def _is_rest_of(saved: list[SavedChange], change: SavedChange, has_begun: bool) -> bool:
    """Whether it goes on from a value on the plan's way, ends at the saved ones, and removes nothing else."""
    alike = [each for each in saved if each.action == change.action and not each.covers]
    is_new = any(each.action in ("create", "upload") and not each.old for each in saved)
    if not (alike or (is_new and change.action == "update")):
        return False
    old, new = _compared(change)
    midway: dict[str, list[Any]] = defaultdict(list)
    for each in saved:
        for key, values in each.midway.items():
            midway[key] += values
    for key, values in midway.items():
        if UNKNOWN in values and has_begun:
            values.append(old.get(key))
    if change.action == "delete":
        left = {key: value for key, value in old.items() if value not in midway[key]}
        return any(_is_what_is_left(_compared(each)[0], left, old, has_begun) for each in alike)

    pairs = list(map(_compared, saved))
    lost, gained = (set().union(*(_lost(*pair[::way]) for pair in pairs)) for way in (1, -1))

    def is_on_the_way(key: str) -> bool:
        held, wanted = old.get(key), new.get(key)
        ends = [after[key] for _, after in pairs if key in after]
        if key in new and not (wanted in midway[key] or any(fits(end, wanted) for end in ends)):
            return False
        if held in midway[key]:
            return True
        if isinstance(held, list | dict) or isinstance(wanted, list | dict):  # it may go item by item
            before, after = {key: held}, {key: wanted}
            return _lost(before, after) <= lost and (has_unknown(ends) or _lost(after, before) <= gained)
        starts = [before.get(key) for before, after in pairs if key in before or key in after]
        return held in (*starts, *ends) or (is_new and held in (None, ""))

    # Two secrets look alike, so one that is mentioned at all is taken to change.
    return all(
        is_on_the_way(key) for key in old | new if old.get(key) != new.get(key) or has_secret(new.get(key))
    )


def _is_what_is_left(saved: Obj, left: Obj, whole_old: Obj, has_begun: bool) -> bool:
    """A deletion may empty lists first. Only another change of the plan can have cleared a single value."""
    cleared = [key for key, it in saved.items() if key not in whole_old and not isinstance(it, list | dict)]
    return not _lost(left, saved) and (has_begun or not cleared)


def _only_adds_hosts(forecast: SavedChange, saved: list[SavedChange], change: SavedChange) -> bool:
    """Hosts may come. What goes has to be in the plan, since it may have been there when that was made."""
    if (change.kind, change.action) == ("member", "admit"):  # a gate held the new host back until now
        return True
    shown = set().union(*(_lost(each.old, each.new) for each in saved))
    if change.action == "delete" or not _lost(change.old, change.new) <= shown:
        return False
    if forecast.old:  # the source had too few hosts, so none of the entry could be planned
        return True
    if change.path != forecast.covers:
        return (change.kind, change.action) == ("member", "create")
    old, new = (
        {k: v for k, v in side.items() if not isinstance(v, list)} for side in (change.old, change.new)
    )
    if change.action == "update" and old == new:
        return True
    return _is_rest_of(saved, change.model_copy(update={"old": old, "new": new}), has_begun=False)


def fits(saved: Any, now: Any) -> bool:
    """Whether the two are equal, apart from what was not known when the first was saved."""
    if isinstance(saved, dict) and isinstance(now, dict):
        return saved.keys() == now.keys() and all(fits(saved[key], now[key]) for key in saved)
    if isinstance(saved, list) and isinstance(now, list):
        return len(saved) == len(now) and all(map(fits, saved, now))
    return bool(saved in (UNKNOWN, now))


def has_unknown(value: Any) -> bool:
    return mentions(value, lambda text: text == UNKNOWN)


def has_secret(value: Any) -> bool:
    return mentions(value, lambda text: HIDDEN in text)


def mentions(value: Any, is_sought: Callable[[str], bool]) -> bool:
    if isinstance(value, dict | list):
        return any(mentions(it, is_sought) for it in (value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and is_sought(value)


def _compared(change: SavedChange) -> tuple[Obj, Obj]:
    """The old and new values. A request to tag names one tag, and commissioning may add others."""
    old, new = change.old, change.new
    if change.action in ("tag", "untag") and "tags" in old:
        before, after = {*old["tags"]}, {*new["tags"]}
        return {"tags": sorted(before - after)}, {"tags": sorted(after - before)}
    return old, new


def removes_a_value(change: Change) -> bool:
    """Whether it does more than to add, which is all that a source's forecast covers."""
    return change.action == "delete" or bool(_lost(as_json(change.old or {}), as_json(change.new or {})))


def _lost(old: Obj, new: Obj) -> set[Leaf]:
    return set(_leaves(old, ())) - set(_leaves(new, ()))


def _leaves(value: Any, keys: Path) -> Iterator[Leaf]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(inner, (*keys, key))
    elif isinstance(value, list):
        yield from ((keys, json.dumps(item, sort_keys=True)) for item in value)
    elif value not in (None, ""):
        yield keys, json.dumps(value)
