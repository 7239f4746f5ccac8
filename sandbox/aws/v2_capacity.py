"""Web ACL capacity units, by the developer guide's table.

AWS may charge less for a transformation that several rules share; the simulator charges each in full.
"""

from collections.abc import Callable

from sandbox.aws.wire import Json

MANAGED_GROUPS = {
    ("AWS", f"AWSManagedRules{name}"): capacity
    for name, capacity in {
        "ACFPRuleSet": 50,
        "ATPRuleSet": 50,
        "AdminProtectionRuleSet": 100,
        "AmazonIpReputationList": 25,
        "AnonymousIpList": 50,
        "AntiDDoSRuleSet": 50,
        "BotControlRuleSet": 50,
        "CommonRuleSet": 700,
        "KnownBadInputsRuleSet": 200,
        "LinuxRuleSet": 200,
        "PHPRuleSet": 100,
        "SQLiRuleSet": 200,
        "UnixRuleSet": 100,
        "WindowsRuleSet": 200,
        "WordPressRuleSet": 100,
    }.items()
}
SHIELD_GROUP = 150

# What a statement costs by itself; logical statements cost only what they hold.
BASE_COSTS: dict[str, Callable[[Json], int]] = {
    "AsnMatchStatement": lambda _: 1,
    "ByteMatchStatement": lambda it: 10 if it["PositionalConstraint"].startswith("CONTAINS") else 2,
    "GeoMatchStatement": lambda _: 1,
    "IPSetReferenceStatement": lambda it: (
        5 if it.get("IPSetForwardedIPConfig", {}).get("Position") == "ANY" else 1
    ),
    "LabelMatchStatement": lambda _: 1,
    "RateBasedStatement": lambda it: 2 + 30 * len(it.get("CustomKeys", ())),
    "RegexMatchStatement": lambda _: 3,
    "RegexPatternSetReferenceStatement": lambda _: 25,
    "SizeConstraintStatement": lambda _: 1,
    "SqliMatchStatement": lambda it: 30 if it.get("SensitivityLevel") == "HIGH" else 20,
    "XssMatchStatement": lambda _: 40,
}


def own_cost(kind: str, statement: Json) -> int:
    """The cost of a statement, without the statements and rule groups within it."""
    if kind not in BASE_COSTS:
        return 0
    inspected = statement.get("FieldToMatch", {})
    transformations = sum(step["Type"] != "NONE" for step in statement.get("TextTransformations", ()))
    return (
        BASE_COSTS[kind](statement) * (2 if "JsonBody" in inspected else 1)
        + (10 if "AllQueryArguments" in inspected else 0)
        + 10 * transformations
    )
