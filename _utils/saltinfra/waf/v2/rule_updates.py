"""`update_rule` and `update_group_rule`: change a rule now, and warn if the caller's pillar will undo it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from saltinfra.core.call import Call
from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Note, Obj
from saltinfra.core.planning.item import Item
from saltinfra.core.planning.kind import Kind
from saltinfra.core.reading import Reader
from saltinfra.waf.v2.pillar_sets import MAY_UNDO, WILL_UNDO, part_about
from saltinfra.waf.v2.rules import Rule
from saltinfra.waf.v2.session import WafV2Session

AWS_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def update_rule(call: Call, noun: str, name: Any) -> Obj:
    """The pillar is read only after the change, so that a mistake in it cannot stop the change."""
    name, keys = call.name(name), call.arguments | {"existing": True}
    report = call.operations.converge_one(noun, name, keys, call.test)
    if not report["result"]:
        return report
    holder_kind = call.operations.service_type.lineage(noun)[0]
    holder = str(keys.pop(holder_kind.noun))
    try:
        key = None if AWS_ID.fullmatch(holder) else holder  # an id could be any entry's
        tree = part_about(call.tree, holder_kind.place[-1], key)
    except InfraError as error:
        mistakes = [str(error)]
    else:
        arguments = {"noun": noun, "holder": holder, "name": name, "keys": keys}
        preview = call.operations.act(_undone, arguments, True, tree)
        report["warnings"] += [it for it in preview["warnings"] if it["comment"].startswith(WILL_UNDO)]
        mistakes = [f"{error['path']}: {error['comment']}" for error in preview["errors"]]
    for mistake in mistakes:
        comment = f"{MAY_UNDO}: {mistake}"
        report["warnings"].append({"path": report["path"], "resource": None, "comment": comment})
    return report


def _undone(service: WafV2Session, noun: str, holder: str, name: str, keys: Obj) -> Iterator[Note]:
    holder_kind, rule_kind = service.lineage(noun)
    holders = service.kind(holder_kind)
    if holders.collection.entries is None:
        return
    for parent in holders.collection.candidates(holder):
        if parent.error:
            raise parent.error
        parent.live = holders.load(parent.obj)
        rules = holders.below(parent, rule_kind)
        for rule in rules.collection.candidates(name):
            if why := _deleted(holders, parent) or _deleted(rules, rule) or _reset(rules, rule, keys):
                yield rule.warning(f"{WILL_UNDO} {why}")


def _deleted(kind: Kind[Any, Any], item: Item[Any]) -> str | None:
    if not kind.collection.goes(item):
        return None
    cure = "; take `absent: true` out of the pillar" if item.selected else ", by `prune`; declare it"
    return f"deletes the {kind.label}{cure}"


def _reset(rules: Kind[Any, Any], rule: Item[Rule], keys: Obj) -> str | None:
    """Compares the call with the entry, and not with AWS, so that a preview warns as the real call does."""
    if not rule.selected or (given := Reader().read(Rule, keys, ())) is None:
        return None
    asked, declared = rules.desired(replace(rule, spec=given)), rules.desired(rule)
    managed = rule.spec.values() if rule.spec.existing else declared
    lost = [
        f"`{key}`"
        for key in given.values()
        if key in managed and not rules.same(key, asked[key], declared[key])
    ]
    return f"undoes {', '.join(lost)}; make the same change to the rule in the pillar" if lost else None
