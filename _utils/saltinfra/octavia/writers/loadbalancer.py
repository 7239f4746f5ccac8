"""Writes a load balancer itself. A new one is created with everything in it, in one request."""

from dataclasses import replace
from typing import Any

from saltinfra.core.bundles import changes_in, failures_in, in_turn, remarks_in, retried
from saltinfra.core.errors import InfraError
from saltinfra.core.http import segment
from saltinfra.core.messages import some
from saltinfra.core.plan import Bundle, Change, Events, Obj, Step
from saltinfra.core.planning.item import Item
from saltinfra.core.planning.planner import Edit, ItemPlan, edits_in, plan_item
from saltinfra.core.planning.writer import Writer
from saltinfra.octavia.floating_ip import FLOATING_IPS, FloatingIp, attached
from saltinfra.octavia.interruptions import interruptions
from saltinfra.octavia.listeners import Listeners
from saltinfra.octavia.loadbalancers import LoadBalancers
from saltinfra.octavia.octavia_kind import OctaviaKind
from saltinfra.octavia.providers import OVN
from saltinfra.octavia.status import RIVALS_INTERVAL, is_pending, status_of
from saltinfra.octavia.tls import STOCK
from saltinfra.octavia.writers.one_at_a_time import OctaviaWriter

REFUSE_NESTED_CIDRS = (27, 28, None)  # the API versions of Octavia 13.0.0 and 14.0.0, or one that is hidden


class LoadBalancerWriter(OctaviaWriter[LoadBalancers]):
    def item(self, plan: ItemPlan) -> Events:
        if pending := self.kind.pending.pop(plan.item, None):
            # Another client is changing it, so this plan is only a forecast.
            yield from remarks_in(forecast := list(self.item(plan)))
            path = plan.item.path
            yield Step(
                path, changes_in(forecast), then=lambda: self._once_idle(plan.item, pending), gives=[path]
            )
            return
        yield from interruptions(plan)
        children = list(self.children(plan))
        if plan.edit and not (plan.item.live or failures_in(children)) and self._can_nest(plan):
            deletion = Bundle(list(self.own(replace(plan, edit=None))))
            yield in_turn([deletion, self._whole_tree(plan, plan.edit)])
            yield from remarks_in(children)
        else:
            yield from (*self.own(plan), *children)
        yield from self.parts(plan)

    def read_again(self, item: Item[Any]) -> Events:
        self.kind.reread(item)
        if item.live:
            item.live = yield from self.service.statuses.idle(item.live)
        if item.live and not item.spec.absent:
            self.service.statuses.refuse_error(item.live)

    def settle(self, edit: Edit) -> Events:
        item, action, statuses = edit.item, edit.difference.action, self.service.statuses
        if action == "delete":
            if item.live and (left := (yield from statuses.idle(item.live))):
                statuses.refuse_error(left)
                raise InfraError(
                    f"the load balancer (id {left['id']}) is {status_of(left)} after its deletion"
                )
            return
        # Each load balancer under way slows the others, and one poll serves them all.
        item.live = yield from statuses.active(item.obj, min(0.4 * len(self.kind.collection.items), 2))
        if action == "create":
            has_policies = any(listener.l7policies for listener in item.spec.listeners.values())
            if failed := statuses.in_error(item.obj, has_policies):
                raise InfraError(f"the provider failed to create {some(failed, 20)}, now in ERROR")
            yield from self.remove_duplicates([item], self.kind.namesakes(item))
            if is_pending(item.live):
                item.live = yield from statuses.active(item.obj)

    def _once_idle(self, item: Item[Any], pending: Obj) -> Events:
        item.live = yield from self.service.statuses.idle(pending, RIVALS_INTERVAL)
        item.predecessor, item.children = None, {}
        self.service.forget()
        yield from self.entry(plan_item(self.kind, item))

    def _whole_tree(self, plan: ItemPlan, own: Edit) -> Bundle:
        """One request leaves nothing half built, so nothing has to be disabled meanwhile."""
        item = plan.item

        def write() -> None:
            # Its flavor and its certificates may have been created since the plan, and have ids only now.
            item.live = self.service.client.post(self.kind.url, {"loadbalancer": _nested(plan)})

        step = Step(item.path, [edit.change for edit in edits_in(plan)], write, lambda: self.settle(own))
        return retried(lambda: [] if item.live else [own.order.around([step])], lambda: self.read_again(item))

    def _can_nest(self, plan: ItemPlan) -> bool:
        client, fields = self.service.client, [edit.difference.values for edit in edits_in(plan)]
        if not client.is_octavia:
            return False
        # Octavia answers 500 to a nested TLS pool that leaves any of these to the cloud's defaults.
        if any(values.get("tls_enabled") and not STOCK.keys() <= values.keys() for values in fields):
            return False
        # Older OVN providers give a nested member without a subnet the network's id, and then cannot delete
        # it. Where OVN is the cloud's default, its algorithm gives it away.
        is_ovn = any(v.get("provider") == OVN or v.get("lb_algorithm") == "SOURCE_IP_PORT" for v in fields)
        if is_ovn and any("address" in values and "subnet" not in values for values in fields):
            return False
        has_cidrs = any(values.get("allowed_cidrs") for values in fields)
        return not (has_cidrs and client.minor_version in REFUSE_NESTED_CIDRS)


def _nested(plan: ItemPlan) -> Obj:
    """A new object with its children, as they go in their load balancer's POST."""
    kind, item = plan.kind, plan.item
    assert plan.edit and isinstance(kind, OctaviaKind)
    body = kind.body(item, plan.edit.difference.values)
    if kind.parent:
        body.pop("project_id", None)
    for children in plan.children:
        if bodies := [_nested(each) for each in children.items if each.edit]:
            body[children.kind.place[-1]] = bodies[0] if children.kind.is_single else bodies
    if kind.pool_key and (reference := getattr(item.spec, kind.pool_key)):
        del body[f"{kind.pool_key}_id"]
        body[kind.pool_key] = {"name": kind.pools.collection.find(reference).name}
    for pool in kind.pools.collection.items if isinstance(kind, Listeners) else ():
        if pool.spec.listener and not pool.spec.absent and kind.collection.find(pool.spec.listener) is item:
            body["default_pool"] = {"name": pool.name}
    return body


class FloatingIpWriter(Writer[FloatingIp]):
    """Neutron takes one request to detach the old floating IP, and one to attach the new."""

    def steps(self, edit: Edit) -> Events:
        item, held = edit.item, attached(self.kind.service, edit.item.live or {})
        wanted = edit.difference.values["floating_ip"]
        detaching = [self._step(item, it, "detach") for ip, it in held.items() if ip not in wanted]
        attaching = [self._step(item, it, "attach") for it in self.kind.to_attach(edit.difference).values()]
        yield in_turn(detaching + attaching)

    def read_again(self, item: Item[Any]) -> None:
        self.service.forget()

    def _step(self, item: Item[Any], floating: Obj, action: str) -> Step:
        url, ip = f"{FLOATING_IPS}/{segment(floating['id'])}", floating["floating_ip_address"]

        def write() -> None:
            vip = {"port_id": item.obj["vip_port_id"], "fixed_ip_address": item.obj["vip_address"]}
            self.service.client.put(url, {"floatingip": vip if action == "attach" else {"port_id": None}})

        old, new = (None, ip) if action == "attach" else (ip, None)
        change = Change(item.path, "floating_ip", action, {"floating_ip": old}, {"floating_ip": new})
        return Step(item.path, [change], write, label=ip)
