"""Bcaches and their cache sets."""

from sandbox.maas.errors import Refusal, invalid
from sandbox.maas.forms import Errors, not_a_choice
from sandbox.maas.nodes.api.blockdevices import restructuring
from sandbox.maas.nodes.api.groups import chosen_holders, find_group, free_holders, partitioned
from sandbox.maas.nodes.fields import BLANK
from sandbox.maas.nodes.fleet import to_read
from sandbox.maas.nodes.machine import Machine
from sandbox.maas.nodes.storage import BCACHE, CACHE_MODES, CACHE_SET, Group, Holder, Storage
from sandbox.maas.routing import Call, route
from sandbox.maas.store import Json

SETS = "nodes/{system_id}/bcache-cache-sets/"
SET = "nodes/{system_id}/bcache-cache-set/{key}/"
BCACHES = "nodes/{system_id}/bcaches/"
ONE_BCACHE = "nodes/{system_id}/bcache/{key}/"
NEW_BCACHE_FIELDS = ("id", "uuid", "name", "cache_mode", "cache_set", "virtual_device")


@route("GET", SETS)
def list_cache_sets(call: Call, system_id: str) -> list[Json]:
    view = to_read(call, system_id, Machine).storage_view
    return [view.cache_set(cache) for cache in view.storage.groups_of(CACHE_SET)]


@route("POST", SETS)
def create_cache_set(call: Call, system_id: str) -> Json:
    with restructuring(call, system_id, "create cache set", "node") as machine:
        errors = Errors(call.form)
        [member] = _member(errors, machine.storage, "cache")
        cache = machine.storage.add_cache_set(member)
    machine.log("Node", "AUDIT", "Created bcache cache set.", call.user.name)
    return machine.storage_view.cache_set(cache)


@route("DELETE", SET)
def delete_cache_set(call: Call, system_id: str, key: str) -> None:
    with restructuring(call, system_id, "delete cache set") as machine:
        cache = _cache_set(machine.storage, key)
        if not cache:
            raise Refusal(404)
        if any(bcache.cache_set is cache for bcache in machine.storage.groups):
            raise Refusal(400, "Cannot delete cache set; it's currently in use.")
        machine.storage.delete_group(cache)


@route("GET", BCACHES)
def list_bcaches(call: Call, system_id: str) -> list[Json]:
    view = to_read(call, system_id, Machine).storage_view
    return [view.bcache(bcache) for bcache in view.storage.groups_of(BCACHE)]


@route("POST", BCACHES)
def create_bcache(call: Call, system_id: str) -> Json:
    with restructuring(call, system_id, "create Bcache") as machine:
        storage, errors = machine.storage, Errors(call.form)
        errors.required("cache_set")
        errors.required("cache_mode")
        cache, mode = _caching(errors, storage)
        if not cache:
            errors.add("__all__", "Bcache requires a cache_set.")
        [backing] = _member(errors, storage, "backing")
        if not call.form.get("name"):
            raise invalid("name", BLANK)
        assert cache
        shown = machine.storage_view.bcache(storage.add_bcache(call.form.get("name"), backing, cache, mode))
    return {field: shown[field] for field in NEW_BCACHE_FIELDS}


@route("GET", ONE_BCACHE)
def read_bcache(call: Call, system_id: str, key: str) -> Json:
    machine = to_read(call, system_id, Machine)
    return machine.storage_view.bcache(_bcache(machine, key))


@route("PUT", ONE_BCACHE)
def update_bcache(call: Call, system_id: str, key: str) -> Json:
    with restructuring(call, system_id, "update Bcache") as machine:
        storage, errors, bcache = machine.storage, Errors(call.form), _bcache(machine, key)
        cache, mode = _caching(errors, storage)
        if call.form.get("backing_device") or call.form.get("backing_partition"):
            storage.set_members(bcache, _member(errors, storage, "backing"), [])
        errors.check()
        bcache.cache_set, bcache.cache_mode = cache or bcache.cache_set, mode or bcache.cache_mode
        [device] = storage.made_from(bcache)
        bcache.name = device.own_name = call.form.get("name") or bcache.name
        storage.require_unused_name(bcache.name, device)
    return machine.storage_view.bcache(bcache)


@route("DELETE", ONE_BCACHE)
def delete_bcache(call: Call, system_id: str, key: str) -> None:
    with restructuring(call, system_id, "delete Bcache") as machine:
        machine.storage.delete_group(_bcache(machine, key))


def _bcache(machine: Machine, key: str) -> Group:
    return find_group(machine.storage.groups_of(BCACHE), key, "Bcache")


def _cache_set(storage: Storage, key: str) -> Group | None:
    return next((cache for cache in storage.groups_of(CACHE_SET) if str(cache.id) == key), None)


def _caching(errors: Errors, storage: Storage) -> tuple[Group | None, str]:
    """The cache set and the mode, as far as the form gives them."""
    key, mode = errors.form.get("cache_set"), errors.form.get("cache_mode")
    cache = _cache_set(storage, key)
    if key and not cache:
        errors.add("cache_set", not_a_choice(key))
    if mode and mode not in CACHE_MODES:
        errors.add("cache_mode", not_a_choice(mode))
    return cache, mode


def _member(errors: Errors, storage: Storage, role: str) -> list[Holder]:
    """The one device or partition that the form names. This also raises the errors found so far."""
    fields = (f"{role}_device", f"{role}_partition")
    chosen = chosen_holders(errors, storage, fields, free_holders(storage))
    if len(chosen) != 1:
        errors.add("__all__", f"Either {fields[0]} or {fields[1]} must be specified.")
    errors.check()
    return partitioned(storage, chosen, [storage.boot_disk])
