"""A new load balancer and everything in it, as one request."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from saltinfra.core.kind import Difference, Item
from saltinfra.core.plan import Event, Events, Failed, Step
from saltinfra.octavia.tls import STOCK

if TYPE_CHECKING:
    from saltinfra.octavia.loadbalancers import LoadBalancers


def in_one_request(balancers: LoadBalancers, item: Item[Any], events: list[Event]) -> Events:
    """`events` plans the tree object by object. That plan stands if any part of it cannot be nested."""
    steps = [event for event in events if isinstance(event, Step)]
    children = [step for step in steps if step.path != item.path]
    has_failures = any(isinstance(event, Failed) for event in events)
    if has_failures or not balancers.client.is_octavia or not all(map(_can_nest, children)):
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


def _can_nest(step: Step) -> bool:
    change = step.changes[0]
    if not isinstance(change, Difference):  # a source that is short
        return False
    # Octavia answers 500 to a nested TLS pool that leaves any of these to the cloud's defaults.
    return not change.values.get("tls_enabled") or STOCK.keys() <= change.values.keys()
