"""What WAFv2 refuses in a rule beyond the model's constraints, and how it rewrites what it accepts."""

from base64 import b64decode
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from sandbox.aws.wire import Json, invalid

Parts = list[tuple[str, Json]]  # every structure in a request, with the name of its shape

GROUP_STATEMENTS = {"RuleGroupReferenceStatement", "ManagedRuleGroupStatement"}
TOP_LEVEL_STATEMENTS = GROUP_STATEMENTS | {"RateBasedStatement"}
REFERENCES = {
    "IPSetReferenceStatement": "IPSet",
    "RegexPatternSetReferenceStatement": "RegexPatternSet",
    "RuleGroupReferenceStatement": "RuleGroup",
}

# Structures that take exactly one member, and the field that a refusal names.
UNIONS = {
    "Statement": "STATEMENT",
    "RuleAction": "RULE_ACTION",
    "OverrideAction": "OVERRIDE_ACTION",
    "DefaultAction": "DEFAULT_ACTION",
    "FieldToMatch": "FIELD_TO_MATCH",
    "RateBasedStatementCustomKey": "CUSTOM_KEYS",
    "JsonMatchPattern": "JSON_MATCH_PATTERN",
    "HeaderMatchPattern": "HEADER_MATCH_PATTERN",
    "CookieMatchPattern": "COOKIE_MATCH_PATTERN",
    "Condition": "FILTER_CONDITION",
}
DEFAULTS: dict[str, Json] = {
    "RateBasedStatement": {"EvaluationWindowSec": 300},
    "SqliMatchStatement": {"SensitivityLevel": "LOW"},
    "AWSManagedRulesAntiDDoSRuleSet": {"SensitivityToBlock": "LOW"},
    "MonetizationConfig": {"CurrencyMode": "REAL"},
    "ClientSideAction": {"Sensitivity": "HIGH"},
}
RATE_KEY_NEEDS = {
    "CONSTANT": "ScopeDownStatement",
    "FORWARDED_IP": "ForwardedIPConfig",
    "CUSTOM_KEYS": "CustomKeys",
}


def check(parts: Parts) -> None:
    for shape, value in parts:
        if shape in UNIONS and len(value) != 1:
            raise invalid(
                "You have used none or multiple values for a field that requires exactly one value.",
                UNIONS[shape],
                shape,
            )
    for shape, value in parts:
        if shape in CHECKS:
            CHECKS[shape](value)
        if "Rules" in value:
            _check_unique(value["Rules"], "Priority", "RULE")
            _check_unique(value["Rules"], "Name", "RULE")
        if "TextTransformations" in value:
            _check_unique(value["TextTransformations"], "Priority", "TEXT_TRANSFORMATION")
        for inner in _nested_statements(shape, value):
            if misplaced := TOP_LEVEL_STATEMENTS & inner.keys():
                raise invalid("This statement can't be nested.", "STATEMENT", min(misplaced))


def rewrite(parts: Parts, fill_oversize_handling: bool) -> None:
    """Add AWS's defaults, and put names in lower case, in place."""
    for shape, value in parts:
        for member, default in DEFAULTS.get(shape, {}).items():
            value.setdefault(member, default)
        if shape in ("SingleHeader", "SingleQueryArgument"):
            value["Name"] = value["Name"].lower()
        elif shape in ("Body", "JsonBody") and fill_oversize_handling:
            value.setdefault("OversizeHandling", "CONTINUE")
        elif shape == "AWSManagedRulesBotControlRuleSet" and value["InspectionLevel"] == "TARGETED":
            value.setdefault("EnableMachineLearning", True)


def named(parts: Parts, *shapes: str) -> list[Json]:
    return [value for shape, value in parts if shape in shapes]


def _nested_statements(shape: str, value: Json) -> Iterable[Json]:
    if shape == "NotStatement":
        return [value["Statement"]]
    return [value["ScopeDownStatement"]] if "ScopeDownStatement" in value else value.get("Statements", [])


def _check_unique(items: list[Json], member: str, field: str) -> None:
    counts: Counter[Any] = Counter(item[member] for item in items)
    for value, count in counts.items():
        if count > 1:
            raise invalid(f"You have a duplicate {member.lower()}.", field, value)


def _check_rule(rule: Json) -> None:
    wanted = "OverrideAction" if GROUP_STATEMENTS & rule["Statement"].keys() else "Action"
    if rule.keys() & {"Action", "OverrideAction"} != {wanted}:
        # As obscure as AWS's own words: they name neither the rule nor the action.
        raise invalid("A reference in your rule statement is not valid.", "RULE", "Statement")


def _check_rate(statement: Json) -> None:
    if (window := statement.get("EvaluationWindowSec", 300)) not in (60, 120, 300, 600):
        raise invalid("The evaluation window is not valid.", "RATE_BASED_STATEMENT", window)
    needed = RATE_KEY_NEEDS.get(statement["AggregateKeyType"])
    if needed and not statement.get(needed):
        raise invalid("A required field is missing.", "RATE_BASED_STATEMENT", needed)


def _check_byte_match(statement: Json) -> None:
    if not 0 < len(b64decode(statement["SearchString"])) <= 200:
        raise invalid("The search string must have 1 to 200 bytes.", "BYTE_MATCH_STATEMENT", "SearchString")


def _check_operands(statement: Json) -> None:
    if len(statement["Statements"]) < 2:
        raise invalid("A logical statement needs at least two statements.", "STATEMENT", "Statements")


def _check_metric(config: Json) -> None:
    if config["MetricName"] in ("All", "Default_Action"):
        raise invalid("The metric name is reserved.", "METRIC_NAME", config["MetricName"])


def _check_challenge(config: Json) -> None:
    if (seconds := config.get("ImmunityTimeProperty", {}).get("ImmunityTime", 300)) < 300:
        raise invalid("The immunity time is below 300.", "CHALLENGE_CONFIG", seconds)


CHECKS: dict[str, Callable[[Json], None]] = {
    "Rule": _check_rule,
    "RateBasedStatement": _check_rate,
    "ByteMatchStatement": _check_byte_match,
    "AndStatement": _check_operands,
    "OrStatement": _check_operands,
    "VisibilityConfig": _check_metric,
    "ChallengeConfig": _check_challenge,
}
