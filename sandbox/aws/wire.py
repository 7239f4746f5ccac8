"""Calls, refusals, and the checks that botocore's model of a request implies."""

import re
from base64 import b64decode
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

Json = dict[str, Any]  # as on the wire: a blob is base64 text

PYTHON_TYPES: dict[str, tuple[type, ...]] = {
    "structure": (dict,),
    "map": (dict,),
    "list": (list,),
    "string": (str,),
    "blob": (str,),
    "boolean": (bool,),
    "integer": (int,),
    "long": (int,),
    "double": (int, float),
    "timestamp": (int, float),
}


@dataclass(frozen=True)
class Call:
    service: str
    region: str  # of the signature
    operation: Any  # botocore's OperationModel
    params: Json


Operation = Callable[[Call], Json]


class Refusal(Exception):
    def __init__(self, code: str, message: str, status: int = 400, **members: str) -> None:
        super().__init__(message)
        self.code, self.message, self.status, self.members = code, message, status, members


def invalid(reason: str, field: str, parameter: object) -> Refusal:
    message = f"Error reason: {reason}, field: {field}, parameter: {parameter}"
    return Refusal(
        "WAFInvalidParameterException", message, Field=field, Parameter=str(parameter), Reason=reason
    )


def nonexistent() -> Refusal:
    # AWS does not say which resource.
    message = "AWS WAF couldn’t perform the operation because your resource doesn’t exist."
    return Refusal("WAFNonexistentItemException", message)


def check_limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise Refusal("WAFLimitsExceededException", f"{count} {what} exceed the limit of {limit}.")


def page(items: Mapping[str, Any], params: Json, member: str) -> Json:
    """One page in key order. As on AWS, every page with items has a marker, even the last."""
    keys = sorted(key for key in items if key > params.get("NextMarker", ""))[: params.get("Limit") or 100]
    return {member: [items[key] for key in keys]} | ({"NextMarker": keys[-1]} if keys else {})


def validate(shape: Any, value: Any, path: str = "request") -> None:
    """Refuse a value that breaks the model. botocore itself checks no pattern, enum or maximum."""
    if problem := _problem(shape, value):
        raise Refusal(
            "ValidationException",
            f"1 validation error detected: Value at '{path}' failed to satisfy constraint: Member {problem}",
        )
    for name, member_shape, member in _members(shape, value):
        validate(member_shape, member, f"{path}.{name}")


def structures(shape: Any, value: Any) -> Iterator[tuple[str, Json]]:
    """Each structure in `value`, outermost first, with the name of its shape."""
    pending = [(shape, value)]
    while pending:
        shape, value = pending.pop()
        if shape.type_name == "structure":
            yield shape.name, value
        pending.extend((member_shape, member) for _, member_shape, member in _members(shape, value))


def _members(shape: Any, value: Any) -> list[tuple[object, Any, Any]]:
    match shape.type_name:
        case "structure":
            return [(name, shape.members[name], value[name]) for name in value if name in shape.members]
        case "list":
            return [(number, shape.member, item) for number, item in enumerate(value, 1)]
        case "map":
            keys = [("key", shape.key, key) for key in value]
            return [*keys, *((key, shape.value, item) for key, item in value.items())]
    return []


def _problem(shape: Any, value: Any) -> str | None:
    kind, rules = shape.type_name, shape.metadata
    if type(value) not in PYTHON_TYPES[kind]:
        return f"must be of type {kind}"
    if kind == "structure":
        if missing := [name for name in shape.required_members if name not in value]:
            return f"{missing[0]} must not be null"
        unknown = value.keys() - shape.members.keys()
        return f"{min(unknown)} is not known" if unknown else None
    if kind == "blob":
        value = b64decode(value)
    measure, size = ("value", value) if isinstance(value, int | float) else ("length", len(value))
    if size < rules.get("min", size):
        return f"must have {measure} greater than or equal to {rules['min']}"
    if size > rules.get("max", size):
        return f"must have {measure} less than or equal to {rules['max']}"
    if "enum" in rules and value not in rules["enum"]:
        return f"must satisfy enum value set: [{', '.join(rules['enum'])}]"
    if "pattern" in rules and not _compiled(rules["pattern"]).fullmatch(value):
        return f"must satisfy regular expression pattern: {rules['pattern']}"
    return None


@cache
def _compiled(java_pattern: str) -> re.Pattern[str]:
    r"""In Java, \w is ASCII and \p{...} is Unicode."""
    any_script = r"\p{L}\p{Z}\p{N}"
    if any_script in java_pattern:
        separators = r" \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
        return re.compile(java_pattern.replace(any_script, rf"\w{separators}"))
    return re.compile(java_pattern, re.ASCII)
