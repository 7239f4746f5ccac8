"""How one field's old and new values read."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from saltinfra.boundary.plan_output.text import (
    SEE_ALL,
    WIDTH,
    Line,
    counted,
    indented,
    inline,
    packed,
    prose,
    quoted,
    spread,
    word,
)

# A field's values in the order in which it has them. A single value is one that is only set or only shown.
History = tuple[Any, ...]

_SIZE = re.compile(r"(\d{1,20}(?:\.\d{1,20})?)([MGT]i?)B?")
_SIDES = (("-", "RED"), ("+", "GREEN"))


@dataclass(frozen=True)
class Field:
    """A field that is ready to print. Two fields are equal only if they print alike."""

    key: str
    value: str  # on one line, however long
    lines: tuple[Line, ...]  # with the key, on as many lines as it needs

    @property
    def text(self) -> str:
        return f"{self.key}: {self.value}"

    @classmethod
    def of(cls, key: str, value: str, long_form: list[Line] | None = None) -> "Field":
        return cls(key, value, tuple(long_form or [Line(f"{key}: {value}")]))


def histories(old: Any, new: Any) -> dict[str, History]:
    """The fields of a report's `old` and `new`, either of which may be null."""
    old, new = old or {}, new or {}
    return {
        key: (old[key], new.get(key)) if new and key in old else (new.get(key, old.get(key)),)
        for key in {**new, **old}
    }


def fields_of(values: dict[str, History], full: bool) -> list[Field]:
    return [field for key, history in values.items() for field in _fields(str(key), history, full)]


def _fields(name: str, history: History, full: bool) -> Iterator[Field]:
    if name == "size":
        history = tuple(map(_size, history))
    history = tuple(
        it | {"size": _size(it["size"])} if isinstance(it, dict) and "size" in it else it for it in history
    )
    key, old, new = word(name), history[0], history[-1]
    if any(map(_is_shortened, history)):
        yield _shortened_list(key, history)
    elif len(set(map(repr, history))) == 1:
        yield Field.of(key, inline(new), spread(key, new))
    elif repr(old) == repr(new):  # it changes, and changes back
        yield Field.of(key, " -> ".join(map(inline, history)))
    elif isinstance(old, dict) and isinstance(new, dict) and (parts := _differing(old, new)):
        for part in parts:
            yield from _fields(f"{name}:{part}", (old.get(part), new.get(part)), full)
    elif isinstance(old, list) and isinstance(new, list):
        yield _list_change(key, old, new, full)
    elif isinstance(old, str) and isinstance(new, str) and "\n" in old.rstrip() + new.rstrip():
        yield _text_change(key, old, new, full)
    else:
        value = f"{inline(old)} -> {inline(new)}"
        both = [
            Line(f"{key}:"),
            *indented([*spread("from", old, WIDTH - 12), *spread("to", new, WIDTH - 12)]),
        ]
        yield Field.of(key, value, None if _fits(key, value) else both)


def _differing(old: dict[Any, Any], new: dict[Any, Any]) -> list[Any]:
    return [key for key in old | new if repr(old.get(key)) != repr(new.get(key))]


def _fits(key: str, value: str) -> bool:
    return len(key) + len(value) + 2 <= WIDTH - 8


def _size(value: Any) -> Any:
    """`500G` as `500 GB`. MAAS rounds to 4 MiB, so three decimals tell any two sizes apart."""
    if not (isinstance(value, str) and (match := _SIZE.fullmatch(value))):
        return value
    if match[2] == "Mi" and float(match[1]) > 9999:
        return f"{float(match[1]) * 2**20 / 10**9:.3f} GB"
    return f"{match[1]} {match[2]}B"


def _list_change(key: str, old: list[Any], new: list[Any], full: bool) -> Field:
    before, after = list(map(inline, old)), list(map(inline, new))
    (kept, removed), (kept_after, added) = _split(before, after), _split(after, before)
    items = [f"- {item}" for item in removed] + [f"+ {item}" for item in added]
    rows = [
        Line(f"{mark} {row}", colour)
        for (mark, colour), side in zip(_SIDES, (removed, added), strict=True)
        for row in packed(side, WIDTH - 14)
    ]
    rest = [f"{len(kept):,} kept"] if kept else []
    value, rows = f"[{', '.join(items + rest)}]", rows + list(map(Line, rest))
    if kept != kept_after:
        value = f"{inline(old)} -> {inline(new)}"
        rows += [*spread("order was", old, WIDTH - 12), *spread("now", new, WIDTH - 12)]
    elif kept and (full or after not in (kept + added, sorted(after))):  # the position may matter
        value += f", now {inline(new)}"
        rows += spread("now", new, WIDTH - 12)
    return Field.of(key, value, None if _fits(key, value) else [Line(f"{key}:"), *indented(rows)])


def _split(items: list[str], others: list[str]) -> tuple[list[str], list[str]]:
    """The items that `others` has too, and those that it lacks."""
    left = Counter(others)
    common: list[str] = []
    own: list[str] = []
    for item in items:
        left[item] -= 1
        (common if left[item] >= 0 else own).append(item)
    return common, own


def _text_change(key: str, old: str, new: str, full: bool) -> Field:
    """The lines from the first that differs to the last. A finer comparison could take quadratic time."""
    before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    start = 0 if full else common_start(before, after)
    end = 0 if full else common_start(before[start:][::-1], after[start:][::-1])
    rows = [
        Line(f"{mark} {quoted(row)}", colour)
        for (mark, colour), side in zip(_SIDES, (before, after), strict=True)
        for row in side[start : len(side) - end]
    ]
    heading = Line(f"{key}, from line {start + 1}:")
    return Field.of(key, f"{inline(old)} -> {inline(new)}", [heading, *indented(rows)])


def common_start(one: list[str], other: list[str]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))


def _is_shortened(value: Any) -> bool:
    """Whether it is what `waf.display.brief` makes of a long list."""
    return (
        isinstance(value, dict)
        and isinstance(value.get("count"), int)
        and value.keys() <= {"count", "added", "removed"}
    )


def _shortened_list(key: str, history: History) -> Field:
    sides = [side for side in history if _is_shortened(side)]
    *earlier, last = (side["count"] for side in sides)
    count = "".join(f"{number:,} -> " for number in earlier[:1]) + counted(last, "item")
    rows = []
    for verb, (mark, colour) in zip(("removed", "added"), _SIDES, strict=True):
        for text in (str(side[verb]) for side in sides if verb in side):
            items = prose(text.partition(": ")[2]).split(", ")
            if re.search(r" and \d+ more$", text):
                items[-1] += f" {SEE_ALL}"
            rows += [Line(f"{mark} {row}", colour) for row in packed(items, WIDTH - 14)]
    value = "; ".join([count, *(row.text for row in rows)])
    return Field.of(key, value, [Line(f"{key}: {count}"), *indented(rows)])
