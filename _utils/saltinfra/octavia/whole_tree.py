"""A new load balancer and everything in it, as one request."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from saltinfra.core.kind import Difference, Item
from saltinfra.core.plan import Event, Events, Failed, Step
from saltinfra.octavia.built_off import is_switch
from saltinfra.octavia.providers import OVN
from saltinfra.octavia.tls import STOCK

if TYPE_CHECKING:
    from saltinfra.octavia.loadbalancers import LoadBalancers

REFUSE_NESTED_CIDRS = (27, 28, None)  # the API versions of Octavia 13.0.0 and 14.0.0, or one that is hidden


def in_one_request(balancers: LoadBalancers, item: Item[Any], events: list[Event]) -> Events:
    """`events` plans the tree object by object. That plan stands if any part of it cannot be nested."""
    steps = [event for event in events if isinstance(event, Step)]
    # One request leaves nothing half built, so nothing is switched off and on.
    children = [step for step in steps if step.path != item.path and not is_switch(step.changes[0])]
    has_failures = any(isinstance(event, Failed) for event in events)
    if has_failures or not balancers.client.is_octavia or not _can_nest(balancers, item, children):
        yield from events
        return

    def write() -> None:
        item.live = balancers.client.post(balancers.url, body)

    def again() -> Events:
        yield from balancers.catch_up(item)
        if item.live is None:
            yield replace(whole)

    *deletion, own = [step for step in steps if step.path == item.path]
    body = {"loadbalancer": balancers.nested(item)}
    changes = [change for step in (own, *children) for change in step.changes]
    whole = replace(own, changes=changes, write=write, again=again)
    yield from (*deletion, whole)
    yield from (event for event in events if not isinstance(event, Step))


def _can_nest(balancers: LoadBalancers, item: Item[Any], children: list[Step]) -> bool:
    changes = [change for step in children for change in step.changes]
    fields = [change.values for change in changes if isinstance(change, Difference)]
    if len(fields) < len(changes):  # a source is short
        return False
    # Octavia answers 500 to a nested TLS pool that leaves any of these to the cloud's defaults.
    if any(values.get("tls_enabled") and not STOCK.keys() <= values.keys() for values in fields):
        return False
    # Older OVN providers give a nested member without a subnet the network's id, and then cannot delete it.
    # Where OVN is the cloud's default, its algorithm gives it away.
    is_ovn = item.spec.provider == OVN or any(v.get("lb_algorithm") == "SOURCE_IP_PORT" for v in fields)
    if is_ovn and any("address" in values and "subnet" not in values for values in fields):
        return False
    has_cidrs = any(values.get("allowed_cidrs") for values in fields)
    return not (has_cidrs and balancers.client.minor_version in REFUSE_NESTED_CIDRS)
