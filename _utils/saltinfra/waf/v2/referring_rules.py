"""The rules that refer to a set or a rule group, and whether they still do once this run is done."""

from collections import defaultdict
from functools import partial
from typing import Any, NamedTuple

from saltinfra.core.plan import Obj
from saltinfra.core.planning.item import Item
from saltinfra.core.planning.kind import Kind
from saltinfra.waf.ownership import check_unused, load_unless_gone
from saltinfra.waf.v2.model import REFERENCES, references
from saltinfra.waf.v2.session import WafV2Session


class ReferringRule(NamedTuple):
    name: str
    parent: Item[Any]  # a rule group or a web ACL
    parent_kind: Kind[Any, Any]


def rules_referring_to(service: WafV2Session, obj: Obj) -> list[ReferringRule]:
    return service.cached("referring rules", lambda: _by_arn(service)).get(obj["ARN"], [])


def check_all_let_go(service: WafV2Session, noun: str, obj: Obj) -> None:
    """Refuse to delete an object that a rule still refers to after this run."""
    remaining = [rule for rule in rules_referring_to(service, obj) if _still_refers(rule, noun, obj)]
    check_unused(
        [f"the rule `{it.name}` of the {it.parent_kind.label} `{it.parent.name}`" for it in remaining]
    )


def _by_arn(service: WafV2Session) -> dict[str, list[ReferringRule]]:
    """AWS has no call for this, so it takes a read of every rule group and web ACL."""
    rules = defaultdict(list)
    for kind in map(service.kind_called, ("rule_group", "web_acl")):
        declared = {item.live["Id"]: item for item in kind.collection.paired if item.live}
        for obj in filter(None, service.each(partial(load_unless_gone, kind), kind.listing())):
            parent = declared.get(obj["Id"]) or kind.collection.stand_in(obj)
            for rule in obj.get("Rules", ()):
                for arn in {reference["ARN"] for _, reference in references(rule)}:
                    rules[arn].append(ReferringRule(rule["Name"], parent, kind))
    return rules


def _still_refers(rule: ReferringRule, noun: str, obj: Obj) -> bool:
    spec = rule.parent.spec
    if rule.parent_kind.collection.goes(rule.parent):
        return False
    if not (rule.parent.selected and spec.has("rules")):
        return True
    entry = spec.rules.get(rule.name)
    if entry is None:
        return not spec.prune
    if entry.absent or entry.statement is None:
        return not entry.absent
    return any(
        reference.get("Name") == obj["Name"] or reference.get("ARN") == obj["ARN"]
        for statement, reference in references(entry.statement)
        if REFERENCES[statement] == noun
    )
