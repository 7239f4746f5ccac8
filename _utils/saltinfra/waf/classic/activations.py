"""The rules within a rule group or a web ACL. They are named children, and all go in one update."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

from pydantic import Field

from saltinfra.core.errors import InfraError
from saltinfra.core.kind import Item
from saltinfra.core.plan import Change, Events, Note, Obj, Path
from saltinfra.core.spec import Entry, declared_twice
from saltinfra.waf.classic.catalog import Member, MetricName
from saltinfra.waf.classic.container import Container, Edit
from saltinfra.waf.classic.rules import Rules


class ActivatedRule(Entry):
    """The key is the name of a rule. A declared one is replaced whole."""

    priority: Annotated[int, Field(ge=0, lt=2**31)] | None = None
    """Lower numbers are tried first."""
    action: Literal["allow", "block", "count"] | None = None

    def problems(self) -> Iterator[tuple[Path, str]]:
        if self.priority is None and not self.absent:
            yield ("priority",), "is required"


class RuleHolder(Entry):
    metric_name: MetricName = None
    """Default: the letters and digits of the name."""
    rules: dict[str, ActivatedRule] = {}

    def problems(self) -> Iterator[tuple[Path, str]]:
        present = {name: rule for name, rule in self.rules.items() if not rule.absent}
        yield from declared_twice("rules", present, lambda rule: f"priority {rule.priority}")
        if len(present) > 10:
            yield ("rules",), f"has {len(present)} rules, and AWS allows 10"


class Activation(NamedTuple):
    target: Item[Any]  # a rule, or a rule group
    priority: int
    action: str | None = None
    override_action: str | None = None  # a group has this instead
    excluded: frozenset[Item[Any]] = frozenset()

    def wire(self) -> Obj:
        rule = self.target.obj
        raw = {"Priority": self.priority, "RuleId": rule["id"], "Type": rule["type"].upper()}
        if self.action:
            return raw | {"Action": {"Type": self.action.upper()}}
        if self.excluded:
            raw["ExcludedRules"] = [{"RuleId": id} for id in sorted(it.obj["id"] for it in self.excluded)]
        return raw | {"OverrideAction": {"Type": str(self.override_action).upper()}}

    def shown(self) -> Obj:
        actions = {"action": self.action} if self.action else {"override_action": self.override_action}
        excluded = {"excluded_rules": sorted(it.name for it in self.excluded)} if self.excluded else {}
        return {"priority": self.priority, **actions, **excluded}


H = TypeVar("H", bound=RuleHolder)


class RuleHolders(Container[H]):
    contents = "rules"

    def member(self, obj: Obj, raw: Obj) -> Activation:
        rule = self.service.kind(Rules).item_for(raw["RuleId"])
        return Activation(rule, raw["Priority"], raw["Action"]["Type"].lower())

    def activation(self, reference: str, spec: Any) -> Activation:
        """Hook: what one entry of `rules` asks for."""
        rule = self.service.kind(Rules).find(reference)
        if spec.action is None:
            raise InfraError("`action` is required: allow, block or count")
        return Activation(rule, spec.priority, spec.action)

    def wanted(self, item: Item[H], held: list[Any]) -> list[Member]:
        named: dict[Item[Any], tuple[str, Activation]] = {}
        for key, spec in item.spec.rules.items():
            if not spec.absent:
                try:
                    activation = self.activation(spec.id or key, spec)
                except InfraError as error:
                    error.args = (f"rules:{key}: {error}",)
                    raise
                if (first := named.setdefault(activation.target, (key, activation))[0]) != key:
                    raise InfraError(f"rules:{key}: is the same rule as `{first}`; keep one")
        kept = [] if self._prunes_rules(item) else self._undeclared(item, held)
        taken = {activation.priority: activation.target.name for activation in kept}
        for key, activation in named.values():
            if activation.priority in taken:
                raise InfraError(
                    f"rules:{key}: priority {activation.priority} is taken by `{taken[activation.priority]}`,"
                    " which this run leaves in place; choose another, or move or remove that rule"
                )
        return [*kept, *(activation for _, activation in named.values())]

    def plan_item(self, item: Item[H]) -> Events:
        yield from super().plan_item(item)
        spec = item.spec
        if item.live and spec.has("rules") and not (spec.absent or spec.prune or spec.existing):
            for activation in self._undeclared(item, self.members(item.live)):
                yield Note(
                    "undeclared", (*item.path, "rules", activation.target.name), "rule not in the pillar"
                )

    def described(self, item: Item[H], old: Obj, new: Obj, edit: Edit) -> list[Change]:
        changes = [Change(item.path, self.noun, "update", old, new)] if new else []
        before = {member.target: member.shown() for member, _ in edit.removed}
        after = {member.target: member.shown() for member in edit.added}
        for rule in filter(None, after | before):
            was, now = before.get(rule), after.get(rule)
            action = "update" if was and now else "create" if now else "delete"
            if was and now:
                differing = [key for key in was | now if was.get(key) != now.get(key)]
                was, now = ({key: side.get(key) for key in differing} for side in (was, now))
            changes.append(Change((*item.path, "rules", rule.name), "activated_rule", action, was, now))
        return changes

    def declaration(self, members: list[Any]) -> Obj:
        rules: Obj = {}
        for activation in sorted(members, key=lambda activation: activation.priority):
            name = activation.target.name  # which a rule and a group may share
            entry = {key: it for key, it in activation.shown().items() if it != "none"}
            rules[activation.target.obj["id"] if name in rules else name] = entry
        return rules

    def _prunes_rules(self, item: Item[H]) -> bool:
        return item.spec.prune and item.spec.has("rules")

    def _undeclared(self, item: Item[H], held: list[Any]) -> list[Activation]:
        """What the object holds and the entry does not mention, even as absent."""
        mentioned = set()
        for key, spec in item.spec.rules.items():
            reference = spec.id or key
            if not spec.absent:
                mentioned.add(self.activation(reference, spec).target)
                continue
            fits = [it.target for it in held if reference in (it.target.obj["id"], it.target.obj["name"])]
            if len(fits) > 1:
                raise self.service.kind(Rules).ambiguous(reference, [rule.obj["id"] for rule in fits])
            mentioned.update(fits)
        return [activation for activation in held if activation.target not in mentioned]
