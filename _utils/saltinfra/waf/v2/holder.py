"""What groups and ACLs share: all changes to one of them and its rules are a single write."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import ClassVar, TypeVar

from saltinfra.core.errors import InfraError
from saltinfra.core.kind import Difference, Item
from saltinfra.core.plan import Events, Failed, Obj, Path, Step
from saltinfra.core.spec import declared_twice
from saltinfra.core.words import some
from saltinfra.waf.changes import MOST_SHOWN
from saltinfra.waf.v2.capacity import known_capacity
from saltinfra.waf.v2.entry import WafEntry, Warn, by_name, name_problems
from saltinfra.waf.v2.kind import LockedKind
from saltinfra.waf.v2.model import MOST_CAPACITY, REFERENCES, parts
from saltinfra.waf.v2.rules import Rule, Rules

MOST_REFERENCES = 50


def _count(member: str) -> Callable[[Obj], int]:
    return lambda holder: sum(len(part.get(member) or ()) for _, part in parts({"": holder}))


def _body_sizes(holder: Obj) -> list[int]:
    return [len(body["Content"].encode()) for body in (holder.get("CustomResponseBodies") or {}).values()]


# Quotas that an account may have above the default, each with how to count it in a group or an ACL.
QUOTAS: dict[str, tuple[int, Callable[[Obj], int]]] = {
    "token domains": (10, _count("TokenDomains")),
    "custom request headers": (100, _count("InsertHeaders")),
    "custom response headers": (100, _count("ResponseHeaders")),
    "custom response bodies": (50, _count("CustomResponseBodies")),
    "bytes in one response body": (4 * 1024, lambda holder: max(_body_sizes(holder), default=0)),
    "bytes in all response bodies": (50 * 1024, lambda holder: sum(_body_sizes(holder))),
}


class RuleHolder(WafEntry):
    rules: dict[str, Rule] = {}

    @classmethod
    def prepare(cls, raw: Obj, warn: Warn) -> Obj:
        return super().prepare(
            raw | {"rules": by_name("rules", raw["rules"])} if "rules" in raw else raw, warn
        )

    def problems(self) -> Iterator[tuple[Path, str]]:
        yield from super().problems()
        yield from name_problems("rules", self.rules)
        yield from declared_twice("rules", self.rules, _priority)


def _priority(rule: Rule) -> str | None:
    priority = rule.values().get("priority")
    return None if rule.absent or priority is None else f"priority {priority}"


H = TypeVar("H", bound=RuleHolder)


class RuleHolders(LockedKind[H]):
    rules_kind: ClassVar[type[Rules]]
    most_rate_rules: ClassVar[int]

    def most_capacity(self, item: Item[H]) -> int | None:
        """Hook: the capacity units that the rules may take; None if that follows from them."""
        return MOST_CAPACITY

    def plan_item(self, item: Item[H]) -> Events:
        """If a rule cannot be built, nothing is written; nor is the object deleted to be replaced."""
        events = list(super().plan_item(item))
        is_broken = any(isinstance(event, Failed) and item.path in event.gives for event in events)
        yield from (event for event in events if not (is_broken and isinstance(event, Step)))

    def difference(self, item: Item[H]) -> Difference | None:
        change = super().difference(item)
        if change and change.action == "delete" and (rules := item.obj.get("Rules")):
            change.old = {**(change.old or {}), "rules": some((rule["Name"] for rule in rules), MOST_SHOWN)}
        return change

    def steps(self, item: Item[H]) -> Events:
        if item.spec.absent:
            yield from super().steps(item)
            return
        own = self.difference(item)
        rules = self.rules_kind(self.service, item)  # afresh, since this also runs after a lock conflict
        events = list(rules.edits())
        if failures := [event for event in events if isinstance(event, Failed)]:
            # Half of the rules could let in, or shut out, what all of them would not.
            yield from (replace(failure, gives=[item.path]) for failure in failures)
            return
        edits = [event for event in events if isinstance(event, Step)]
        yield from (event for event in events if not isinstance(event, Step))
        if own or edits:
            for edit in edits:
                assert edit.write
                edit.write()
            change = own or Difference(item.path, self.noun, "update")
            change.values["rules"] = sorted(rules.draft.values(), key=lambda rule: rule["Priority"])
            self.check(item, change)
            if edits:
                self.check_capacity(item, change.values["rules"])
            step = self.step(item, change)
            step.changes = [own] if own else []
            step.changes += [edited for edit in edits for edited in edit.changes]
            step.needs += {key for edit in edits for key in edit.needs} - {item.path}
            yield step

    def request(self, verb: str, item: Item[H], values: Obj) -> Obj:
        return super().request(verb, item, values) | {"Rules": self.service.linked(values["rules"])}

    def check(self, item: Item[H], change: Difference) -> None:
        """What AWS would refuse in the rules as a whole, undeclared ones included."""
        super().check(item, change)
        if change.action == "delete":
            return
        rules, live = change.values["rules"], item.live or {}
        whole = live | self.members(item) | {"Rules": rules}
        taken: dict[int, str] = {}
        bodies = whole.get("CustomResponseBodies") or {}
        for rule in rules:
            if (first := taken.setdefault(rule["Priority"], rule["Name"])) != rule["Name"]:
                raise InfraError(
                    f"the rules `{first}` and `{rule['Name']}` would both have priority {rule['Priority']}"
                )
            _check_bodies(f"the rule `{rule['Name']}`", rule, bodies)
        _check_bodies("`default_action`", whole.get("DefaultAction"), bodies)
        for what, (quota, counted) in QUOTAS.items():
            self.check_quota(item, what, counted(whole), counted(live), quota)
        wanted, held = (Counter(name for name, _ in parts(it)) for it in (rules, live.get("Rules")))
        for words, statements, most in (
            ("rate-based statements", {"RateBasedStatement"}, self.most_rate_rules),
            ("references to sets and groups", REFERENCES, MOST_REFERENCES),
        ):
            # An object that is past a limit already shows that the account's quota is higher.
            count, before = (sum(counts[name] for name in statements) for counts in (wanted, held))
            if count > most >= before:
                raise InfraError(f"would hold {count} {words}, and AWS allows {most}")

    def check_capacity(self, item: Item[H], rules: list[Obj]) -> None:
        most = self.most_capacity(item)
        if most is None:
            return
        needed = known_capacity(self.service, rules, (item.live or {}).get("Rules", []))
        if needed > most:
            raise InfraError(f"the rules need {needed} capacity units, and the {self.words} has {most}")


def _check_bodies(where: str, value: Obj | None, bodies: Obj) -> None:
    for _, part in parts(value):
        if (key := part.get("CustomResponseBodyKey")) and key not in bodies:
            raise InfraError(
                f"{where} answers with the body `{key}`, which is not in `custom_response_bodies`"
            )
