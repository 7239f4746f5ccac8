from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from saltinfra.core.kind import Difference, Item
from saltinfra.core.plan import Obj, Path
from saltinfra.core.spec import FIXED, Wire
from saltinfra.core.words import UNKNOWN
from saltinfra.waf.v2.capacity import capacity
from saltinfra.waf.v2.entry import with_members
from saltinfra.waf.v2.holder import RuleHolder, RuleHolders
from saltinfra.waf.v2.model import GROUP_STATEMENTS, MOST_CAPACITY, is_linked
from saltinfra.waf.v2.rules import SHIELD_PREFIX, GroupRules


@with_members("CreateRuleGroupRequest", read_as="RuleGroup")
class RuleGroup(RuleHolder):
    capacity: Annotated[int | None, Field(ge=1, le=MOST_CAPACITY), FIXED, Wire("Capacity")] = None
    """Capacity units. By default, just what AWS says the rules need when the group is created."""

    def problems(self) -> Iterator[tuple[Path, str]]:
        yield from super().problems()
        for name, rule in self.rules.items():
            if GROUP_STATEMENTS.intersection(rule.values().get("statement") or ()):
                yield ("rules", name, "statement"), "a rule group cannot hold another group; only an ACL can"


class RuleGroups(RuleHolders[RuleGroup]):
    """Groups of rules that several web ACLs can use."""

    noun = "rule_group"
    example = "hygiene: {capacity: 100, description: Hygiene}"
    spec = RuleGroup
    place = ("rule_groups",)
    structure = "RuleGroup"
    rules_kind = GroupRules
    children = (GroupRules,)
    most_rate_rules = 4

    def is_builtin(self, obj: Obj) -> bool:
        return self.name_of(obj).startswith(SHIELD_PREFIX)

    def most_capacity(self, item: Item[RuleGroup]) -> int | None:
        return int(item.live["Capacity"]) if item.live else item.spec.capacity

    def check(self, item: Item[RuleGroup], change: Difference) -> None:
        super().check(item, change)
        if change.action == "create" and item.spec.capacity is None:
            if is_linked(change.values["rules"]):
                change.values["capacity"] = self.capacity_for(change.values["rules"])
            change.new = {**(change.new or {}), "capacity": change.values.get("capacity", UNKNOWN)}

    def request(self, verb: str, item: Item[RuleGroup], values: Obj) -> Obj:
        request = super().request(verb, item, values)
        if verb == "Create":
            request["Capacity"] = values.get("capacity") or self.capacity_for(request["Rules"])
        return request

    def capacity_for(self, rules: list[Obj]) -> int:
        return max(1, capacity(self.service, rules)) if rules else 1
