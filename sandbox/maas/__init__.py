"""A stateful simulator of the MAAS API 2.0, modelled on recordings of MAAS 3.7.3.

Using it
    maas = Maas()                    # a sandbox.server.Handler; maas.token is the admin's API key
    maas.post("fabrics/", name="x")  # also get, put, delete; `op=` is a keyword; raises Refused
    maas.second_rack()               # what happens outside the API is a method
Slow work takes `durations[kind]` seconds of `clock` (0.05 by default). With `manual=True` only events end it.

The region's kinds of work are catalogue, import_start (while `is_importing` is still false), import and
rack_sync. Inside `with maas.overlapping():` two reservations of one new name both create it.

Extending it (`api/` holds the region's endpoints, `nodes/` those of machines and devices)
    routing   `@route("POST", "machines/{system_id}/", op="deploy", admin=False)` on `def f(call, system_id)`.
              `call` has region, user, form, query and body. Return JSON data, None (204), `text("OK")` or a
              Reply. Importing a module registers its routes.
    forms     `call.form` and `call.query` are Fields: `in`, get (the last value), all, require, flag, files.
              `Errors` collects a form's `{field: [messages]}` and raises them on `check()`.
    errors    Raise `Refusal(status, text_or_json)`, `invalid(field, message)` or `missing("Machine")`.
              Nothing is rolled back, so validate before changing anything.
    region    `Region` is all the state. `region.part(Fleet)` is an area's own, built once as `Fleet(region)`.
              `region.since("3.5")` tests the version, `region.config` holds the settings,
              `region.images.usable()` lists the complete images,
              `region.next_id("interface")` counts, and `region.connected` says if any rack is.
    model     The records. They refer to each other directly and render themselves with `json()`.
              Machines and devices subclass `Node` (overriding `json` and `nics`) and live in `region.nodes`,
              so zones, pools, tags, domains and users see them. Interfaces subclass `Nic`.
    store     `Table`: rows by id, with `add`, `touch`, `remove`, `find`, `named` and `lookup` (404).
    addresses `region.addresses`: `add` an Address (a reservation, or with `nic` a link, whose id it gives),
              `assign`, `remove`, `at(ip)`, `next_free(subnet)`, `check_usable(subnet, ip)`.
              `region.find_subnet("cidr:...")` and `region.subnet_of(ip)` find subnets.
    jobs      `region.jobs.start(key, "deploy", action)`, `finish(key)`, `cancel(key)`, `key in region.jobs`.
              Due jobs run before each request and event.
    simulator Events are `@event` methods of a `Simulator` subclass: RegionEvents here, NodeEvents in `nodes`.
"""

from sandbox.maas.events import RegionEvents
from sandbox.maas.nodes import NodeEvents
from sandbox.maas.simulator import Refused

__all__ = ["Maas", "Refused"]


class Maas(RegionEvents, NodeEvents):
    """A region with two users, one fabric, one subnet, one rack and two images."""
