"""The filters of the seven types of condition, in the pillar's words and in AWS's."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, NamedTuple

from netaddr import IPNetwork
from pydantic import AfterValidator, BeforeValidator, Field

from saltinfra.core.plan import Obj, Path
from saltinfra.core.planning.item import Item
from saltinfra.core.spec import Spec
from saltinfra.core.values import network
from saltinfra.waf.classic.values import RegexStrings, one_line
from saltinfra.waf.values import (
    COUNTRY_CODES,
    base64_doubt,
    family,
    from_base64,
    no_such_country,
    spelt_bytes,
)

PREFIXES = {"IPV4": (8, *range(16, 33)), "IPV6": (24, 32, 48, 56, 64, 128)}
NAMED_FIELDS = {"header": "header", "single_query_arg": "query_arg"}  # and the key that holds the name
ENUMERATED = {
    "transformation": "TextTransformation",
    "position": "PositionalConstraint",
    "comparison": "ComparisonOperator",
}
REQUIRED = {
    "ip": ("ip_address",),
    "geo": ("country",),
    "byte": ("field_to_match", "position", "target_string"),
    "sql": ("field_to_match",),
    "xss": ("field_to_match",),
    "size": ("field_to_match", "comparison", "size"),
    "regex": ("field_to_match", "regex_pattern"),
}


def classic_network(value: Any) -> str:
    cidr = network(value)
    if int(cidr.rpartition("/")[2]) not in PREFIXES[family(cidr)]:
        allowed = "/24, /32, /48, /56, /64 and /128" if ":" in cidr else "/8, and /16 to /32"
        raise ValueError(f"has a prefix that Classic refuses; it takes {allowed}, so list smaller networks")
    return cidr


def _country(value: str) -> str:
    if not re.fullmatch("[A-Za-z]{2}", value.strip()) or value.strip().upper() in COUNTRY_CODES:
        raise ValueError(no_such_country(value))
    return value.strip().upper()


def _target(value: bytes) -> bytes:
    if not 0 < len(value) <= 50:
        raise ValueError(f"has {len(value)} bytes, and AWS takes 1 to 50")
    return value


def _decoded(value: Any) -> bytes:
    return _target(from_base64(value))


FieldName = Annotated[str, Field(max_length=128), AfterValidator(one_line), AfterValidator(str.lower)]


class RegexPattern(Spec):
    name: str
    """The regex pattern set. Conditions that give one name share one set."""
    regex_strings: RegexStrings | None = None
    """Without it, the set must exist already or be declared elsewhere."""


class Filter(Spec):
    ip_address: Annotated[str, BeforeValidator(classic_network)] | None = None
    """Type `ip`: an address or a network, of either family."""
    country: Annotated[str, AfterValidator(_country)] | None = None
    """Type `geo`: a two-letter code."""
    field_to_match: (
        Literal["uri", "query_string", "header", "method", "body", "single_query_arg", "all_query_args"]
        | None
    ) = None
    """The part of the request to inspect, for every type but `ip` and `geo`."""
    header: FieldName | None = None
    """The header's name, with `field_to_match: header`."""
    query_arg: FieldName | None = None
    """The argument's name, with `field_to_match: single_query_arg`."""
    transformation: Literal[
        "none", "compress_white_space", "html_entity_decode", "lowercase", "cmd_line", "url_decode"
    ] = "none"
    """What is done to the field before it is inspected."""
    position: Literal["exactly", "starts_with", "ends_with", "contains", "contains_word"] | None = None
    """Type `byte`: where the target must be."""
    target_string: Annotated[str, AfterValidator(lambda text: _target(text.encode()).decode())] | None = None
    """Type `byte`: the text to look for, of at most 50 bytes."""
    target_base64: Annotated[bytes, BeforeValidator(_decoded)] | None = None
    """In place of `target_string`, for bytes that are not text, or for a `TargetString` from the AWS
    command line, which prints base64. A `target_string` that is the base64 of readable text gets a warning,
    or an error if it would replace that very text."""
    comparison: Literal["eq", "ne", "le", "lt", "ge", "gt"] | None = None
    """Type `size`: how the field's size compares with `size`."""
    size: Annotated[int, Field(ge=0, le=20 * 2**30)] | None = None
    """Type `size`: in bytes."""
    regex_pattern: RegexPattern | None = None
    """Type `regex`: the patterns, any of which may match."""

    @classmethod
    def prepare(cls, raw: Obj, warn: Any) -> Obj:
        if doubt := base64_doubt(raw.get("target_string"), "target_base64"):
            warn("target_string", doubt)
        # YAML reads Norway's code as false.
        return raw | {"country": "NO"} if raw.get("country") is False else raw

    def given(self) -> Obj:
        return {key: value for key in self.model_fields_set if (value := getattr(self, key)) is not None}

    def misfits(self, type_: str) -> Iterator[tuple[Path, str]]:
        """What is wrong with this filter in a condition of that type."""
        given, required = self.given(), list(REQUIRED[type_])
        if type_ == "byte" and "target_base64" in given:
            required[-1] = "target_base64"
        if self.field_to_match in NAMED_FIELDS and "field_to_match" in required:
            required.append(NAMED_FIELDS[self.field_to_match])
        optional = ["transformation"] if "field_to_match" in required else []
        for key in required:
            if key not in given:
                yield (key,), f"is required in this `{type_}` filter"
        for key in sorted(given.keys() - {*required, *optional}):
            yield (
                (key,),
                f"does not belong in this `{type_}` filter, which takes {', '.join(required + optional)}",
            )

    def match(self, pattern_set: Item[Any] | None) -> "Match":
        fields = self.given()
        fields.pop("regex_pattern", None)
        if self.field_to_match:
            fields["transformation"] = self.transformation
        if self.target_string or self.target_base64:
            text, data = fields.pop("target_string", ""), fields.pop("target_base64", b"")
            fields["target"] = data or text.encode()
        return Match(frozenset(fields.items()), pattern_set)


class Match(NamedTuple):
    """A filter as it is compared: with the pillar's keys, but with the bytes to match as `target`."""

    fields: frozenset[tuple[str, Any]]
    target: Item[Any] | None = None  # the pattern set

    @classmethod
    def of_network(cls, cidr: str) -> "Match":
        return cls(frozenset([("ip_address", cidr)]))

    @classmethod
    def of(cls, raw: Obj, pattern_set: Item[Any] | None) -> "Match":
        if raw.get("Type") == "Country":
            return cls(frozenset([("country", raw["Value"])]))
        if "Value" in raw:
            return cls.of_network(
                str(IPNetwork(raw["Value"]).cidr) if raw["Type"] == "IPV6" else raw["Value"]
            )
        part = raw["FieldToMatch"]["Type"].lower()
        fields = {key: raw[member].lower() for key, member in ENUMERATED.items() if member in raw}
        fields |= {key: raw[at] for key, at in (("size", "Size"), ("target", "TargetString")) if at in raw}
        if part in NAMED_FIELDS:
            fields[NAMED_FIELDS[part]] = raw["FieldToMatch"]["Data"].lower()
        return cls(frozenset((fields | {"field_to_match": part}).items()), pattern_set)

    def for_aws(self) -> Obj:
        fields = dict(self.fields)
        if "ip_address" in fields:
            return {"Type": family(fields["ip_address"]), "Value": fields["ip_address"]}
        if "country" in fields:
            return {"Type": "Country", "Value": fields["country"]}
        part = fields["field_to_match"]
        named = {"Data": fields[NAMED_FIELDS[part]]} if part in NAMED_FIELDS else {}
        raw = {member: fields[key].upper() for key, member in ENUMERATED.items() if key in fields}
        raw |= {
            at: fields[key] for key, at in (("size", "Size"), ("target", "TargetString")) if key in fields
        }
        raw["FieldToMatch"] = {"Type": part.upper(), **named}
        return raw | {"RegexPatternSetId": self.target.obj["id"]} if self.target else raw

    def for_pillar(self) -> Obj:
        fields = dict(self.fields)
        if len(fields) == 1:
            return fields
        if target := fields.pop("target", None):
            fields |= spelt_bytes(target, "target_string", "target_base64")
        if self.target:
            fields["regex_pattern"] = {"name": self.target.name}
        if fields["transformation"] == "none":
            del fields["transformation"]
        return {key: fields[key] for key in Filter.model_fields if key in fields}


def regex_patterns(conditions: Mapping[str, Any], absent: bool = False) -> Iterator[tuple[str, RegexPattern]]:
    """Each `regex_pattern` with its condition's name, for the present conditions or the absent ones."""
    for name, condition in conditions.items():
        if condition.absent == absent:
            yield from ((name, each.regex_pattern) for each in condition.filters if each.regex_pattern)


def inline_sets(conditions: Mapping[str, Any], absent: bool = False) -> Iterator[tuple[str, str, list[str]]]:
    """The pattern sets that filters declare: the set's name, the condition's name, and the patterns."""
    for condition, pattern in regex_patterns(conditions, absent):
        if pattern.regex_strings is not None:
            yield pattern.name, condition, pattern.regex_strings
