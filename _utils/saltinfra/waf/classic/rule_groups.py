"""Rule groups: the account's own, and the Marketplace's, which an ACL can only refer to."""

from collections.abc import Iterator

from saltinfra.core.errors import InfraError
from saltinfra.core.once import computed_once
from saltinfra.core.plan import Note, Obj
from saltinfra.core.planning.item import Item
from saltinfra.waf.classic.activated_rules import (
    ActivatedRule,
    Activation,
    EntryWithRules,
    RuleList,
    as_entries,
)
from saltinfra.waf.classic.api import RULE_GROUP
from saltinfra.waf.classic.classic_kind import ClassicKind
from saltinfra.waf.classic.elements import ListDifference
from saltinfra.waf.classic.rules import Rules


class RuleGroup(EntryWithRules):
    pass


class RuleGroups(ClassicKind[RuleGroup]):
    """Groups of rules that several web ACLs can use. Deleting one empties it first, and fails while anything
    uses it.
    """

    noun = "rule_group"
    example = "hygiene: {rules: {block-bad: {priority: 1, action: block}}}"
    spec = RuleGroup
    place = ("rule_groups",)
    apis = {"group": RULE_GROUP}
    contents = "rules"
    used_by = ("web_acl",)

    def get(self, obj: Obj) -> Obj:
        rules = self.service.client.pages(
            "ListActivatedRulesInRuleGroup", "ActivatedRules", **self.address(obj)
        )
        return super().get(obj) | {"ActivatedRules": rules}

    def element(self, raw: Obj) -> Activation:
        return self._list_of_rules.held_rule(raw)

    def wanted(self, item: Item[RuleGroup], held: list[Activation]) -> list[Activation]:
        return self._list_of_rules.wanted(item.spec, held)

    def list_notes(self, item: Item[RuleGroup], change: ListDifference) -> Iterator[Note]:
        return self._list_of_rules.undeclared_notes(self, item)

    def declaration(self, elements: list[Activation]) -> Obj:
        return as_entries(elements)

    def is_own(self, item: Item[RuleGroup]) -> bool:
        """False for a Marketplace seller's or Firewall Manager's group, which cannot be read."""
        return item.live is None or "RuleGroupId" in item.live

    def own_or_subscribed(self, reference: str) -> Item[RuleGroup]:
        """The Marketplace's groups are listed only when none of the account's own fits."""
        if not self.references.candidates(reference) and (id := self._subscribed.get(reference)):
            return self.references.with_id(id)
        return self.references.find(reference)

    @computed_once
    def _list_of_rules(self) -> RuleList:
        return RuleList(self.service.kind(Rules), self._activation)

    def _activation(self, reference: str, spec: ActivatedRule) -> Activation:
        activation = self._list_of_rules.declared_rule(reference, spec)
        if self.service.kind(Rules).type_of(activation.target) != "regular":
            raise InfraError("a rule group cannot hold a rate-based rule")
        return activation

    @computed_once
    def _subscribed(self) -> dict[str, str]:
        groups = self.service.client.pages("ListSubscribedRuleGroups", "RuleGroups")
        return {group[key]: group["RuleGroupId"] for group in groups for key in ("Name", "RuleGroupId")}
