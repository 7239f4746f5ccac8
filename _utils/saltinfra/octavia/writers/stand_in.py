"""A copy of an L7 policy that routes its requests while the policy itself is disabled and changed.

It lies just after the policy, so neither enabling the copy nor disabling the policy affects a request.
Its name holds the policy's id, which is all that a later run needs in order to finish.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from saltinfra.core.bundles import in_turn, retried
from saltinfra.core.plan import Bundle, Change, Events, Obj, Step
from saltinfra.core.planning.item import Item
from saltinfra.octavia.l7_turns import Rule
from saltinfra.octavia.l7policies import ROUTE_KEYS, L7Policies
from saltinfra.octavia.l7rules import L7Rules, rule_of
from saltinfra.octavia.pool_references import leaves_pool
from saltinfra.octavia.writers.one_at_a_time import OctaviaWriter


@dataclass(frozen=True)
class StandIn:
    policies: L7Policies
    item: Item[Any]  # without an object until that is created

    def built(self, original: Obj, rules: frozenset[Rule]) -> Bundle:
        """The steps that are left until it is in force."""
        item, held = self.item, self._rules.in_force
        steps = [] if item.live else [self._creation(original)]
        steps += [self._addition(rule) for rule in sorted(rules - held, key=repr)]
        if not (item.live and item.live["admin_state_up"]):
            change = self._change("enable", {"admin_state_up": False}, {"admin_state_up": True})
            steps.append(self._writer.amend(item, item.path, [change], lambda _: {"admin_state_up": True}))
        return in_turn(steps)

    def deleted(self, original: Obj) -> Bundle:
        item, change = self.item, self._change("delete", {"name": self.item.name}, None)
        deletion = self._once(
            [change],
            lambda: self.policies.delete(item),
            lambda: self._writer.read_back(item, "delete"),
            is_done=lambda: all(obj["id"] != item.obj["id"] for obj in self.policies.fresh()),
        )
        return Bundle([deletion], gives=leaves_pool(self.policies, original))

    def _creation(self, original: Obj) -> Bundle:
        item, policies = self.item, self.policies
        fields = {"name": item.name, "admin_state_up": False}
        fields["description"] = "Routes the requests of a policy while that is being changed"

        def write() -> None:
            route = {key: original[key] for key in ROUTE_KEYS if original.get(key)}
            position = policies.client.get(policies.url_of(original))["position"] + 1
            body = fields | route | {"listener_id": policies.above["id"], "position": position}
            item.live = policies.client.post(policies.url, {policies.noun: body})

        def is_done() -> bool:
            item.live = next((obj for obj in policies.fresh() if obj["name"] == item.name), None)
            return item.live is not None

        change = self._change("create", None, fields)
        return self._once([change], write, lambda: self._writer.read_back(item, "create"), is_done)

    def _addition(self, rule: Rule) -> Bundle:
        rules, body = self._rules, {key: it for key, it in rule._asdict().items() if it is not None}
        return self._once(
            [],
            lambda: rules.client.post(rules.url, {rules.envelope: body}),
            lambda: self._writer.read_back(self.item, "update"),
            is_done=lambda: rule in map(rule_of, rules.fresh()),
        )

    def _once(
        self,
        changes: list[Change],
        write: Callable[[], object],
        then: Callable[[], Events],
        is_done: Callable[[], bool],
    ) -> Bundle:
        step = Step(self.item.path, changes, write, then, lane=self.policies.balancer.path)
        return retried(lambda: [] if is_done() else [step], self._writer.await_turn, [step])

    def _change(self, action: str, old: Obj | None, new: Obj | None) -> Change:
        return Change(self.item.path, self.policies.noun, action, old, new)

    @property
    def _rules(self) -> L7Rules:
        return self.policies.below(self.item, L7Rules)

    @property
    def _writer(self) -> OctaviaWriter[L7Policies]:
        return OctaviaWriter(self.policies)
