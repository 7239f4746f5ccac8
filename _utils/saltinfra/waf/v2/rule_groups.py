"""Rule groups."""

from collections.abc import Iterator
from typing import Annotated, ClassVar

from pydantic import Field

from saltinfra.core.plan import Obj, Path
from saltinfra.core.planning.item import Item
from saltinfra.core.spec import FIXED, Wire
from saltinfra.waf.ownership import SHIELD_PREFIX
from saltinfra.waf.v2.capacity import capacity_for
from saltinfra.waf.v2.model import GROUP_STATEMENTS, MOST_CAPACITY
from saltinfra.waf.v2.rules import EntryWithRules, GroupRules
from saltinfra.waf.v2.schema import with_members
from saltinfra.waf.v2.wafv2_kind import WafV2Kind


@with_members("CreateRuleGroupRequest", read_as="RuleGroup")
class RuleGroup(EntryWithRules):
    capacity: Annotated[int | None, Field(ge=1, le=MOST_CAPACITY), FIXED, Wire("Capacity")] = None
    """Capacity units. By default, just what AWS says the rules need when the group is created, with
    no room to grow. `replace: true` rebuilds a group that no ACL uses, with only its declared rules."""

    def problems(self) -> Iterator[tuple[Path, str]]:
        yield from super().problems()
        for name, rule in self.rules.items():
            if GROUP_STATEMENTS.intersection(rule.values().get("statement") or ()):
                yield ("rules", name, "statement"), "a rule group cannot hold another group; only an ACL can"


class RuleGroups(WafV2Kind[RuleGroup]):
    """Groups of rules that several web ACLs can use."""

    noun = "rule_group"
    example = "hygiene: {capacity: 100, description: Hygiene}"
    spec = RuleGroup
    place = ("rule_groups",)
    structure = "RuleGroup"
    rules_kind: ClassVar[type[GroupRules]] = GroupRules
    children = (GroupRules,)
    most_rate_rules = 4

    def is_builtin(self, obj: Obj) -> bool:
        return self.name_of(obj).startswith(SHIELD_PREFIX)

    def most_capacity(self, item: Item[RuleGroup]) -> int | None:
        """The capacity units that the rules may take. None for a new group that gets what they need."""
        return int(item.live["Capacity"]) if item.live else item.spec.capacity

    def request(self, verb: str, item: Item[RuleGroup], values: Obj) -> Obj:
        request = super().request(verb, item, values)
        if verb == "Create":
            request["Capacity"] = values.get("capacity") or capacity_for(self.service, request["Rules"])
        return request
