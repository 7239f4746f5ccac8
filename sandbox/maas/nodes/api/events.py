"""The event log, newest first."""

import heapq
from urllib.parse import urlencode

from sandbox.maas.errors import Refusal
from sandbox.maas.forms import Errors
from sandbox.maas.model import API
from sandbox.maas.nodes.api.search import select
from sandbox.maas.nodes.eventlog import LEVELS
from sandbox.maas.nodes.machine import Machine
from sandbox.maas.routing import Call, route
from sandbox.maas.store import Json

MOST = 1000


@route("GET", "events/", "query")
def query(call: Call) -> Json:
    errors, level = Errors(call.query), call.query.get("level", "INFO")
    limit = max(errors.integer("limit", 100) or 1, 1)
    after, before = errors.integer("after"), errors.integer("before")
    errors.check()
    if limit > MOST:
        raise Refusal(400, f"Requested number of events {limit} is greater than limit: {MOST}")
    if level not in LEVELS:
        raise Refusal(400, f"Unrecognised log level: {level}")
    if after is not None and before is not None:
        raise Refusal(400, "There is undetermined behaviour when both `after` and `before` are specified.")
    events = {
        event.id: event
        for machine in select(call.region, call.query, Machine)
        for event in machine.events
        if (event.level == level if level == "AUDIT" else LEVELS[event.level] >= LEVELS[level])
        and event.id > (after or 0)
        and (before is None or event.id < before)
    }
    ids = heapq.nlargest(limit, events) if after is None else heapq.nsmallest(limit, events)[::-1]
    after_last = None if after is None else _page(call, before=after + 1)
    return {
        "count": len(ids),
        "events": [events[id].json() for id in ids],
        "next_uri": _page(call, after=ids[0]) if ids else _page(call),
        "prev_uri": _page(call, before=ids[-1]) if ids else after_last,
    }


def _page(call: Call, **position: int) -> str:
    kept = {key: values for key, values in call.query.lists.items() if key not in ("after", "before")}
    return f"{API}events/?{urlencode({**kept, **position}, doseq=True)}"
