"""The list of a rule group or a web ACL. The pillar names each rule, and keeps those that it leaves out."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field

from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Note, Obj, Path
from saltinfra.core.planning.item import Item
from saltinfra.core.spec import Entry, declared_twice
from saltinfra.waf.classic.classic_kind import ClassicKind
from saltinfra.waf.classic.rules import Rules
from saltinfra.waf.classic.values import MetricName


class ActivatedRule(Entry):
    """The key is the name of a rule. A declared one is replaced whole."""

    priority: Annotated[int, Field(ge=0, lt=2**31)] | None = None
    """Lower numbers are tried first."""
    action: Literal["allow", "block", "count"] | None = None
    """What happens to a request that the rule matches."""

    def problems(self) -> Iterator[tuple[Path, str]]:
        if self.priority is None and not self.absent:
            yield ("priority",), "is required"


class EntryWithRules(Entry):
    metric_name: MetricName = None
    """Default: the letters and digits of the name."""
    rules: dict[str, ActivatedRule] = {}

    def problems(self) -> Iterator[tuple[Path, str]]:
        present = {name: rule for name, rule in self.rules.items() if not rule.absent}
        yield from declared_twice("rules", present, lambda rule: f"priority {rule.priority}")
        if len(present) > 10:
            yield ("rules",), f"has {len(present)} rules, and AWS allows 10"


class Activation(NamedTuple):
    """One of AWS's `ActivatedRule`s."""

    target: Item[Any]  # a rule, or a rule group
    priority: int
    action: str | None = None
    override_action: str | None = None  # a group has this instead
    excluded: frozenset[Item[Any]] = frozenset()

    def for_aws(self) -> Obj:
        rule = self.target.obj
        raw = {"Priority": self.priority, "RuleId": rule["id"], "Type": rule["type"].upper()}
        if self.action:
            return raw | {"Action": {"Type": self.action.upper()}}
        if self.excluded:
            raw["ExcludedRules"] = [{"RuleId": id} for id in sorted(it.obj["id"] for it in self.excluded)]
        return raw | {"OverrideAction": {"Type": str(self.override_action).upper()}}

    def for_pillar(self) -> Obj:
        actions = {"action": self.action} if self.action else {"override_action": self.override_action}
        excluded = {"excluded_rules": sorted(it.name for it in self.excluded)} if self.excluded else {}
        return {"priority": self.priority, **actions, **excluded}


class RuleList:
    """What rule groups and web ACLs share. `activation` gives what one entry of their `rules` asks for."""

    def __init__(self, rules: Rules, activation: Callable[[str, Any], Activation]) -> None:
        self._rules = rules
        self._activation = activation

    def held_rule(self, raw: Obj) -> Activation:
        rule = self._rules.references.with_id(raw["RuleId"])
        return Activation(rule, raw["Priority"], raw["Action"]["Type"].lower())

    def declared_rule(self, reference: str, spec: ActivatedRule) -> Activation:
        rule = self._rules.references.find(reference)
        if spec.action is None:
            raise InfraError("`action` is required: allow, block or count")
        assert spec.priority is not None
        return Activation(rule, spec.priority, spec.action)

    def wanted(self, entry: EntryWithRules, held: list[Activation]) -> list[Activation]:
        named: dict[Item[Any], tuple[str, Activation]] = {}
        for key, spec in entry.rules.items():
            if not spec.absent:
                try:
                    activation = self._activation(spec.id or key, spec)
                except InfraError as error:
                    error.args = (f"rules:{key}: {error}",)
                    raise
                if (first := named.setdefault(activation.target, (key, activation))[0]) != key:
                    raise InfraError(f"rules:{key}: is the same rule as `{first}`; keep one")
        kept = [] if entry.prune and entry.has("rules") else self._undeclared(entry, held)
        taken = {activation.priority: activation.target.name for activation in kept}
        for key, activation in named.values():
            if activation.priority in taken:
                raise InfraError(
                    f"rules:{key}: priority {activation.priority} is taken by `{taken[activation.priority]}`,"
                    " which this run leaves in place; choose another, or move or remove that rule"
                )
        return [*kept, *(activation for _, activation in named.values())]

    def undeclared_notes(self, kind: ClassicKind[Any], item: Item[Any]) -> Iterator[Note]:
        entry = item.spec
        if item.live and entry.has("rules") and not (entry.prune or entry.existing):
            for activation in self._undeclared(entry, kind.elements(item.live)):
                yield Note(
                    "undeclared", (*item.path, "rules", activation.target.name), "rule not in the pillar"
                )

    def _undeclared(self, entry: EntryWithRules, held: list[Activation]) -> list[Activation]:
        """What the object holds and the entry does not mention, even as absent."""
        mentioned = set()
        for key, spec in entry.rules.items():
            reference = spec.id or key
            if not spec.absent:
                mentioned.add(self._activation(reference, spec).target)
                continue
            fits = [it.target for it in held if reference in (it.target.obj["id"], it.target.obj["name"])]
            if len(fits) > 1:
                raise self._rules.collection.ambiguous(reference, [rule.obj["id"] for rule in fits])
            mentioned.update(fits)
        return [activation for activation in held if activation.target not in mentioned]


def as_entries(activations: list[Activation]) -> Obj:
    """The `rules` that declare these. Of a rule and a group with the same name, the second gets its id."""
    rules: Obj = {}
    for activation in sorted(activations, key=lambda activation: activation.priority):
        name = activation.target.name
        entry = {key: value for key, value in activation.for_pillar().items() if value != "none"}
        rules[activation.target.obj["id"] if name in rules else name] = entry
    return rules
