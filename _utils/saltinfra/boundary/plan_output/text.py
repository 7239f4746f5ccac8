"""Lines, and the only ways in which a server's or a pillar's text gets into them."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from saltinfra.core.messages import UNKNOWN, plural, printable
from saltinfra.core.secrets import HIDDEN

WIDTH = 120
NONE = "(none)"
SEE_ALL = "(full=True shows all)"

# Three backticks would end a pull request's code block, and a long gap could pass for a line break.
_RUNS = re.compile(r"`{3,}| {16,}")
_PLAIN = re.compile(r"[\w/][\w/.:@%=*+-]*(?: [\w/][\w/.:@%=*+-]*)*")
_NOT_TEXT = re.compile(r"true|false|[\d.]*\d")


class Line(NamedTuple):
    text: str = ""
    colour: str = ""  # one of Salt's names, such as `GREEN`


def indented(lines: Iterable[Line]) -> list[Line]:
    return [Line(f"    {line.text}", line.colour) if line.text else line for line in lines]


def prose(text: object) -> str:
    """A message on one line, with escapes for characters that do not print. It must not start a line."""
    text = printable(str(text)).replace("\t", r"\t")
    return _RUNS.sub(lambda run: r"\`" * len(run[0]) if "`" in run[0] else f"({len(run[0])} spaces)", text)


def quoted(text: str) -> str:
    return '"' + prose(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def word(name: object) -> str:
    """A name or a key. It is quoted if it could be taken for a mark or for the line's own punctuation."""
    text = str(name)
    return text if _PLAIN.fullmatch(text) and ": " not in text and text.isprintable() else quoted(text)


def inline(value: Any) -> str:
    """Any value on one line, much as YAML would have it."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{word(key)}: {inline(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(inline, value)) + "]"
    if value is None:
        return NONE
    if isinstance(value, bool | int | float):
        return str(value).lower()
    text = str(value)
    if text in (UNKNOWN, HIDDEN):
        return text
    return quoted(text) if _is_number_or_boolean(text) else word(text)


def _is_number_or_boolean(text: str) -> bool:
    return text.count(".") < 2 and bool(_NOT_TEXT.fullmatch(text))


def spread(label: str, value: Any, room: int = WIDTH - 8) -> list[Line]:
    """`label: value`, over several lines where one would be too long. `label` is safe already."""
    if isinstance(value, str) and "\n" in value.rstrip("\n"):
        return [Line(f"{label}:"), *indented(Line(quoted(row)) for row in value.splitlines(keepends=True))]
    text = f"{label}: {inline(value)}"
    if len(text) <= room or not isinstance(value, dict | list):
        return [Line(text)]
    if isinstance(value, dict):
        parts = [line for key, item in value.items() for line in spread(word(key), item, room - 4)]
    elif any(isinstance(item, dict | list) for item in value):
        parts = [line for index, item in enumerate(value) for line in spread(str(index), item, room - 4)]
    else:
        parts = list(map(Line, packed(map(inline, value), room - 4)))
    return [Line(f"{label}:"), *indented(parts)]


def packed(texts: Iterable[str], room: int = WIDTH - 8) -> Iterator[str]:
    """The texts with commas between them, in as few rows as hold them. No text is split."""
    row = ""
    for text in texts:
        if row and len(row) + len(text) + 3 > room:
            yield f"{row},"
            row = ""
        row = f"{row}, {text}" if row else text
    if row:
        yield row


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun if number == 1 else plural(noun)}"
