"""Changes that can be read at a glance: only the paths that differ, and long lists as counts."""

from collections.abc import Iterator
from typing import Any

from saltinfra.core.messages import some
from saltinfra.core.plan import Obj, Shortened
from saltinfra.core.planning.item import Difference

MOST_SHOWN = 10


def readable(change: Difference) -> tuple[Obj, Obj]:
    """The old and the new values to show."""
    old, new = change.old, change.new
    if change.action == "update":
        pairs = [pair for key in new for pair in _differing(key, old[key], new[key])]
        return {path: was for path, was, _ in pairs}, {path: now for path, _, now in pairs}
    return (
        {key: brief(value, [], "removed") for key, value in old.items()},
        {key: brief(value, [], "added") for key, value in new.items()},
    )


def _differing(path: str, old: Any, new: Any) -> Iterator[tuple[str, Any, Any]]:
    if old == new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _differing(f"{path}:{key}", old.get(key), new.get(key))
    elif _is_list_of(dict, old) and _is_list_of(dict, new) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _differing(f"{path}:{index}", *pair)
    else:
        yield path, brief(old, new, "removed"), brief(new, old, "added")


def brief(value: Any, other: Any, verb: str) -> Any:
    """A long list of texts as its count, and the first few that `other` lacks. `full=True` shows it whole."""
    if not (_is_list_of(str, value) and _is_list_of(str, other)) or max(len(value), len(other)) <= MOST_SHOWN:
        return value
    common = set(other)
    own = [item for item in value if item not in common]
    named = {verb: f"{len(own)}: {some(own, MOST_SHOWN)}"} if own else {}
    return Shortened({"count": len(value), **named}, value)


def _is_list_of(kind: type, value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, kind) for item in value)
