"""Mistakes in the rules that use a group, above all an override that names none of the group's rules.

AWS refuses such an override for the account's own groups, and silently ignores it for a managed one.
Only what AWS is known to refuse is an error.
"""

from collections.abc import Iterator
from typing import Any

from saltinfra.core.errors import InfraError
from saltinfra.core.messages import did_you_mean
from saltinfra.core.plan import Note, Obj
from saltinfra.core.planning.item import Item
from saltinfra.waf.v2.managed_groups import MANAGED, NOT_OFFERED, rule_names, what_is_unknown
from saltinfra.waf.v2.rule_groups import RuleGroups
from saltinfra.waf.v2.rules import GroupRules
from saltinfra.waf.v2.session import WafV2Session

OWN = "RuleGroupReferenceStatement"
Changed = dict[Item[Any], Obj]  # the statement of each rule that is created or updated


def check_own_groups(service: WafV2Session, changed: Changed) -> Iterator[Note]:
    for rule, statement in changed.items():
        if not (overridden := _overridden(reference := statement.get(OWN, {}))):
            continue
        if not (group := reference.get("Name") or service.name_of_arn(OWN, reference["ARN"])):
            continue  # another account's
        try:
            known = _rules_after_the_run(service.kind(RuleGroups), group)
        except InfraError as error:
            if error.fatal:
                raise
            yield rule.warning(f"its overrides were not checked against the rule group `{group}`: {error}")
            continue
        # AWS does not document that it refuses `excluded_rules`, or an override that the ACL holds already.
        held = _overridden(rule.live["Statement"].get(OWN, {})) if rule.live else []
        added = {override["Name"] for override in reference.get("RuleActionOverrides", ())} - set(held)
        for name in (name for name in overridden if name not in known):
            why = f"the rule group `{group}` has no rule `{name}`{did_you_mean(name, known)}"
            if name in added:
                raise InfraError(f"AWS refuses the rule `{rule.name}` for its override: {why}")
            yield rule.warning(f"an override can have no effect, and AWS may refuse it: {why}")


def check_managed_groups(service: WafV2Session, changed: Changed, is_priced: bool) -> Iterator[Note]:
    """`is_priced` says that AWS has priced the rules, which shows that their groups exist."""
    failure = None  # after one look-up has failed, the others would only add to the wait
    for rule, statement in changed.items():
        group = statement.get(MANAGED)
        if not group or (is_priced and not _overridden(group) and "Version" not in group):
            continue
        if failure is None:
            try:
                yield from map(rule.warning, _mistakes(service, group))
            except InfraError as error:
                failure = error
        if failure:
            yield rule.warning(f"was not checked against the managed group `{group['Name']}`: {failure}")


def _mistakes(service: WafV2Session, group: Obj) -> list[str]:
    try:
        known = rule_names(service, group)
    except InfraError as error:
        if error.code in NOT_OFFERED and (why := what_is_unknown(service, group)):
            return [f"AWS may refuse this rule: {why}"]
        raise
    if not known and _overridden(group):
        raise InfraError("AWS does not list its rules")
    which = " ".join(filter(None, [f"`{group['Name']}`", group.get("Version")]))
    return [
        f"AWS will ignore an override: {which} has no rule `{name}`{did_you_mean(name, known)}"
        for name in _overridden(group)
        if name not in known
    ]


def _overridden(group: Obj) -> list[str]:
    return [it["Name"] for member in ("RuleActionOverrides", "ExcludedRules") for it in group.get(member, ())]


def _rules_after_the_run(groups: RuleGroups, name: str) -> list[str]:
    group = groups.collection.find(name)
    if not group.selected:
        group = groups.collection.stand_in(groups.load(group.obj))
    rules = groups.below(group, GroupRules).collection.remaining
    return [rule.live["Name"] if rule.live else rule.name for rule in rules]
