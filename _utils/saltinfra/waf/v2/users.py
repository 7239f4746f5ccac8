"""Which groups and ACLs refer to an object, and whether they still do once this run is done."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING, Any, NamedTuple

from saltinfra.core.kind import Item
from saltinfra.core.plan import Obj, Path
from saltinfra.waf.kind import check_unused
from saltinfra.waf.v2.model import references

if TYPE_CHECKING:
    from saltinfra.waf.v2.holder import RuleHolders
    from saltinfra.waf.v2.kind import LockedKind
    from saltinfra.waf.v2.service import WafV2


class Use(NamedTuple):
    holders: RuleHolders[Any]
    holder: Item[Any]
    rule: str


def released_by(kind: LockedKind[Any], obj: Obj) -> list[Path]:
    uses = kind.service.cached("uses", lambda: _uses(kind.service)).get(obj["ARN"], [])
    statement = f"{kind.structure}ReferenceStatement"
    lasting = (use for use in uses if _lasts(use, statement, obj))
    check_unused([f"the rule `{use.rule}` of the {use.holders.words} `{use.holder.name}`" for use in lasting])
    return [use.holder.path for use in uses]


def _uses(service: WafV2) -> dict[str, list[Use]]:
    """By ARN. AWS has no call for this, so it takes a read of every group and ACL."""
    uses = defaultdict(list)
    for holders in service.holders:
        declared = {item.live["Id"]: item for item in holders.paired if item.live}
        for obj in filter(None, service.each(holders.load_unless_gone, holders.listing())):
            holder = declared.get(obj["Id"]) or holders.stand_in(obj)
            for rule in obj.get("Rules", ()):
                for arn in {reference["ARN"] for _, reference in references(rule)}:
                    uses[arn].append(Use(holders, holder, rule["Name"]))
    return uses


def _lasts(use: Use, statement: str, obj: Obj) -> bool:
    spec = use.holder.spec
    if use.holders.goes(use.holder):
        return False
    if not (use.holder.selected and spec.has("rules")):
        return True
    rule = spec.rules.get(use.rule)
    if rule is None:
        return not spec.prune
    if rule.absent or rule.statement is None:
        return not rule.absent
    return any(
        name == statement and (reference.get("Name") == obj["Name"] or reference.get("ARN") == obj["ARN"])
        for name, reference in references(rule.statement)
    )
