"""Parses a JSON list of objects as it arrives, so that a long one is never in memory whole."""

import json
import re
from collections.abc import Iterable, Iterator

from saltinfra.core.plan import Obj

OPENING, EMPTY = re.compile(r"\s*\[\s*(?={)"), re.compile(r"\s*\[\s*]\s*")
COMMA, CLOSING = re.compile(r"\s*,\s*(?={)"), re.compile(r"\s*]\s*")


class NotAList(ValueError):
    def __init__(self, start: str) -> None:
        super().__init__("the text is not a whole JSON list of objects")
        self.start = start  # of the text


def objects_in(pieces: Iterable[str]) -> Iterator[Obj]:
    """`pieces` are the text, cut anywhere. A fault raises NotAList, which may be after some objects."""
    pieces, decoder = iter(pieces), json.JSONDecoder()
    start = text = ""
    at, before_object, ending = 0, OPENING, EMPTY
    while True:
        if found := before_object.match(text, at):
            try:
                obj, at = decoder.raw_decode(text, found.end())
            except json.JSONDecodeError:
                pass  # the rest of the object may be still to come
            else:
                before_object, ending = COMMA, CLOSING
                yield obj
                continue
        # Doubling what is unparsed keeps the work linear, however large an object is.
        more = _at_least(len(text) - at, pieces)
        text, at = text[at:] + more, 0
        if ending is EMPTY:
            start = text
        if not more:
            if ending.fullmatch(text):
                return
            raise NotAList(start)


def _at_least(length: int, pieces: Iterator[str]) -> str:
    """More than `length` characters, or all that are left."""
    taken = []
    for piece in pieces:
        taken.append(piece)
        length -= len(piece)
        if length < 0:
            break
    return "".join(taken)
