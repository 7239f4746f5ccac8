"""botocore's model of WAFv2, and the little about its structures that the model does not say."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from botocore import xform_name
from botocore.model import ServiceModel

from saltinfra.core.plan import Obj
from saltinfra.waf.api_files import loader

Shape = Any  # botocore's

# Structures that take exactly one of their members.
UNIONS = {
    *("Statement", "RuleAction", "OverrideAction", "DefaultAction", "FieldToMatch", "Condition"),
    *("JsonMatchPattern", "HeaderMatchPattern", "CookieMatchPattern", "RateBasedStatementCustomKey"),
    "BedrockGuardrails",
}
# Statements with an ARN, and the noun of what each refers to. Until the ARN is known, they hold a `Name`.
REFERENCES = {
    "IPSetReferenceStatement": "ip_set",
    "RegexPatternSetReferenceStatement": "regex_pattern_set",
    "RuleGroupReferenceStatement": "rule_group",
}
GROUP_STATEMENTS = {"RuleGroupReferenceStatement", "ManagedRuleGroupStatement"}
RESERVED_METRICS = ("All", "Default_Action")
MOST_CAPACITY = 5000

_IMMUNITY = {"ImmunityTimeProperty": {"ImmunityTime": 300}}
# What an omitted member means. AWS fills some of these in, and not always.
DEFAULTS: dict[str, Obj] = {
    "WebACL": {
        "OnSourceDDoSProtectionConfig": {"ALBLowReputationMode": "ACTIVE_UNDER_DDOS"},
        "CaptchaConfig": _IMMUNITY,
        "ChallengeConfig": _IMMUNITY,
    },
    "LoggingConfiguration": {"LogType": "WAF_LOGS", "LogScope": "CUSTOMER"},
    "MonetizationConfig": {"CurrencyMode": "REAL"},
    "Rule": {"OverrideAction": {"None": {}}},
    "VisibilityConfig": {"SampledRequestsEnabled": True, "CloudWatchMetricsEnabled": True},
    "RateBasedStatement": {"EvaluationWindowSec": 300},
    "SqliMatchStatement": {"SensitivityLevel": "LOW"},
    "Body": {"OversizeHandling": "CONTINUE"},
    "JsonBody": {"OversizeHandling": "CONTINUE"},
    "AWSManagedRulesAntiDDoSRuleSet": {"SensitivityToBlock": "LOW"},
    "AWSManagedRulesBotControlRuleSet": {"EnableMachineLearning": True},
    "AWSManagedRulesATPRuleSet": {"EnableRegexInPath": False},
    "AWSManagedRulesACFPRuleSet": {"EnableRegexInPath": False},
    "ClientSideAction": {"Sensitivity": "HIGH"},
    "DataProtection": {"ExcludeRuleMatchDetails": False, "ExcludeRateBasedDetails": False},
}


class Member(NamedTuple):
    name: str  # AWS's
    key: str  # the pillar's
    shape: Shape


@cache
def shape_named(name: str) -> Shape:
    return _service().shape_for(name)


@cache
def _service() -> Any:
    """botocore's model, loaded without a region, credentials or a server."""
    return ServiceModel(loader(None).load_service_model("wafv2", "service-2"), "wafv2")


@cache
def members(structure: str) -> dict[str, Member]:
    """The structure's members by their `squashed` names, in the model's order."""
    found = shape_named(structure).members.items()
    return {squashed(name): Member(name, snake(name), shape) for name, shape in found}


def snake(name: str) -> str:
    return str(xform_name(name.replace("DDoS", "Ddos")))


def squashed(key: object) -> str:
    """A key without case or separators, so that `IPSet`, `ip_set` and `ip-set` compare equal."""
    return str(key).strip().lower().replace("_", "").replace("-", "")


def parts(value: Any) -> Iterator[tuple[str, Obj]]:
    """Each structure within a rule, with the name of the member that holds it."""
    if isinstance(value, dict):
        for name, inner in value.items():
            if isinstance(inner, dict):
                yield name, inner
            yield from parts(inner)
    elif isinstance(value, list):
        for inner in value:
            yield from parts(inner)


def search_strings(value: Any) -> Iterator[Any]:
    """The search strings within a rule, whether it has AWS's spelling or the pillar's."""
    for _, part in parts(value):
        yield from (inner for key, inner in part.items() if squashed(key) == "searchstring")


def references(value: Any) -> list[tuple[str, Obj]]:
    return [(name, part) for name, part in parts(value) if name in REFERENCES]


def is_linked(value: Any) -> bool:
    """Whether every reference has its ARN, which takes an object that exists."""
    return all("ARN" in reference for _, reference in references(value))


def default_metric(name: str) -> str:
    return f"{name}_" if name in RESERVED_METRICS else name


def with_visibility(obj: Obj) -> Obj:
    """A rule, group or ACL with the whole of the VisibilityConfig that AWS insists on."""
    defaults = DEFAULTS["VisibilityConfig"] | {"MetricName": default_metric(obj["Name"])}
    return obj | {"VisibilityConfig": defaults | (obj.get("VisibilityConfig") or {})}
