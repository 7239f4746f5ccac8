"""From a value as people type it to AWS's spelling, checked by walking botocore's model."""

import re
from datetime import date
from typing import Any

import botocore
from pydantic import TypeAdapter

from saltinfra.core.messages import did_you_mean, shortened, some
from saltinfra.core.plan import Obj, Path
from saltinfra.core.spec import Problems
from saltinfra.waf.v2.model import (
    DEFAULTS,
    REFERENCES,
    UNIONS,
    Member,
    Shape,
    members,
    shape_named,
    snake,
    squashed,
)
from saltinfra.waf.v2.refusals import refusals
from saltinfra.waf.values import from_base64, no_such_country

_FLAG = TypeAdapter(bool)
MOST_REGEX_CHARACTERS = 200  # a fixed quota, below the model's 512
_PATTERN_WORDS = {
    "RegexPatternString": "should be one line; YAML's `|` and `>` add a line break, and `>-` does not",
    "EntityName": "should have only letters, digits, `_` and `-`",
    "EntityDescription": "should have 3 to 256 letters, digits, inner spaces or any of _+=:#@/-,.",
}


def to_aws(shape: Shape, value: Any) -> Any:
    """Raises Problems, with all that is wrong."""
    walk = _Walk()
    converted = walk.read(shape, value, ())
    if walk.found:
        raise Problems(walk.found)
    return converted


class _Walk:
    def __init__(self) -> None:
        self.found: list[tuple[Path, str]] = []

    def read(self, shape: Shape, value: Any, path: Path) -> Any:
        try:
            if shape.type_name == "structure":
                return self._structure(shape, value, path)
            if shape.type_name == "list":
                return self._list(shape, value, path)
            if shape.type_name == "map":
                return self._map(shape, value, path)
            return _scalar(shape, value)
        except ValueError as error:
            shown = "" if value is None or isinstance(value, dict | list) else f"{shortened(repr(value))} "
            self.found.append((path, f"{shown}{error}"))
            return None

    def _structure(self, shape: Shape, value: Any, path: Path) -> Obj:
        known, before = _members(shape.name), len(self.found)
        converted: Obj = {}
        for typed, inner in _as_mapping(shape, value).items():
            member = known.get(squashed(typed))
            if member is None and (squashed(typed), inner) in _defaults(shape.name):
                continue  # botocore is too old to send it, and AWS assumes as much
            if member is None:
                keys = [member.key for member in known.values()]
                known_here = f"; botocore {botocore.__version__} knows here: {some(keys, 20) or 'none'}"
                hint = did_you_mean(snake(str(typed)), keys) or known_here
                self.found.append(((*path, str(typed)), f"unknown key{hint}"))
            elif inner is not None or shape.name in UNIONS or member.shape.type_name in ("list", "map"):
                if member.key == "search_string_base64":
                    inner = _decoded(inner)
                read = self.read(member.shape, inner, (*path, member.key))
                if converted.setdefault(member.name, read) != read:
                    self.found.append(((*path, member.key), "is given twice, with different values"))
        if len(self.found) == before:
            if shape.name in UNIONS and len(converted) != 1:
                raise ValueError(f"takes exactly one of {some((m.key for m in known.values()), 20)}")
            lacking = [name for name in _required(shape) if name not in converted]
            self.found += [((*path, snake(name)), "is required") for name in lacking]
        if len(self.found) == before:
            self.found += [((*path, *within), why) for within, why in refusals(shape.name, converted)]
        return converted

    def _list(self, shape: Shape, value: Any, path: Path) -> list[Any]:
        if isinstance(value, str) and "," in value:
            if _may_hold_commas(shape.member):
                raise ValueError("could be one item or several; write it as a list")
            value = [part.strip() for part in value.split(",")]
        typed = value if isinstance(value, list) else [value]
        items = [
            self.read(shape.member, item, (*path, str(index)))
            for index, item in enumerate(typed)
            if item is not None and item != ""
        ]
        if typed and not items:
            raise ValueError("has no items; to empty it write `[]`, or leave the key out")
        _check_bounds(shape, len(items), " items")
        return items

    def _map(self, shape: Shape, value: Any, path: Path) -> Obj:
        """Its keys are the user's own, and keep their spelling."""
        if not isinstance(value, dict):
            raise ValueError("should be a mapping; to empty it write `{}`")
        return {
            self.read(shape.key, key, (*path, str(key))): self.read(shape.value, item, (*path, str(key)))
            for key, item in value.items()
        }


def _members(structure: str) -> dict[str, Member]:
    known = members(structure)
    if structure in REFERENCES:
        return known | {"name": Member("Name", "name", shape_named("EntityName"))}
    if blob := known.get("searchstring"):
        return known | {"searchstringbase64": blob._replace(key="search_string_base64")}
    return known


def _defaults(structure: str) -> list[tuple[str, Any]]:
    return [(squashed(name), value) for name, value in DEFAULTS.get(structure, {}).items()]


def _required(shape: Shape) -> list[str]:
    if shape.name == "VisibilityConfig":
        return []
    return [name for name in shape.required_members if name != "ARN" or shape.name not in REFERENCES]


def _as_mapping(shape: Shape, value: Any) -> dict[Any, Any]:
    """`block` stands for `{block: {}}`, and a value for a structure's only member."""
    if isinstance(value, dict):
        return value
    if value is None or value == []:
        return {}
    if shape.name in UNIONS and isinstance(value, str):
        return {value: {}}
    if len(shape.members) == 1:
        return dict.fromkeys(shape.members, value)
    raise ValueError("should be a mapping (`key: value` lines)")


def _decoded(value: Any) -> bytes:
    try:
        return from_base64(value)
    except ValueError as error:
        raise ValueError(f"`search_string_base64` {error}") from None


def _may_hold_commas(shape: Shape) -> bool:
    is_text = shape.type_name == "string" and not shape.enum
    return bool(is_text and shape.name != "TokenDomain" and shape.name != "ResourceArn")


def _scalar(shape: Shape, value: Any) -> Any:
    if shape.type_name == "boolean":
        try:
            return _FLAG.validate_python(value)
        except ValueError:
            raise ValueError("should be true or false") from None
    if shape.type_name in ("integer", "long"):
        if not re.fullmatch(r"-?[0-9]{1,20}", str(value).strip()):
            raise ValueError("should be a whole number")
        _check_bounds(shape, int(value), "")
        return int(value)
    if shape.type_name == "blob":
        return value if isinstance(value, bytes) else _text(value).encode()
    return _choice(shape, value) if shape.enum else _constrained(shape, _text(value))


def _text(value: Any) -> str:
    if isinstance(value, bool | float):
        raise ValueError("should be text: quote it, as YAML reads it as a boolean or a number")
    if not isinstance(value, str | int | date):
        raise ValueError("should be text")
    return str(value)


def _choice(shape: Shape, value: Any) -> str:
    choices: list[str] = shape.enum
    if value in choices:
        return str(value)
    typed = "no" if value is False else squashed(value)  # as YAML reads Norway's code
    for choice in choices:
        if squashed(choice) == typed:
            return choice
    if shape.name == "CountryCode":
        raise ValueError(no_such_country(value))
    raise ValueError(f"should be one of {some(choices, 12)}{did_you_mean(value, choices)}")


def _constrained(shape: Shape, text: str) -> str:
    if shape.name == "RegexPatternString" and len(text) > MOST_REGEX_CHARACTERS:
        raise ValueError(
            f"has {len(text)} characters, and AWS takes at most {MOST_REGEX_CHARACTERS} in a regex;"
            " split it into several patterns"
        )
    _check_bounds(shape, len(text), " characters")
    pattern = shape.metadata.get("pattern")
    # The patterns are Java's. Python lacks only `\p`, and those that use it are left to AWS.
    if pattern and r"\p" not in pattern and not re.fullmatch(pattern, text, re.ASCII):
        raise ValueError(_PATTERN_WORDS.get(shape.name, f"should match AWS's pattern {pattern}"))
    return text


def _check_bounds(shape: Shape, size: int, unit: str) -> None:
    low, high = shape.metadata.get("min", size), shape.metadata.get("max", size)
    if not low <= size <= high:
        bound = f"at least {low}" if size < low else f"at most {high}"
        raise ValueError(f"should have {bound}{unit}, not {size}" if unit else f"should be {bound}")
