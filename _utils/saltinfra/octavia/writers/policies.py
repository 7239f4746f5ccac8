"""Writes a listener's L7 policies in the turns that `l7_turns` works out."""

from collections.abc import Hashable, Iterable, Iterator
from hashlib import sha256
from itertools import count, pairwise
from typing import Any

from saltinfra.core.bundles import guarded
from saltinfra.core.plan import Bundle, Event, Events, Failed, Obj, Order
from saltinfra.core.planning.item import Item
from saltinfra.core.planning.planner import CollectionPlan, ItemPlan, edits_in
from saltinfra.octavia.l7_turns import Form, Passage, Role, Rule, arrivals, departures, may_overlap, roles
from saltinfra.octavia.l7policies import ROUTE_KEYS, STAND_IN, TARGETS, L7Policies, L7Policy, stands_in_for
from saltinfra.octavia.l7rules import L7Rules
from saltinfra.octavia.octavia_kind import TAGS_SINCE, after_run
from saltinfra.octavia.step_keys import arrived, filled, routed, switched
from saltinfra.octavia.writers.disabled_until_whole import DisabledUntilWhole, is_building
from saltinfra.octavia.writers.stand_in import StandIn

OUTCOME = {"action", "redirect_http_code", *TARGETS.values()}


class PolicyWriter(DisabledUntilWhole):
    kind: L7Policies

    def __init__(self, kind: L7Policies) -> None:
        super().__init__(kind)
        self._listener = kind.parent
        self._planned = ("planned", kind.collection.path)  # a key, which fails if an entry cannot be planned
        self._passages: dict[Hashable, Passage] = {}
        self._roles: dict[Hashable, Role] = {}
        self._arrivals: dict[Hashable, Order] = {}
        self._departures: dict[Hashable, Order] = {}
        self._stand_ins: dict[Item[Any], Item[Any]] = {}  # by the policy that hands over

    def collection(self, plan: CollectionPlan) -> Events:
        is_unread = not plan.items and any(isinstance(remark, Failed) for remark in plan.remarks)
        if self.kind.collection.entries is None or is_unread or not self._listener.live:
            return super().collection(plan)
        keys = [routed(self._listener.path)]
        events = guarded(self.kind.collection.path, self._in_turns(plan), [arrived(self._listener.path)])
        return iter([Bundle(events, gives=keys)])

    def _in_turns(self, plan: CollectionPlan) -> Events:
        leftovers = self.kind.stand_ins
        dismissed = [item for item in leftovers if self._is_dismissed(item, plan)]
        changing = [each for each in plan.items if self._has_writes(each) and not _has_failed(each)]
        if (changing or dismissed) and self._listener.obj["admin_state_up"]:
            self._work_out_turns(changing, dismissed)
        yield from super().collection(plan)
        for item in leftovers:
            if item in self._stand_ins.values():
                continue
            if item in dismissed:
                turn = self._departures.get(item, Order())
                yield turn.around([StandIn(self.kind, item).deleted(item.obj)])
            else:
                yield item.drift(
                    "is a stand-in that a stopped run left; apply all of the listener's policies"
                )

    # What each policy goes through.

    def _work_out_turns(self, changing: list[ItemPlan], dismissed: list[Item[Any]]) -> None:
        kind, listener = self.kind, self._listener.path
        # A pool that is replaced cannot go while a policy uses it, so such a policy waits for no turn.
        passages = [self._passage(each) for each in changing if not kind.loses_its_pool(each.item)]
        passages += [Passage(it, self._old_form(it), None) for it in dismissed if not kind.loses_its_pool(it)]
        default_switches, next_default = kind.default_pool_change
        if any(it.is_moved for it in passages) and (len(passages) > 1 or default_switches):
            known = {it.key for it in passages}
            staying = [it for it in kind.collection.remaining if it.live and it not in known]
            passages += [Passage(it, form, form) for it in staying if (form := self._old_form(it))]
        self._passages = {it.key: it for it in passages}
        self._roles = roles(passages, default_switches)
        for item in (each.item for each in changing if self._roles.get(each.item) is Role.HANDS_OVER):
            self._stand_ins[item] = self._stand_in_for(item)
            # One that is there already leaves in the item's turn.
            self._roles.pop(self._stand_ins[item], None)
        pools = [key for pool in next_default for key in _ready(pool)]
        self._arrivals = _chained(
            "arrival", arrivals(passages, self._roles), Order(gives=[arrived(listener)])
        )
        after_the_switch = Order(needs=[self._planned, arrived(listener), switched(listener), *pools])
        self._departures = _chained("departure", departures(passages, self._roles), after_the_switch)

    def _passage(self, plan: ItemPlan) -> Passage:
        item, edits = plan.item, list(edits_in(plan))
        values = plan.edit.difference.values if plan.edit else {}
        updates = [it.difference for it in edits if it is not plan.edit and it.difference.action == "update"]
        return Passage(
            item,
            self._old_form(item),
            self._new_form(item),
            is_retargeted=bool(OUTCOME & values.keys()),
            is_moved="position" in values,
            is_rewritten=len(edits) > 1 and any(it.values.keys() & Rule._fields for it in updates),
        )

    def _old_form(self, item: Item[Any]) -> Form | None:
        if not (item.live and item.live["admin_state_up"]):
            return None
        rules = self.kind.below(item, L7Rules).in_force
        return self.kind.form(rules, item.live["action"], item.live["position"])

    def _new_form(self, item: Item[Any]) -> Form | None:
        is_set = not item.live or self._must_be_disabled(item)
        if item.spec.absent or not (
            item.spec.admin_state_up if is_set else after_run(item, "admin_state_up")
        ):
            return None
        rules = self.kind.below(item, L7Rules).in_force_after_run
        return self.kind.form(rules, after_run(item, "action"), self.kind.wanted_positions[item])

    def _has_writes(self, plan: ItemPlan) -> bool:
        return any(edits_in(plan)) or (not plan.item.spec.absent and self._must_be_disabled(plan.item))

    # Stand-ins.

    def _stand_in_for(self, item: Item[Any]) -> Item[Any]:
        """The one that a stopped run began, if it still routes as the policy does. Otherwise a new one."""
        form, policies = self._passages[item].old, self.kind.collection
        assert form
        content = sorted(map(repr, form.rules)), [item.obj.get(key) for key in ROUTE_KEYS]
        held = {it.name: it for it in self.kind.stand_ins}
        digests = (sha256(repr((content, attempt)).encode()).hexdigest()[:6] for attempt in count())
        names = (f"{STAND_IN}{item.obj['id']}-{digest}" for digest in digests)
        name = next(it for it in names if it not in held or self._are_neighbours(item, form, held[it]))
        spec = L7Policy.model_construct()
        return held.get(name) or Item(name, policies.path_of(name), spec, spec, selected=False)

    def _are_neighbours(self, item: Item[Any], form: Form, stand_in: Item[Any]) -> bool:
        """Whether no policy between the two can take a request from them."""
        low, high = sorted(it.obj["position"] for it in (item, stand_in))
        policies = self.kind.collection
        between = [policies.with_id(obj["id"]) for obj in policies.live if low < obj["position"] < high]
        return not any(it and may_overlap(it.rules, form.rules) for it in map(self._old_form, between))

    def _is_dismissed(self, stand_in: Item[Any], plan: CollectionPlan) -> bool:
        """Whether this run finishes the change that a stopped run left the stand-in for."""
        owner, policies = self.kind.owner_of(stand_in), self.kind.collection
        if not self.kind.dismisses(stand_in):
            return False
        if owner is None or policies.goes(owner):
            return True
        if not any(each.item is owner and not _has_failed(each) for each in plan.items):
            return False
        return not (owner.live and is_building(owner.live)) or self._must_be_disabled(owner)

    # Steps.

    def entry(self, plan: ItemPlan) -> Iterable[Event]:
        """While one policy cannot be planned, the new routing is not known, so none of it begins."""
        events = super().entry(plan)
        if _has_failed(plan):
            is_serving = self._listener.live and self._listener.live["admin_state_up"]
            keys = [self._planned, arrived(self._listener.path)] if is_serving else []
            return [Bundle(list(events), gives=keys)]
        if plan.item not in self._roles:
            return events
        pool = self.kind.pool_it_resumes(plan.item)
        return [Bundle(list(events), needs=[self._planned, *(_ready(pool) if pool else ())])]

    def item(self, plan: ItemPlan) -> Events:
        item, role = plan.item, self._roles.get(plan.item)
        events = list(super().item(plan))
        if role is Role.HANDS_OVER:
            stand_in, form = StandIn(self.kind, self._stand_ins[item]), self._passages[item].old
            assert form
            yield (built := stand_in.built(item.obj, form.rules))
            yield (changed := Bundle(events, needs=[built]))
            yield (self._departures[item] + Order(needs=[changed])).around([stand_in.deleted(item.obj)])
        elif role is Role.SWITCHES:
            yield Bundle(events, needs=[arrived(self._listener.path)], gives=[switched(self._listener.path)])
        elif role and not (self._only_rules_wait(item) or self._only_enabling_waits(item)):
            yield self._turn(item).around(events)
        else:
            yield from events

    def children(self, plan: ItemPlan) -> Events:
        turn = self._turn(plan.item) if self._only_rules_wait(plan.item) else Order()
        yield turn.around(super().children(plan))

    def _before_enabling(self, item: Item[Any]) -> Order:
        return self._arrivals.get(item, Order()) if self._only_enabling_waits(item) else Order()

    def _turn(self, item: Item[Any]) -> Order:
        return self._arrivals.get(item) or self._departures.get(item) or Order()

    def _only_rules_wait(self, item: Item[Any]) -> bool:
        return self._roles.get(item) in (Role.ARRIVES, Role.LEAVES) and len(self._passages[item].forms) == 2

    def _only_enabling_waits(self, item: Item[Any]) -> bool:
        is_arrival = self._roles.get(item) is Role.ARRIVES and not self._passages[item].old
        return item in self._stand_ins or (is_arrival and item in self._disabled)

    def _must_be_disabled(self, item: Item[Any]) -> bool:
        if item in self._stand_ins or super()._must_be_disabled(item):
            return True
        passage = self._passages.get(item)
        # Others may wait for its move, so it moves at once and is enabled in its turn.
        arrives_elsewhere = passage and passage.is_moved and passage.new and not passage.old
        return bool(arrives_elsewhere) or self._awaits_enabling(item)

    def _awaits_enabling(self, item: Item[Any]) -> bool:
        """A stopped run disabled it. On a server without tags, only its stand-in shows that."""
        held: Obj | None = item.live
        if not held or item.spec.existing:
            return False
        if not any(
            stands_in_for(it.obj) == held["id"] and it.obj["admin_state_up"] for it in self.kind.stand_ins
        ):
            return False
        is_unmarked = item.spec.admin_state_up and not self.service.client.has_version(TAGS_SINCE)
        return is_building(held) or (is_unmarked and not held["admin_state_up"])


def _ready(pool: Item[Any]) -> list[Hashable]:
    return [pool.path, filled((*pool.path, "members"))]


def _chained(what: str, keys: list[Hashable], shared: Order) -> dict[Hashable, Order]:
    return {
        key: shared + Order(needs=[(what, previous)], gives=[(what, key)])
        for previous, key in pairwise([None, *keys])
    }


def _has_failed(plan: ItemPlan) -> bool:
    return any(_failures(plan))


def _failures(plan: ItemPlan) -> Iterator[Failed]:
    yield from filter(None, [plan.failure])
    for rules in plan.children:
        yield from (remark for remark in rules.remarks if isinstance(remark, Failed))
        yield from (each.failure for each in rules.items if each.failure)
