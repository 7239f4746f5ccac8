"""The parts of a report beside its changes: drift, undeclared objects, messages and the saved plan."""

from collections import defaultdict
from collections.abc import Hashable

from saltinfra.boundary.plan_output.fields import Field, fields_of, histories
from saltinfra.boundary.plan_output.names import Names, Place, noun
from saltinfra.boundary.plan_output.objects import Obj
from saltinfra.boundary.plan_output.text import SEE_ALL, WIDTH, Line, indented, inline, packed, prose, word

MOST_NAMED = 10


def part(heading: str, colour: str, lines: list[Line]) -> list[Line]:
    """Nothing without lines. A single short line goes beside the heading."""
    if len(lines) == 1 and len(text := f"{heading}: {lines[0].text}") <= WIDTH:
        return [Line(text, colour)]
    return [Line(f"{heading}:", colour), *indented(lines)] if lines else []


def messages(records: list[Obj], names: Names, full: bool) -> list[Line]:
    """Each with its path in the pillar. What several resources share is said once, below their names."""
    sayings: dict[Hashable, tuple[Obj, list[Place]]] = {}
    for index, record in enumerate(records):
        place = names.place(record["path"])
        said = place.pattern, record["comment"], record.get("old"), record.get("new")
        sayings.setdefault(index if full else repr(said), (record, []))[1].append(place)
    by_resources = defaultdict(list)
    for record, places in sayings.values():
        by_resources[places[0].collection, tuple(place.name for place in places)].append((record, places[0]))
    lines = []
    for (collection, resources), group in by_resources.items():
        if len(group) == len(resources) == 1:
            lines += _message(group[0][0], group[0][0]["path"], full)
            continue
        heading = word(":".join(filter(None, [collection, resources[0]])))
        first, *more = packed([heading, *map(word, resources[1:])], WIDTH - 12)
        rows = [first, *(f"        {row}" for row in more)]
        lines += map(Line, [*rows[:-1], f"{rows[-1]}:"])
        lines += indented(line for record, place in group for line in _message(record, place.within, full))
    return lines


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
