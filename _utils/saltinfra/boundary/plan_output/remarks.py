"""The parts of a report beside its changes: drift, undeclared objects, messages and the saved plan."""

from collections import defaultdict
from collections.abc import Hashable

from saltinfra.boundary.plan_output.fields import Field, fields_of, histories
from saltinfra.boundary.plan_output.names import Names
from saltinfra.boundary.plan_output.objects import Obj
from saltinfra.boundary.plan_output.text import SEE_ALL, WIDTH, Line, indented, inline, packed, prose, word

MOST_NAMED = 10


def part(heading: str, colour: str, lines: list[Line]) -> list[Line]:
    """Nothing without lines. A single short line goes beside the heading."""
    if len(lines) == 1 and len(text := f"{heading}: {lines[0].text}") <= WIDTH:
        return [Line(text, colour)]
    return [Line(f"{heading}:", colour), *indented(lines)] if lines else []


def messages(records: list[Obj], names: Names, full: bool) -> list[Line]:
    """Each with its path in the pillar. A message that several resources share is said once."""
    groups: dict[Hashable, list[Obj]] = defaultdict(list)
    for index, record in enumerate(records):
        said = names.place(record["path"]).pattern, record["comment"], record.get("old"), record.get("new")
        groups[index if full else repr(said)].append(record)
    lines = []
    for group in groups.values():
        first, places = group[0], [names.place(record["path"]) for record in group]
        path = places[0].pattern if len(group) > 1 else first["path"]
        comment, *more = map(prose, str(first["comment"]).split("\n"))
        lines.append(Line(f"{word(path) if path else '(general)'}: {comment}"))
        details = [Line(f"| {row}") for row in more]
        details += _lines(fields_of(histories(first.get("old"), first.get("new")), full))
        if len(group) > 1:
            rows = packed((word(place.name) for place in places), WIDTH - 12)
            details += [Line(f"{'   ' if index else 'for'} {row}") for index, row in enumerate(rows)]
        lines += indented(details)
    return lines


def _lines(fields: list[Field]) -> list[Line]:
    short = packed(field.text for field in fields if len(field.lines) == 1)
    return [*map(Line, short), *(line for field in fields if len(field.lines) > 1 for line in field.lines)]


def undeclared(records: list[Obj], names: Names, full: bool) -> list[Line]:
    groups = defaultdict(list)
    for record in records:
        place = names.place(record["path"])
        sort = f"{place.pillar_key} {str(record['comment']).removesuffix(' not in the pillar')}"
        groups[sort].append(word("/".join(filter(None, [place.name, place.child]))))
    lines = []
    for sort, found in groups.items():
        if len(found) > MOST_NAMED and not full:
            found = [*found[:MOST_NAMED], f"and {len(found) - MOST_NAMED:,} more {SEE_ALL}"]
        first, *more = packed([f"{word(sort)} {found[0]}", *found[1:]])
        lines += [Line(first), *indented(map(Line, more))]
    return lines


def differences(records: list[Obj], names: Names, full: bool) -> list[Line]:
    lines = []
    for record in records:
        title = names.in_full(names.place(record["path"]), str(record["kind"]))
        lines.append(Line(f"{word(record['action'])} {title}: {prose(record['why'])}", "RED"))
        for side in ("saved", "now"):
            if (change := record.get(side)) is None:
                lines += indented([Line(f"{side}: no such change")])
            else:
                values = _lines(fields_of(histories(change["old"], change["new"]), full))
                lines += indented(
                    part(side, "", [Line(f"{{{values[0].text}}}")] if len(values) == 1 else values)
                )
    return lines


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
