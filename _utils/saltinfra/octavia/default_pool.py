"""Making a pool the default of a listener whose entry does not say so.

Deleting a pool detaches it. So before a pool is replaced, such a listener gets a tag that names the pool.
If the run stops, the tag tells the next one to attach the new pool.
"""

from collections.abc import Callable, Hashable
from functools import partial
from hashlib import sha256
from typing import Any

from saltinfra.core.kind import Difference, Item, released
from saltinfra.core.plan import Change, Events, Obj, Step
from saltinfra.octavia.kind import OctaviaKind


def awaiting_tag(pool: Item[Any]) -> str:
    """A name can be as long as a whole tag, so the tag holds its digest."""
    return f"salt-awaits-pool:{sha256(pool.name.encode()).hexdigest()[:12]}"


def mark_as_awaiting(listeners: OctaviaKind[Any], listener: Item[Any], pool: Item[Any]) -> Step:
    """The old pool's deletion waits for this step."""
    tag, old_pool = awaiting_tag(pool), released("pool", pool.obj["id"])

    def lacking(held: Obj) -> Obj:
        return {} if tag in held["tags"] else {"tags": [*held["tags"], tag]}

    return _step(listeners, listener, lacking, [], gives=[old_pool], needs=[listener.path])


def attach(listeners: OctaviaKind[Any], listener: Item[Any], pool: Item[Any]) -> Step:
    tag = awaiting_tag(pool)

    def unmarked(held: Obj) -> Obj:
        tags = held.get("tags") or []
        return {"tags": [other for other in tags if other != tag]} if tag in tags else {}

    def lacking(held: Obj) -> Obj:
        is_attached = held["default_pool_id"] == pool.obj["id"]
        return {} if is_attached else {"default_pool_id": pool.obj["id"]} | unmarked(held)

    tags = unmarked(listener.live or {})  # otherwise the tag comes and goes within the run
    old = {"default_pool": None} | {key: listener.obj[key] for key in tags}
    change = Change(listener.path, "listener", "update", old, {"default_pool": pool.name} | tags)
    return _step(listeners, listener, lacking, [change], gives=[], needs=[pool.path, listener.path])


def _step(
    listeners: OctaviaKind[Any],
    listener: Item[Any],
    lacking: Callable[[Obj], Obj],
    changes: list[Change],
    gives: list[Hashable],
    needs: list[Hashable],
) -> Step:
    """`lacking` gives the fields that the listener, as it is just before the write, still needs."""

    def fields() -> Obj:
        return lacking(listeners.client.get(listeners.url_of(listener.obj)))

    def write() -> None:
        listeners.client.put(listeners.url_of(listener.obj), {"listener": fields()})

    def again() -> Events:
        yield from listeners.await_turn()
        if fields():
            yield _step(listeners, listener, lacking, changes, [], [])

    settle = partial(listeners.settle, listener, Difference(listener.path, "listener", "update"))
    return Step(listener.path, changes, write, settle, again, gives, needs, lane=listeners.balancer.path)
