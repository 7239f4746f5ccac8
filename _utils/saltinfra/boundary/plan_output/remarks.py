"""The parts of a report beside its changes: drift, undeclared objects, messages and the saved plan."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable

from saltinfra.boundary.plan_output.fields import Field, common_start, fields_of, histories
from saltinfra.boundary.plan_output.names import Names, Place, noun
from saltinfra.boundary.plan_output.objects import Obj
from saltinfra.boundary.plan_output.text import SEE_ALL, WIDTH, Line, indented, inline, packed, prose, word

MOST_NAMED = 10
_WITHHELD = re.compile(r"no \w+ of the ([\w ]+), because (.+)")  # as `as_drift` words it for a machine


def part(heading: str, colour: str, lines: list[Line]) -> list[Line]:
    """Nothing without lines. A single short line goes beside the heading."""
    if len(lines) == 1 and len(text := f"{heading}: {lines[0].text}") <= WIDTH:
        return [Line(text, colour)]
    return [Line(f"{heading}:", colour), *indented(lines)] if lines else []


def messages(records: list[Obj], names: Names, full: bool) -> list[Line]:
    """Each with its path in the pillar. What several share is said once, with a star for their names."""
    sayings: dict[Hashable, tuple[Obj, list[Place]]] = {}
    found = [names.place(record["path"]) for record in records]
    sharing = Counter(
        (pattern, str(record["comment"]))
        for record, place in zip(records, found, strict=True)
        for pattern in _patterns(place)
    )
    for index, (record, place) in enumerate(zip(records, found, strict=True)):
        pattern = max(_patterns(place), key=lambda it: sharing[it, str(record["comment"])])
        said = pattern, record["comment"], record.get("old"), record.get("new")
        sayings.setdefault(index if full else repr(said), (record, []))[1].append(place)
    by_resources = defaultdict(list)
    for record, places in sayings.values():
        named = _narrowed(places)
        by_resources[named[0].collection, tuple(place.name for place in named)].append((record, named[0]))
    lines = []
    for (collection, resources), group in by_resources.items():
        name = "*" if len(resources) > 1 else resources[0]
        if len(group) == 1:
            record, place = group[0]
            lines += _message(record, place.pattern if len(resources) > 1 else record["path"], full)
        else:
            lines.append(Line(f"{word(':'.join(filter(None, [collection, name])))}:"))
            lines += indented(
                line for record, place in group for line in _message(record, place.within, full)
            )
        if len(resources) > 1:
            row, *more = packed(map(word, resources), WIDTH - 20)
            lines += indented(map(Line, [f"where * is {row}", *(f"           {row}" for row in more)]))
    return lines


def _patterns(place: Place) -> list[str]:
    """The path with a star for one name. Bad input has no resources, so there any part may be that name."""
    if place.resource_kind:
        return [place.pattern]
    parts = place.name.split(":")
    return [":".join([place.collection, *parts[:at], "*", *parts[at + 1 :]]) for at in range(len(parts))]


def _narrowed(places: list[Place]) -> list[Place]:
    """Bad input has no resources, so there the names are the part in which the paths differ."""
    if len(places) == 1 or places[0].resource_kind:
        return places
    paths = [place.name.split(":") for place in places]
    room = min(map(len, paths)) - 1
    start = _shared_start([path[:room] for path in paths])
    end = _shared_start([path[::-1][: room - len(start)] for path in paths])[::-1]
    collection = ":".join([places[0].collection, *start])
    return [
        Place(collection, ":".join(path[len(start) : len(path) - len(end)]), ":".join(end), "")
        for path in paths
    ]


def _shared_start(paths: list[list[str]]) -> list[str]:
    return paths[0][: common_start(min(paths), max(paths))]


def drift(records: list[Obj], names: Names, full: bool) -> list[Line]:
    """The writes that one object does not get, such as delete, create, format and mount, make one line."""
    by_object = defaultdict(list)
    for index, record in enumerate(records):
        withheld = None if full else _WITHHELD.fullmatch(str(record["comment"]))
        by_object[(record["path"], *withheld.groups()) if withheld else index].append(record)
    return messages([record for group in by_object.values() for record in _as_one(group)], names, full)


def _as_one(writes: list[Obj]) -> list[Obj]:
    """They stay apart unless each goes on from the one before it, so that no value is hidden."""
    first, *later = writes
    old, new = dict(first.get("old") or {}), dict(first.get("new") or {})
    for write in later:
        before, after = write.get("old") or {}, write.get("new") or {}
        if not after or any(new[key] != before.get(key) for key in after.keys() & new.keys()):
            return writes
        old, new = before | old, new | after
    if not later:
        return writes
    keys = [key for key in old | new if old.get(key) != new.get(key)] or list(new)
    verb = "not created" if not first.get("old") else "not changed" if first.get("new") else "not replaced"
    return [
        first
        | {
            "comment": f"{verb}, because {str(first['comment']).partition(', because ')[2]}",
            "old": first.get("old") and {key: old.get(key) for key in keys},
            "new": {key: new.get(key) for key in keys},
        }
    ]


def _message(record: Obj, path: str, full: bool) -> list[Line]:
    first, *more = map(prose, str(record["comment"]).split("\n"))
    start = f"{word(path)}: {first}" if path else f"| {first}"
    values = _lines(fields_of(histories(record.get("old"), record.get("new")), full))
    if len(values) == 1 and not more:
        return [Line(f"{start} {{{values[0].text}}}")]
    return [Line(start), *indented([*(Line(f"| {row}") for row in more), *values])]


def _lines(fields: list[Field]) -> list[Line]:
    short = packed(field.text for field in fields if len(field.lines) == 1)
    return [*map(Line, short), *(line for field in fields if len(field.lines) > 1 for line in field.lines)]


def undeclared(records: list[Obj], names: Names, full: bool) -> list[Line]:
    groups = defaultdict(list)
    for record in records:
        place = names.place(record["path"])
        kind = str(record["comment"]).removesuffix(" not in the pillar").replace(" ", "_")
        sort = f"{word(place.pillar_key)} {noun(kind)}"
        groups[sort].append(word("/".join(filter(None, [place.name, place.child]))))
    lines = []
    for sort, found in groups.items():
        if len(found) > MOST_NAMED and not full:
            found = [*found[:MOST_NAMED], f"and {len(found) - MOST_NAMED:,} more {SEE_ALL}"]
        first, *more = packed([f"{sort} {found[0]}", *found[1:]])
        lines += [Line(first), *indented(map(Line, more))]
    return lines


def differences(records: list[Obj], names: Names, full: bool) -> list[Line]:
    lines = []
    for record in records:
        title = names.in_full(names.place(record["path"]), str(record["kind"]))
        lines.append(Line(f"{word(record['action'])} {title}: {prose(record['why'])}", "RED"))
        sides = _sides(record, full)
        if sides["saved"] == sides["now"]:  # they differ in what is left out, such as a list's other items
            sides = _sides(record, full=True)
        for side, values in sides.items():
            lines += indented(part(side, "", values))
    return lines


def _sides(difference: Obj, full: bool) -> dict[str, list[Line]]:
    sides = {}
    for side in ("saved", "now"):
        change = difference.get(side)
        lines = _lines(fields_of(histories(change["old"], change["new"]), full)) if change else []
        if len(lines) == 1:
            lines = [Line(f"{{{lines[0].text}}}")]
        sides[side] = lines or [Line("{}" if change else "no such change")]
    return sides


def saved_plan(saved: Obj, names: Names, full: bool) -> list[Line]:
    lines = [Line(f"for {word(key)} {inline(server)}") for key, server in saved["servers"].items()]
    lines += part(
        "Known only after the run, so bound by resource, action and declared entry",
        "",
        _paths(saved["known_after_run"], names, full),
    )
    lines += part(
        'Secrets are not saved, so these are bound only as "changes"',
        "",
        _paths(saved["secrets"], names, full),
    )
    return [
        Line(f"Saved plan {word(saved['file'])}, made {word(saved['created'])}", "CYAN"),
        *indented(lines),
    ]


def _paths(paths: list[str], names: Names, full: bool) -> list[Line]:
    """The plan above shows each such value, so like paths are only counted here."""
    groups = defaultdict(list)
    for path in dict.fromkeys(paths):
        groups[path if full else names.place(path).pattern].append(path)
    return [
        Line(word(group[0]) if len(group) == 1 else f"{word(pattern)} ({len(group):,} of them)")
        for pattern, group in groups.items()
    ]
