"""From AWS's spelling to the pillar's, without defaults and in one order: equal meanings compare equal."""

from collections.abc import Callable
from typing import Any

from saltinfra.core.plan import Obj
from saltinfra.waf.v2.model import DEFAULTS, REFERENCES, UNIONS, Member, Shape, members
from saltinfra.waf.values import spelt_bytes

NameOf = Callable[[str, str], str | None]  # from a statement and its ARN to a name, where one is enough

UNORDERED = {
    *("Addresses", "RedactedFields", "CountryCodes", "AsnList", "TokenDomains", "RuleLabels"),
    *("ExcludedRules", "RuleActionOverrides", "TextTransformations", "PreParseTextTransformations"),
}


def from_aws(structure: str, value: Obj, name_of: NameOf) -> Obj:
    said: Obj = {}
    value = _as_stored(structure, value)
    if structure in REFERENCES and (name := value.get("Name") or name_of(structure, value["ARN"])):
        said, value = {"name": name}, value | {"ARN": None}
    defaults = DEFAULTS.get(structure, {})
    for member in members(structure).values():
        inner = value.get(member.name)
        if inner is None or inner == defaults.get(member.name):
            continue
        if isinstance(inner, bytes):
            said |= spelt_bytes(inner, member.key, f"{member.key}_base64")
            continue
        inner = _value(member.shape, inner, name_of)
        if member.name in UNORDERED:
            inner.sort(key=_rank)
        if structure in UNIONS or not _says_nothing(member, inner):
            said[member.key] = inner
    return said


def _value(shape: Shape, value: Any, name_of: NameOf) -> Any:
    if shape.type_name == "list":
        return [_value(shape.member, item, name_of) for item in value]
    if shape.type_name == "map":
        return {key: _value(shape.value, item, name_of) for key, item in value.items()}
    if shape.type_name != "structure":
        return value
    said = from_aws(shape.name, value, name_of)
    return next(iter(said)) if shape.name in UNIONS and list(said.values()) == [{}] else said


def _as_stored(structure: str, value: Obj) -> Obj:
    if structure in ("SingleHeader", "SingleQueryArgument"):
        return value | {"Name": value["Name"].lower()}
    if structure == "AWSManagedRulesBotControlRuleSet" and value["InspectionLevel"] == "COMMON":
        return value | {"EnableMachineLearning": None}
    return value


def _says_nothing(member: Member, said: Any) -> bool:
    is_marker = member.shape.type_name == "structure" and not member.shape.members
    return said in ("", [], {}) and not is_marker


def _rank(item: Any) -> tuple[int, str]:
    return item.get("priority", 0) if isinstance(item, dict) else 0, repr(item)
