"""CheckCapacity, which prices rules and also refuses most of what a write would."""

from typing import Any

from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Obj
from saltinfra.core.planning.item import Item
from saltinfra.core.planning.kind import Kind
from saltinfra.waf.ownership import SHIELD_PREFIX
from saltinfra.waf.v2.managed_groups import MANAGED, what_is_unknown
from saltinfra.waf.v2.model import is_linked
from saltinfra.waf.v2.session import WafV2Session

# The answers that are about the rules, and not about the caller or the moment.
VERDICTS = {
    *("ValidationException", "WAFInvalidParameterException", "WAFNonexistentItemException"),
    *("WAFLimitsExceededException", "WAFInvalidResourceException", "WAFInvalidOperationException"),
    *("WAFSubscriptionNotFoundException", "WAFExpiredManagedRuleGroupVersionException"),
}


def capacity_for(service: WafV2Session, rules: list[Obj]) -> int:
    """The capacity that a new rule group needs for these rules, whose sets must all exist."""
    if not rules:
        return 1
    try:
        return max(1, int(service.ask("CheckCapacity", Scope=service.scope, Rules=rules)["Capacity"]))
    except InfraError as error:
        if error.code in VERDICTS:
            _name_the_refused_rule(service, rules, [])
        raise


def check_capacity(kind: Kind[WafV2Session, Any], item: Item[Any], rules: list[Obj], most: int) -> bool:
    """Returns whether AWS has priced the rules."""
    needed = _known_capacity(kind.service, rules, (item.live or {}).get("Rules", []))
    if needed > most:
        raise InfraError(f"the rules need {needed} capacity units, and the {kind.label} has {most}")
    return needed > 0


def _known_capacity(service: WafV2Session, rules: list[Obj], held: list[Obj]) -> int:
    """What the rules whose sets exist already need. It is 0 if AWS does not say: the write will tell."""
    priced = [rule for rule in map(_priceable, rules) if is_linked(rule)]
    try:
        return _price(service, priced) if priced else 0
    except InfraError as error:
        if error.fatal:
            raise
        if error.code in VERDICTS:
            _name_the_refused_rule(service, priced, held)
        return 0


def _price(service: WafV2Session, rules: list[Obj]) -> int:
    return int(service.client.call("CheckCapacity", Scope=service.scope, Rules=rules)["Capacity"])


def _priceable(rule: Obj) -> Obj:
    """A managed group can be checked without a scope-down whose set does not exist yet."""
    if is_linked(rule) or MANAGED not in rule["Statement"]:
        return rule
    group = {name: it for name, it in rule["Statement"][MANAGED].items() if name != "ScopeDownStatement"}
    return rule | {"Statement": {MANAGED: group}}


def _name_the_refused_rule(service: WafV2Session, rules: list[Obj], held: list[Obj]) -> None:
    """AWS does not say which rule it refuses, so ask about each, changed ones first, and raise for it."""
    for rule in sorted(rules, key=lambda rule: rule in held):
        if rule["Name"].startswith(SHIELD_PREFIX) or _awaits_its_group(service, rule):
            continue
        try:
            # An action may refer to settings of the ACL, which this call does not get.
            _price(service, [rule | {"Action": {"Count": {}}} if "Action" in rule else rule])
        except InfraError as error:
            if error.fatal:
                raise
            if error.code in VERDICTS:
                group = rule["Statement"].get(MANAGED)
                hint = f" ({why})" if group and (why := what_is_unknown(service, group)) else ""
                raise InfraError(f"AWS refuses the rule `{rule['Name']}`{hint}: {error}") from None


def _awaits_its_group(service: WafV2Session, rule: Obj) -> bool:
    """Whether it overrides a rule that this run may be about to add to the group."""
    reference = rule["Statement"].get("RuleGroupReferenceStatement", {})
    overrides = [*reference.get("RuleActionOverrides", ()), *reference.get("ExcludedRules", ())]
    name = overrides and service.name_of_arn("RuleGroupReferenceStatement", reference["ARN"])
    group = (service.kind_called("rule_group").collection.entries or {}).get(name or "")
    return group is not None and any(override["Name"] in group.rules for override in overrides)
