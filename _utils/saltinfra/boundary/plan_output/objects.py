"""From a report's changes, one for each write, to what happens to each object."""

from collections import defaultdict
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from saltinfra.boundary.plan_output.fields import History, histories

Obj = dict[str, Any]


class Effect(Enum):
    """In the order of the summary. Each has a mark, a colour, and its verb before and after the run."""

    DELETE = "-", "LIGHT_RED", "delete", "deleted"
    REPLACE = "-/+", "LIGHT_RED", "replace", "replaced"
    RELEASE = "!", "LIGHT_RED", "release", "released"
    WIPE = "!", "LIGHT_RED", "wipe", "wiped"
    DETACH = "!", "LIGHT_RED", "detach", "detached"
    CREATE = "+", "GREEN", "create", "created"
    CHANGE = "~", "YELLOW", "change", "changed"
    CLEAR = "x", "YELLOW", "clear away", "cleared away"
    READ = "?", "CYAN", "read during the run", "read"

    def __init__(self, mark: str, colour: str, verb: str, past: str) -> None:
        self.mark, self.colour, self.verb, self.past = mark, colour, verb, past

    @property
    def destroys(self) -> bool:
        return self not in (Effect.CREATE, Effect.CHANGE, Effect.CLEAR, Effect.READ)


_EFFECTS = {
    "delete": Effect.DELETE,
    "release": Effect.RELEASE,
    "unformat": Effect.WIPE,
    "detach": Effect.DETACH,
    "create": Effect.CREATE,
    "reserve": Effect.CREATE,
    "read": Effect.READ,
}
# How the names of the L7 policies start that a run adds only for its own length.
_TEMPORARY = ("salt-probe-", "salt-stand-in-")
# Actions that the mark and the fields describe well enough.
_UNSAID = {"create", "update", "delete", "read", "reserve", "configure", "tag", "untag", "format", "mount"}


@dataclass(eq=False)
class Affected:
    """An object, with all the writes that continue one another."""

    path: str
    kind: str
    effect: Effect
    values: dict[str, History] = field(default_factory=dict)
    actions: list[str] = field(default_factory=list)  # those worth saying, such as `deploy`
    lost: Obj = field(default_factory=dict)  # what a replaced object had, and its successor is not given

    def continues_with(self, values: dict[str, History]) -> bool:
        """Whether a write starts from the values so far, so that merging it hides none."""
        shared = values.keys() & self.values.keys()
        return all(_is_same(key, self.values[key][-1], values[key][0]) for key in shared)

    def add(self, action: str, values: dict[str, History]) -> None:
        for key, history in values.items():
            if self.effect is Effect.CREATE and (key in self.values or not history[0]):
                self.values[key] = history[-1:]
            else:
                self.values[key] = self.values.get(key, history[:1]) + history[1:]
        is_said = action not in _UNSAID or (action == "format" and self.effect is Effect.WIPE)
        if is_said or not (values or action in ("create", "delete")):
            self.actions.append(action)


def affected_by(changes: list[Obj]) -> list[Affected]:
    found: list[Affected] = []
    latest: dict[tuple[str, str], Affected] = {}
    for change in changes:
        identity, effect = (str(change["path"]), str(change["kind"])), _effect(change)
        values = histories(change["old"], change["new"])
        if effect is Effect.READ and change["old"]:  # that is the error which too few hosts would cause
            values = histories(None, change["new"]) | {"so far": ("fewer than min_count",)}
        target = latest.get(identity)
        if not (target and effect is Effect.CHANGE and target.continues_with(values)):
            found.append(target := Affected(*identity, effect))
            latest.pop(identity, None)
            if not effect.destroys:
                latest[identity] = target
        target.add(str(change["action"]), values)
    return _with_replacements(found)


def _is_same(key: str, written: Any, read: Any) -> bool:
    """A server returns tags in an order of its own."""
    if key == "tags" and isinstance(written, list) and isinstance(read, list):
        return sorted(map(repr, written)) == sorted(map(repr, read))
    return bool(written == read)


def _effect(change: Obj) -> Effect:
    action, old = change["action"], change["old"]
    if (change["kind"], action) == ("l7policy", "delete") and _name(old).startswith(_TEMPORARY):
        return Effect.CLEAR
    if action == "format":  # only a device that had no filesystem loses nothing
        was_blank = any(key in (old or {}) and old[key] is None for key in ("type", "fs_type"))
        return Effect.CHANGE if was_blank else Effect.WIPE
    if action == "create" and any((old or {}).values()):  # it takes another's place, as an association can
        return Effect.REPLACE
    if action == "reserve" and any((old or {}).values()):  # the former address has a release of its own
        return Effect.CHANGE
    if action == "release" and (change["new"] or {}).get("erase"):
        return Effect.WIPE
    if action == "upload" and old is None:
        return Effect.CREATE
    return _EFFECTS.get(action, Effect.CHANGE)


def _name(values: Obj | None) -> str:
    return str((values or {}).get("name"))


def _with_replacements(found: list[Affected]) -> list[Affected]:
    """Makes one replacement of a deletion and a creation at the same path, in either order."""
    waiting: dict[tuple[str, str, Effect], list[Affected]] = defaultdict(list)
    merged = set()
    for later in found:
        if later.effect not in (Effect.CREATE, Effect.DELETE):
            continue
        is_deletion = later.effect is Effect.DELETE
        partners = waiting[later.path, later.kind, Effect.CREATE if is_deletion else Effect.DELETE]
        # Deleting the very object that the run created, such as a temporary tag, replaces nothing.
        if not partners or (is_deletion and _has_all(partners[-1], later.values)):
            waiting[later.path, later.kind, later.effect].append(later)
            continue
        old, new = (later, partners.pop()) if is_deletion else (partners.pop(), later)
        new.effect = Effect.REPLACE
        new.values = {key: old.values.get(key, ()) + history for key, history in new.values.items()}
        new.lost = {key: history[0] for key, history in old.values.items() if key not in new.values}
        merged.add(old)
    return [each for each in found if each not in merged]


def _has_all(created: Affected, values: dict[str, History]) -> bool:
    return all(created.values.get(key) == history for key, history in values.items())
