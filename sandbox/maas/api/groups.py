"""Zones, resource pools and tags: the ways to group nodes."""

import re
from typing import Any

from sandbox.maas.errors import Refusal, invalid
from sandbox.maas.forms import Errors
from sandbox.maas.model import Pool, Tag, Zone
from sandbox.maas.routing import Call, route
from sandbox.maas.store import Json, Table


def _save(
    call: Call, table: Table[Any], row: Zone | Pool | Tag, label: str, pattern: str, *texts: str
) -> Json:
    errors = Errors(call.form)
    name = errors.required("name", row.name)
    if name and not re.fullmatch(pattern, name):
        errors.add("name", "Enter a valid value.")
    if table.named(name) not in (None, row):
        errors.add("name", f"{label} with this Name already exists.")
    errors.check()
    table.save(row, name=name, **{text: call.form.get(text).strip() for text in texts if text in call.form})
    return row.json()


@route("GET", "zones/")
def list_zones(call: Call) -> list[Json]:
    return sorted(call.region.zones.json(), key=lambda zone: zone["name"])


@route("GET", "zones/{name}/")
def read_zone(call: Call, name: str) -> Json:
    return call.region.zones.called(name).json()


@route("POST", "zones/", admin=True)
@route("PUT", "zones/{name}/", admin=True)
def save_zone(call: Call, name: str | None = None) -> Json:
    zones = call.region.zones
    return _save(
        call, zones, zones.called(name) if name else Zone(), "Physical zone", r"\w[ \w-]*", "description"
    )


@route("DELETE", "zones/{name}/", admin=True)
def delete_zone(call: Call, name: str) -> None:
    region = call.region
    zone = region.zones.named(name)
    if zone is region.default_zone:
        raise Refusal(400, "This zone is the default zone, it cannot be deleted.")
    if zone:
        for node in region.nodes.values():
            if node.zone is zone:
                node.zone = region.default_zone
        region.zones.remove(zone)


@route("GET", "resourcepools/")
def list_pools(call: Call) -> list[Json]:
    return sorted(call.region.pools.json(), key=lambda pool: pool["name"])


@route("GET", "resourcepool/{key}/")
def read_pool(call: Call, key: str) -> Json:
    return call.region.pools.lookup(key).json()


@route("POST", "resourcepools/", admin=True)
@route("PUT", "resourcepool/{key}/", admin=True)
def save_pool(call: Call, key: str | None = None) -> Json:
    pools = call.region.pools
    return _save(
        call, pools, pools.lookup(key) if key else Pool(), "Resource pool", r"\w[ \w-]*", "description"
    )


@route("DELETE", "resourcepool/{key}/", admin=True)
def delete_pool(call: Call, key: str) -> None:
    pool = call.region.pools.lookup(key)
    if pool is call.region.default_pool:
        raise Refusal(400, "This is the default pool, it cannot be deleted.")
    if any(node.pool is pool for node in call.region.nodes.values()):
        raise Refusal(400, "Pool has machines in it, it cannot be deleted.")
    call.region.pools.remove(pool)


@route("GET", "tags/")
def list_tags(call: Call) -> list[Json]:
    return call.region.tags.json()


@route("GET", "tags/{name}/")
def read_tag(call: Call, name: str) -> Json:
    return call.region.tags.called(name).json()


@route("POST", "tags/", admin=True)
@route("PUT", "tags/{name}/", admin=True)
def save_tag(call: Call, name: str | None = None) -> Json:
    """A definition is checked only for unpaired brackets and quotes, and matches no machine."""
    tags = call.region.tags
    tag = tags.called(name) if name else Tag()
    bare = re.sub(r"""'[^']*'|"[^"]*\"""", "", call.form.get("definition"))
    if bare.count("[") != bare.count("]") or bare.count("(") != bare.count(")") or {*"'\""} & {*bare}:
        raise invalid("definition", "Invalid xpath expression: Invalid expression")
    return _save(call, tags, tag, "Tag", r"[a-zA-Z0-9_-]+", "definition", "comment", "kernel_opts")


@route("DELETE", "tags/{name}/", admin=True)
def delete_tag(call: Call, name: str) -> None:
    tag = call.region.tags.called(name)
    for node in call.region.nodes.values():
        if tag in node.tags:
            node.tags.remove(tag)
    call.region.tags.remove(tag)


@route("POST", "tags/{name}/", "update_nodes", admin=True)
def update_tagged_nodes(call: Call, name: str) -> Json:
    """Counts the nodes that were found, whether or not they changed."""
    tag, nodes = call.region.tags.called(name), call.region.nodes
    added, removed = ({nodes[key] for key in call.form.all(f) if key in nodes} for f in ("add", "remove"))
    for node in added:
        if tag not in node.tags:
            node.tags.append(tag)
    for node in removed:
        if tag in node.tags:
            node.tags.remove(tag)
    return {"added": len(added), "removed": len(removed)}


@route("GET", "tags/{name}/", "nodes")
@route("GET", "tags/{name}/", "machines")
@route("GET", "tags/{name}/", "devices")
def tagged_nodes(call: Call, name: str) -> list[Json]:
    tag = call.region.tags.called(name)
    wanted = {"machines": 0, "devices": 1}.get(call.op or "")
    return [n.json() for n in call.region.nodes.values() if tag in n.tags and wanted in (None, n.node_type)]
