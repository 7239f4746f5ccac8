"""The changes of a report: first each one that destroys something, then the others by resource."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

from saltinfra.boundary.plan_output.fields import Field, fields_of
from saltinfra.boundary.plan_output.names import Names, Place, noun, titled
from saltinfra.boundary.plan_output.objects import Affected, Effect
from saltinfra.boundary.plan_output.text import WIDTH, Line, counted, indented, inline, packed, word

FEWEST_FOLDED = 3
MOST_LIKE_LOSSES = 10  # more of the very same are stated once, above the name of every resource
WIDEST_CELL = 60
DESTRUCTIVE_WIDTH = 160  # so that most take one line, and the odd one stands out


@dataclass(frozen=True)
class Entry:
    """One object as it is printed."""

    effect: Effect
    title: str
    actions: tuple[str, ...] = ()
    fields: tuple[Field, ...] = ()

    def lines(self, room: int = WIDTH, is_compact: bool = True) -> list[Line]:
        """A compact entry has several fields to a line, and all on the heading's line if they fit."""
        actions = f": {', '.join(map(word, self.actions))}" if self.actions else ""
        heading = f"{self.effect.mark} {self.title}{actions}"
        short = [field.text for field in self.fields if is_compact and len(field.lines) == 1]
        long = [
            line for field in self.fields if not is_compact or len(field.lines) > 1 for line in field.lines
        ]
        if short and not long and len(whole := f"{heading} {{{', '.join(short)}}}") <= room:
            return [Line(whole, self.effect.colour)]
        return [Line(heading, self.effect.colour), *indented([*map(Line, packed(short, room - 4)), *long])]


@dataclass(frozen=True)
class Block:
    """A resource's own entry, and then its children's."""

    place: Place
    kind: str
    entries: Sequence[Entry]

    @property
    def shape(self) -> Hashable:
        """All but the name and the values. Blocks of one shape can be folded."""
        outline = [(e.effect, e.title, e.actions, *(field.key for field in e.fields)) for e in self.entries]
        return self.place.collection, self.kind, *outline

    def lines(self, title: str) -> list[Line]:
        own, *children = self.entries
        lines = replace(own, title=title).lines(is_compact=own.effect is not Effect.CHANGE)
        return lines + indented(line for child in children for line in child.lines(WIDTH - 4))


def destructive(objects: list[Affected], names: Names, full: bool) -> list[Line]:
    """Nothing is left out of these, and every resource that loses something is named."""
    alike: dict[Hashable, list[tuple[Affected, Place]]] = defaultdict(list)
    for index, each in enumerate(each for each in objects if each.effect.destroys):
        place = names.place(each.path)
        loss = place.collection, _entry(each, place, titled(each.kind, place.child), full)
        alike[loss if place.within and place.resource_kind and not full else index].append((each, place))
    lines = []
    for group in alike.values():
        if len(group) > MOST_LIKE_LOSSES:
            each, place = group[0]
            resources = counted(len(group), noun(str(place.resource_kind))) + names.where(place)
            title = f"{titled(each.kind, place.child)} of each of {resources}"
            lines += _entry(each, place, title, full).lines(DESTRUCTIVE_WIDTH)
            lines += indented(_rows([["name", *(word(place.name) for _, place in group)]], [[]] * len(group)))
            continue
        for each, place in group:
            lines += _entry(each, place, names.in_full(place, each.kind), full).lines(DESTRUCTIVE_WIDTH)
    return lines


def constructive(objects: list[Affected], names: Names, full: bool) -> list[list[Line]]:
    """The lines of each pillar key."""
    groups: dict[Hashable, list[Block]] = defaultdict(list)
    for index, block in enumerate(
        _blocks([each for each in objects if not each.effect.destroys], names, full)
    ):
        groups[index if full else block.shape].append(block)
    parts: dict[str, list[Line]] = defaultdict(list)
    for group in groups.values():
        where = names.where(group[0].place)
        lines = [
            line for block in group for line in block.lines(titled(block.kind, block.place.name) + where)
        ]
        folded = _folded(group, where) if len(group) >= FEWEST_FOLDED else None
        parts[group[0].place.pillar_key] += folded if folded and len(folded) < len(lines) else lines
    return list(parts.values())


def _entry(affected: Affected, place: Place, title: str, full: bool) -> Entry:
    own_name = place.within.rpartition(":")[2] if place.within else place.name
    values = {
        key: history
        for key, history in affected.values.items()
        if key != "name" or any(value != own_name for value in history)  # the title has it
    }
    lost = [Field.of(word(key), f"was {inline(value)}") for key, value in affected.lost.items()]
    return Entry(affected.effect, title, tuple(affected.actions), (*fields_of(values, full), *lost))


def _blocks(objects: list[Affected], names: Names, full: bool) -> list[Block]:
    by_resource: dict[tuple[str, str, str], list[tuple[Affected, Place]]] = defaultdict(list)
    for each in objects:
        place = names.place(each.path)
        by_resource[place.collection, place.name, place.resource_kind or each.kind].append((each, place))
    blocks = []
    for (_, _, kind), members in by_resource.items():
        own, children = None, []
        for each, place in members:
            if own is None and each.kind == kind and not place.within:
                own = _entry(each, place, "", full)
            else:
                children.append(_entry(each, place, titled(each.kind, place.child), full))
        # A resource that only waits for its hosts may not exist yet, so it is not marked as changing.
        effect = Effect.READ if all(child.effect is Effect.READ for child in children) else Effect.CHANGE
        blocks.append(Block(members[0][1], kind, [own or Entry(effect, ""), *children]))
    return blocks


def _folded(group: list[Block], where: str) -> list[Line] | None:
    """What the blocks share, then a row for each. None if a value that differs is too long for a row.

    A value that most of them have is shared, and the others' rows say `except`. Any other gets a column.
    """
    shared = []
    columns = [["name", *(word(block.place.name) for block in group)]]
    exceptions: list[list[str]] = [[] for _ in group]
    for entries in zip(*(block.entries for block in group), strict=True):
        common = []
        for fields in zip(*(entry.fields for entry in entries), strict=True):
            label = " of ".join(filter(None, [fields[0].key, entries[0].title]))
            ((usual, count),) = Counter(fields).most_common(1)
            is_shared = count > len(group) * 3 / 4
            if any(len(field.value) > WIDEST_CELL for field in fields if not is_shared or field != usual):
                return None
            if not is_shared:
                columns.append([label, *(field.value for field in fields)])
                continue
            common.append(usual)
            for own, field in zip(exceptions, fields, strict=True):
                if field != usual:
                    own.append(f"{label}: {field.value}")
        shared.append(replace(entries[0], fields=tuple(common)))
    title = counted(len(group), noun(group[0].kind)) + where
    if excepted := sum(map(bool, exceptions)):
        title += f" ({excepted} with exceptions)"
    return Block(group[0].place, group[0].kind, shared).lines(title) + indented(_rows(columns, exceptions))


def _rows(columns: list[list[str]], exceptions: list[list[str]]) -> list[Line]:
    notes = [f"except {', '.join(own)}" if own else "" for own in exceptions]
    if len(columns) == 1:
        named = list(zip(columns[0][1:], notes, strict=True))
        alike = list(packed((name for name, note in named if not note), WIDTH - 11))
        rows = [f"{'       ' if index else 'names: '}{row}" for index, row in enumerate(alike)]
        return [*map(Line, rows), *(Line(f"{name} {note}", "YELLOW") for name, note in named if note)]
    widths = [min(max(map(len, column)), WIDEST_CELL) for column in columns]
    heading, *table = ("  ".join(map(str.ljust, row, widths)) for row in zip(*columns, strict=True))
    return [
        Line(heading.rstrip(), "CYAN"),
        *(Line(f"{row}  {note}".rstrip(), note and "YELLOW") for row, note in zip(table, notes, strict=True)),
    ]
