"""What AWS refuses in a well-formed structure, beyond the constraints in its model."""

from collections import Counter
from collections.abc import Callable, Iterator

from saltinfra.core.plan import Obj, Path
from saltinfra.waf.v2.model import GROUP_STATEMENTS, REFERENCES, RESERVED_METRICS, snake

Found = Iterator[tuple[Path, str]]

TOP_LEVEL_STATEMENTS = GROUP_STATEMENTS | {"RateBasedStatement"}
RATE_WINDOWS = (60, 120, 300, 600)
RATE_KEY_NEEDS = {
    "CONSTANT": "ScopeDownStatement",
    "FORWARDED_IP": "ForwardedIPConfig",
    "CUSTOM_KEYS": "CustomKeys",
}
MOST_SEARCH_BYTES = 200
# Fixed quotas on lists, which the model leaves open: the most items, and the cure.
MOST_ITEMS = {
    "CountryCodes": (50, "join several statements with `or_statement`"),
    "TextTransformations": (10, "leave some out"),
    "PreParseTextTransformations": (10, "leave some out"),
    "InsertHeaders": (10, "leave some out"),
    "ResponseHeaders": (10, "leave some out"),
}
QUERY_ARGUMENTS = {"SingleQueryArgument", "AllQueryArguments"}


def refusals(structure: str, value: Obj) -> Found:
    if structure in REFERENCES and len(value.keys() & {"ARN", "Name"}) != 1:
        yield (), "give either `name` or `arn`"
    for member in ("TextTransformations", "PreParseTextTransformations"):
        priorities = Counter(step["Priority"] for step in value.get(member, ()))
        for priority in (priority for priority, count in priorities.items() if count > 1):
            yield (snake(member),), f"priority {priority} is used twice"
    for member, (most, cure) in MOST_ITEMS.items():
        if (count := len(value.get(member, ()))) > most:
            yield (snake(member),), f"has {count} items, and AWS takes at most {most}; {cure}"
    if value.get("PreParseTextTransformations") and not value["FieldToMatch"].keys() & QUERY_ARGUMENTS:
        yield (
            ("pre_parse_text_transformations",),
            "is only for `single_query_argument` or `all_query_arguments`",
        )
    inner = [value[member] for member in ("Statement", "ScopeDownStatement") if member in value]
    for statement in inner + value.get("Statements", []):
        for name in statement.keys() & TOP_LEVEL_STATEMENTS:
            yield (), f"`{snake(name)}` cannot stand inside another statement"
    if structure in _CHECKS:
        yield from _CHECKS[structure](value)


def action_refusals(rule: Obj) -> Found:
    if rule["Statement"].keys() & GROUP_STATEMENTS:
        if rule.get("Action"):
            yield ("action",), "a rule that refers to a group takes `override_action` (none or count) instead"
    elif rule.get("OverrideAction"):
        yield ("override_action",), "is only for a rule that refers to a group; use `action`"
    elif not rule.get("Action"):
        yield ("action",), "is required"


def _rate(statement: Obj) -> Found:
    if statement.get("EvaluationWindowSec", 300) not in RATE_WINDOWS:
        yield ("evaluation_window_sec",), f"should be one of {', '.join(map(str, RATE_WINDOWS))}"
    needed = RATE_KEY_NEEDS.get(statement["AggregateKeyType"])
    if needed and not statement.get(needed):
        yield (snake(needed),), f"is required where the key type is {statement['AggregateKeyType']}"


def _byte_match(statement: Obj) -> Found:
    if not 0 < (size := len(statement["SearchString"])) <= MOST_SEARCH_BYTES:
        yield ("search_string",), f"has {size} bytes, and AWS takes 1 to {MOST_SEARCH_BYTES}"


def _geo_match(statement: Obj) -> Found:
    if "CountryCodes" not in statement:
        yield ("country_codes",), "is required"


def _operands(statement: Obj) -> Found:
    if len(statement["Statements"]) < 2:
        yield ("statements",), "takes at least two statements; write a single one without this wrapper"


def _label(label: Obj) -> Found:
    *namespaces, _ = parts = label["Name"].split(":")
    if len(namespaces) > 5 or max(map(len, parts)) > 128:
        yield (), "a label has at most 5 namespaces, and at most 128 characters between two colons"


def _visibility(config: Obj) -> Found:
    if config.get("MetricName") in RESERVED_METRICS:
        yield ("metric_name",), f"AWS keeps the name {config['MetricName']} for itself"


def _challenge(config: Obj) -> Found:
    if config.get("ImmunityTimeProperty", {}).get("ImmunityTime", 300) < 300:
        yield ("immunity_time_property",), "a challenge's immunity time should be at least 300"


_CHECKS: dict[str, Callable[[Obj], Found]] = {
    "RateBasedStatement": _rate,
    "ByteMatchStatement": _byte_match,
    "GeoMatchStatement": _geo_match,
    "AndStatement": _operands,
    "OrStatement": _operands,
    "Label": _label,
    "VisibilityConfig": _visibility,
    "ChallengeConfig": _challenge,
}
