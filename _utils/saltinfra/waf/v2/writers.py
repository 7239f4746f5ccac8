"""The two cases in which WAFv2 does not take one request for each change: rules, and tags."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from saltinfra.core.bundles import all_or_nothing, failures_in, in_turn, retried
from saltinfra.core.messages import UNKNOWN
from saltinfra.core.plan import Bundle, Change, Event, Events, Obj, Order, Step
from saltinfra.core.planning.item import Item
from saltinfra.core.planning.planner import CollectionPlan, Edit, ItemPlan, plan_collection
from saltinfra.core.planning.writer import Writer, writer_for
from saltinfra.waf.v2.capacity import capacity_for, check_capacity
from saltinfra.waf.v2.model import is_linked
from saltinfra.waf.v2.overrides import check_managed_groups, check_own_groups
from saltinfra.waf.v2.rule_groups import RuleGroups
from saltinfra.waf.v2.rule_limits import check_rules
from saltinfra.waf.v2.rules import RuleKind
from saltinfra.waf.v2.tags import Tags, tag_list, unwanted
from saltinfra.waf.v2.web_acls import WebAcls


class RuleListWriter(Writer[RuleGroups | WebAcls]):
    """All changes to a rule group or a web ACL and to its rules are one request."""

    def entry(self, plan: ItemPlan) -> Iterable[Event]:
        """If one rule fails, nothing is written: some of the rules could match what all of them would not."""
        if not (failures := failures_in(chain(*map(_remarks, _rules_in(plan))))):
            return super().entry(plan)
        events = chain(failures, self.children(plan), self.parts(plan))
        return all_or_nothing(plan.item.path, events, says_why=False)

    def children(self, plan: ItemPlan) -> Events:
        for children in plan.children:
            if not isinstance(children.kind, RuleKind):
                yield from writer_for(children.kind).collection(children)

    def own(self, plan: ItemPlan) -> Events:
        item = plan.item
        if item.spec.absent:
            yield from super().own(plan)
            return
        (rules,) = _rules_in(plan)
        first = [Bundle(list(self.own(deletion))) for deletion in plan.first]
        write = retried(
            lambda: self._with_rules(self.replan(item), plan_collection(self._rules_of(item))),
            lambda: self.read_again(item),
            self._with_rules(plan, rules),
        )
        yield in_turn([*first, write])

    def read_again(self, item: Item[Any]) -> None:
        """The rules and the associations are read again too, since another writer may have changed them."""
        item.children.clear()
        super().read_again(item)

    def _rules_of(self, item: Item[Any]) -> RuleKind:
        return self.kind.below(item, self.kind.rules_kind)

    def _with_rules(self, plan: ItemPlan, rules: CollectionPlan) -> Events:
        """One step for the object's own change, if it has one, and those of its rules."""
        item, own, remarks = plan.item, plan.edit, _remarks(rules)
        edits = [each.edit for rule in rules.items for each in (*rule.first, rule) if each.edit]
        yield from (*plan.notes, *remarks)
        if failures_in(remarks) or not (own or edits):
            return
        whole = self._rules_after(item, edits)
        yield from check_rules(self.kind, item, whole, self.kind.most_rate_rules)
        values: Obj = (own.difference.values if own else {}) | {"rules": whole}
        changes = [edit.change for edit in (own, *edits) if edit]
        statements = {rule["Name"]: rule["Statement"] for rule in whole}
        changed = {it.item: statements[it.item.name] for it in edits if it.difference.action != "delete"}
        yield from check_own_groups(self.service, changed)
        if (most := self.kind.most_capacity(item)) is None:
            # A new rule group without `capacity` gets what its rules need. That takes their sets to exist.
            values["capacity"] = capacity_for(self.service, whole) if is_linked(whole) else None
            changes[0] = _with_capacity(changes[0], values["capacity"] or UNKNOWN)
        elif edits:
            is_priced = check_capacity(self.kind, item, whole, most)
            yield from check_managed_groups(self.service, changed, is_priced)
        needs = [key for edit in (own, *edits) if edit for key in edit.order.needs if key != item.path]
        step = Step(item.path, changes, lambda: self._send(item, values))
        yield Order(needs=needs, gives=[item.path]).around([step])

    def _rules_after(self, item: Item[Any], edits: list[Edit]) -> list[Obj]:
        """The whole list to send. A rule that is not edited goes back exactly as it came."""
        rules = self._rules_of(item)
        by_name = {rule["Name"]: rule for rule in rules.collection.live}
        for edit in edits:
            if edit.difference.action == "delete":
                del by_name[edit.item.obj["Name"]]
            else:
                by_name[edit.item.name] = rules.body(edit.item)
        return sorted(by_name.values(), key=lambda rule: rule["Priority"])

    def _send(self, item: Item[Any], values: Obj) -> None:
        if item.live:
            self.kind.update(item, values)
        else:
            item.live = self.kind.create(item, values)


def _rules_in(plan: ItemPlan) -> Iterator[CollectionPlan]:
    return (children for children in plan.children if isinstance(children.kind, RuleKind))


def _remarks(rules: CollectionPlan) -> list[Event]:
    """The failures and notes in the plan of an object's rules."""
    failures = [rule.failure for rule in rules.items if rule.failure]
    return [*failures, *(note for rule in rules.items for note in rule.notes), *rules.remarks]


def _with_capacity(creation: Change, capacity: int | str) -> Change:
    new, shown = ((side or {}) | {"capacity": capacity} for side in (creation.new, creation.displayed[1]))
    return Change(creation.path, creation.kind, creation.action, creation.old, new, shown=(None, shown))


class TagWriter(Writer[Tags]):
    """One request removes tags, and another sets them. Neither takes the object's lock token."""

    def entry(self, plan: ItemPlan) -> Iterable[Event]:
        """Tags that cannot be read fail the whole entry, as any of its other fields would."""
        if plan.failure:
            raise plan.failure.error
        return super().entry(plan)

    def repeatable(self, edit: Edit) -> Bundle:
        """The steps do not wait for the object's own update, and a retry reads nothing but the tags."""
        return retried(lambda: self.converge(edit.item), self.service.forget, planned=self.steps(edit))

    def steps(self, edit: Edit) -> Events:
        """Removals come first, to make room."""
        path, arn, call = edit.item.path, edit.item.obj["ARN"], self.service.client.call
        held, wanted = edit.difference.old["tags"], edit.difference.values["tags"]

        def change(action: str, keys: Iterable[str]) -> Change:
            old, new = ({f"tags:{key}": tags.get(key) for key in keys} for tags in (held, wanted))
            return Change(path, self.kind.owner.noun, action, old, new)

        if removed := unwanted(held, wanted):
            yield Step(
                path,
                [change("untag", removed)],
                lambda: call("UntagResource", ResourceARN=arn, TagKeys=removed),
                gives=[("untagged", arn)],
            )
        if changed := {key: value for key, value in wanted.items() if held.get(key) != value}:
            yield Step(
                path,
                [change("tag", changed)],
                lambda: call("TagResource", ResourceARN=arn, Tags=tag_list(changed)),
                after=[("untagged", arn)],
            )
