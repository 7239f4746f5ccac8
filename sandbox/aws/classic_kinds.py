"""The kinds of Classic object, and what each accepts as an item."""

from base64 import b64decode
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sandbox.aws.addresses import CLASSIC_PREFIXES, stored_network
from sandbox.aws.wire import Json, invalid

PREDICATE_KINDS = {
    "IPMatch": "IPSet",
    "ByteMatch": "ByteMatchSet",
    "SqlInjectionMatch": "SqlInjectionMatchSet",
    "GeoMatch": "GeoMatchSet",
    "SizeConstraint": "SizeConstraintSet",
    "XssMatch": "XssMatchSet",
    "RegexMatch": "RegexMatchSet",
}
RULE_KINDS = {"REGULAR": "Rule", "RATE_BASED": "RateBasedRule", "GROUP": "RuleGroup"}


@dataclass(frozen=True)
class Kind:
    name: str
    items: str  # the member that updates fill
    quota: str  # on the number of items
    accept: Callable[[Any], Any] = lambda item: item  # checks an item, and gives it as stored
    target: Callable[[Json], tuple[str, str]] | None = None  # the kind and id that an item refers to
    alias: str = ""  # its name in requests and answers, where that differs

    @property
    def member(self) -> str:
        return self.alias or self.name

    @property
    def id_member(self) -> str:
        return f"{self.member}Id"


def _network(item: Json) -> Json:
    return item | {"Value": stored_network(item["Value"], item["Type"], CLASSIC_PREFIXES)}


def _filter(item: Json) -> Json:
    inspected = item["FieldToMatch"]
    if inspected["Type"] in ("HEADER", "SINGLE_QUERY_ARG") and "Data" not in inspected:
        raise invalid("ILLEGAL_COMBINATION", "BYTE_MATCH_FIELD_TYPE", inspected["Type"])
    if "TargetString" in item and not 0 < len(b64decode(item["TargetString"])) <= 50:
        raise invalid("ILLEGAL_ARGUMENT", "BYTE_MATCH_FIELD_TYPE", "TargetString")
    return item


def _activated_rule(item: Json) -> Json:
    item = item | {"Type": item.get("Type", "REGULAR")}
    is_group = item["Type"] == "GROUP"
    if item.keys() & {"Action", "OverrideAction"} != {"OverrideAction" if is_group else "Action"}:
        raise invalid(
            "ILLEGAL_COMBINATION", "WAF_OVERRIDE_ACTION" if is_group else "WAF_ACTION", item["RuleId"]
        )
    if item.get("ExcludedRules") and not is_group:
        raise invalid("ILLEGAL_COMBINATION", "RULE_TYPE", "ExcludedRules")
    return item


def _grouped_rule(item: Json) -> Json:
    if item.get("Type", "REGULAR") != "REGULAR":
        raise invalid("INVALID_OPTION", "RULE_TYPE", item["Type"])
    return _activated_rule(item)


def _pattern_set(item: Json) -> tuple[str, str]:
    return "RegexPatternSet", item["RegexPatternSetId"]


def _condition(item: Json) -> tuple[str, str]:
    return PREDICATE_KINDS[item["Type"]], item["DataId"]


def _rule(item: Json) -> tuple[str, str]:
    return RULE_KINDS[item["Type"]], item["RuleId"]


KINDS = [
    Kind("IPSet", "IPSetDescriptors", "addresses", _network),
    Kind("ByteMatchSet", "ByteMatchTuples", "classic_filters", _filter),
    Kind("SqlInjectionMatchSet", "SqlInjectionMatchTuples", "classic_filters", _filter),
    Kind("XssMatchSet", "XssMatchTuples", "classic_filters", _filter),
    Kind("SizeConstraintSet", "SizeConstraints", "classic_filters", _filter),
    Kind("GeoMatchSet", "GeoMatchConstraints", "classic_geo_filters"),
    Kind("RegexMatchSet", "RegexMatchTuples", "classic_regex_filters", _filter, _pattern_set),
    Kind("RegexPatternSet", "RegexPatternStrings", "patterns"),
    Kind("Rule", "Predicates", "classic_conditions", target=_condition),
    Kind("RateBasedRule", "MatchPredicates", "classic_conditions", target=_condition, alias="Rule"),
    Kind("RuleGroup", "ActivatedRules", "classic_rules", _grouped_rule, _rule),
    Kind("WebACL", "Rules", "classic_rules", _activated_rule, _rule),
]
