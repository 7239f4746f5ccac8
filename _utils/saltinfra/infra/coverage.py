"""Whether a saved plan covers a change that is due now."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from saltinfra.core.messages import UNKNOWN
from saltinfra.core.plan import Obj, Path
from saltinfra.infra.plan_file import SavedChange

OWN_TAG = "salt-"
NOT_SAVED = "is not in the saved plan"
OTHER_VALUES = "has other values than in the saved plan"
OTHER_ENTRY = "is declared differently than when the plan was saved"

Leaf = tuple[Path, str]  # a single value, or one item of a list, with the keys that lead to it


class Coverage:
    def __init__(self, saved: Iterable[SavedChange], is_declared_alike: Callable[[Path], bool]) -> None:
        """`is_declared_alike` tells whether a resource's entry is still the one that was saved."""
        self._is_declared_alike = is_declared_alike
        self._by_object: dict[tuple[Path, str], list[SavedChange]] = defaultdict(list)
        self._open: dict[Path, SavedChange] = {}
        for change in saved:
            self._by_object[change.path, change.kind].append(change)
            if change.covers:
                self._open[change.covers] = change

    def counterpart(self, change: SavedChange) -> SavedChange | None:
        """The saved change to show beside one that is not covered."""
        alike = [it for it in self._saved_for(change) if it.action == change.action]
        return next(iter(alike or self._saved_for(change)), None)

    def objection(self, change: SavedChange, has_begun: bool) -> str | None:
        """Why the change may not be made, or None. `has_begun`: some of its resource's changes are done."""
        saved = self._saved_for(change)
        is_same = any(_is_same(each, change) for each in saved)
        if is_same and not (change.covers or has_unknown(change.new)):
            return None
        if is_same or self._is_rest_of(saved, change, has_begun) or self._was_unknown(saved, change):
            return None if self._is_declared_alike(change.resource) else OTHER_ENTRY
        return OTHER_VALUES if saved else NOT_SAVED

    def _saved_for(self, change: SavedChange) -> list[SavedChange]:
        return self._by_object.get((change.path, change.kind), [])

    @staticmethod
    def _is_rest_of(saved: list[SavedChange], change: SavedChange, has_begun: bool) -> bool:
        """Whether it ends at the saved values, and takes away nothing that the plan did not show."""
        actions = {each.action for each in saved}
        is_new = bool(actions & {"create", "upload", "commission"})
        if change.action not in actions and not (is_new and change.action == "update"):
            return False
        old, new = _without_own_tags(change.old), _without_own_tags(change.new)
        olds = [_without_own_tags(each.old) for each in saved]
        news = [_without_own_tags(each.new) for each in saved]
        keys = [key for key in new if key not in old or old[key] != new[key]]
        if not all(any(key in it and fits(it[key], new[key]) for it in news) for key in keys):
            return False
        if has_begun or is_new:
            # An object passes through values of its own on the way, such as a machine's statuses.
            shown = _leaves_of([*olds, *news])
            return {leaf for leaf in _lost(old, new) if leaf[0] != ("status",)} <= shown
        # Nothing shows that the apply began, so only a list that goes in several requests may be part way.
        for key in keys if change.action != "delete" else ():
            if not isinstance(new[key], list | dict) and not any(it.get(key) == old.get(key) for it in olds):
                return False
        pairs = list(zip(olds, news, strict=True))
        lost, gained = (set().union(*(_lost(*pair[::way]) for pair in pairs)) for way in (1, -1))
        known = {key: value for key, value in new.items() if not any(has_unknown(it.get(key)) for it in news)}
        return _lost(old, new) <= lost and _lost(known, old) <= gained

    def _was_unknown(self, saved: list[SavedChange], change: SavedChange) -> bool:
        """Whether it lies in a part that the plan could only call "known after the run"."""
        prefixes = (change.path[:length] for length in range(len(change.path), 0, -1))
        forecast = next((self._open[prefix] for prefix in prefixes if prefix in self._open), None)
        if forecast is None:
            return False
        if forecast.kind != "source":  # commissioning is what makes all that is there
            return True
        # Hosts may come. What goes has to be in the plan, since it may have been there when that was made.
        shown = set().union(*(_lost(each.old, each.new) for each in saved))
        return change.action != "delete" and _lost(change.old, change.new) <= shown


def _is_same(saved: SavedChange, now: SavedChange) -> bool:
    return (saved.action, saved.old, saved.new) == (now.action, now.old, now.new)


def fits(saved: Any, now: Any) -> bool:
    """Whether the two are equal, apart from what was not known when the first was saved."""
    if isinstance(saved, dict) and isinstance(now, dict):
        return saved.keys() == now.keys() and all(fits(saved[key], now[key]) for key in saved)
    if isinstance(saved, list) and isinstance(now, list):
        return len(saved) == len(now) and all(map(fits, saved, now))
    return bool(saved in (UNKNOWN, now))


def has_unknown(value: Any) -> bool:
    return mentions(value, lambda text: text == UNKNOWN)


def mentions(value: Any, is_sought: Callable[[str], bool]) -> bool:
    if isinstance(value, dict | list):
        return any(mentions(it, is_sought) for it in (value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and is_sought(value)


def _without_own_tags(values: Obj) -> Obj:
    """The suite marks a half-built object with a tag, and takes that off when it finishes it."""
    tags = values.get("tags")
    return (
        values | {"tags": [t for t in tags if not t.startswith(OWN_TAG)]}
        if isinstance(tags, list)
        else values
    )


def _lost(old: Obj, new: Obj) -> set[Leaf]:
    return _leaves_of([old]) - _leaves_of([new])


def _leaves_of(values: Iterable[Obj]) -> set[Leaf]:
    return {leaf for value in values for leaf in _leaves(value, ())}


def _leaves(value: Any, keys: Path) -> Iterator[Leaf]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(inner, (*keys, key))
    elif isinstance(value, list):
        yield from ((keys, json.dumps(item, sort_keys=True)) for item in value)
    elif value not in (None, ""):
        yield keys, json.dumps(value)
