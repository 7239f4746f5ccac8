"""The old functions for fabrics, VLANs, subnets and IP ranges."""

import glob
from collections.abc import Callable
from typing import Any

from saltinfra.core.call import Call
from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Obj, dotted
from saltinfra.core.planning.item import Item
from saltinfra.core.reading import flag
from saltinfra.core.values import address
from saltinfra.maas.legacy.adapter import keyed, keys_of, or_error, outcome, refusal, region
from saltinfra.maas.network.fabrics import Fabrics
from saltinfra.maas.network.subnets import Subnets, as_cidr

EXISTS, DOES_NOT_EXIST = "update", "not_exist"


def list_fabrics(call: Call) -> Obj:
    return keyed(region(call).kind(Fabrics).collection.live, "name")


def list_vlans(call: Call, fabric: Any, sort_by: str) -> dict[Any, Obj]:
    return keyed(region(call).kind(Fabrics).find(fabric).obj["vlans"], sort_by)


def list_subnets(call: Call, sort_by: str) -> dict[Any, Obj]:
    """Subnets that share a name go by their CIDRs."""
    subnets = region(call).kind(Subnets)
    if sort_by == "name":
        return {subnets.name_of(subnet): subnet for subnet in subnets.collection.live}
    return keyed(subnets.collection.live, sort_by)


def list_ipranges(call: Call) -> Obj:
    return keyed(region(call).read("ipranges/"), "start_ip")


def get_fabric(call: Call, fabric: Any, field: str | None) -> Any:
    return _found(region(call).kind(Fabrics).find, fabric, field)


def get_subnet(call: Call, subnet: Any, field: str | None) -> Any:
    return _found(region(call).kind(Subnets).find, subnet, field)


def get_iprange(call: Call, start_ip: Any, field: str | None) -> Any:
    try:
        iprange = list_ipranges(call)[address(start_ip)]
    except (KeyError, ValueError):
        return {"error": f"there is no IP range that starts at {start_ip}"}
    return iprange[field] if field else iprange


def check_fabric(call: Call, name: Any) -> str:
    return EXISTS if str(name) in list_fabrics(call) else DOES_NOT_EXIST


def guess_fabric(call: Call, name: Any, cidrs: Any) -> Obj:
    """The fabric that holds one of the CIDRs, or else the one of that name."""
    maas = region(call)
    by_cidr = {subnet["cidr"]: subnet["vlan"]["fabric_id"] for subnet in maas.kind(Subnets).collection.live}
    typed = call.names("cidrs", cidrs or None) or ()
    ids = [by_cidr[cidr] for cidr in map(as_cidr, typed) if cidr in by_cidr]
    ids = ids or [
        fabric["id"] for fabric in maas.kind(Fabrics).collection.live if fabric["name"] == str(name)
    ]
    return {EXISTS: ids[0]} if ids else {DOES_NOT_EXIST: None}


def check_vlan(call: Call, fabric: Any, vid: Any) -> str:
    vids = [str(vlan["vid"]) for vlan in get_fabric(call, fabric, None).get("vlans", ())]
    return EXISTS if str(vid).strip() in vids else DOES_NOT_EXIST


def check_subnet(call: Call, cidr: Any) -> str:
    return EXISTS if as_cidr(cidr) in list_subnets(call, "cidr") else DOES_NOT_EXIST


def save_fabric(call: Call, name: Any, keys: Obj, update: Any) -> Obj:
    """The old function put the text of a creation under `changes`, and that of an update under `new`."""
    saved = _save(call, "fabric", name, keys, update, f"Fabric {name}")
    if "error" in saved:
        return saved
    return {"new" if flag("update", update) else "changes": saved.pop("new"), "result": True} | saved


def save_vlan(call: Call, vid: Any, keys: Obj, update: Any) -> Obj:
    return _save(call, "vlan", vid, keys, update, f"VLAN {vid}")


def save_subnet(call: Call, keys: Obj, update: Any) -> Obj:
    key = keys.get("cidr") or keys.get("name")
    if key is None:
        raise InfraError("give the subnet's `cidr`")
    return _save(call, "subnet", key, keys, update, f"Subnet {keys.get('name', key)}")


def save_iprange(call: Call, keys: Obj) -> Obj:
    """Safe to repeat. One that overlaps another is refused, where the state would resize that one."""
    start, subject = keys.get("start_ip", ""), f"IP range {keys.get('start_ip')} to {keys.get('end_ip')}"

    def converge(test: bool) -> Obj:
        return call.operations.converge_one("iprange", str(start), call.arguments | keys, test)

    report = converge(True)
    for change in report["changes"]:
        if change["action"] == "update" and change["old"].keys() & {"start", "end"}:
            message = "overlaps another range; `maasng.update_iprange` resizes that one"
            report["errors"].append({"path": change["path"], "comment": message})
    return _answer(report if call.test or report["errors"] else converge(False), subject, "saved")


def apply_fabric(call: Call, name: Any) -> Obj:
    """Applies one fabric. The pillar's subnets are passed along, to tell which discovered fabric it is."""
    name, declared = call.name(name), keys_of(keys_of(call.tree).get("region"))
    names = {str(key): str(entry.get("name") or key) for key, entry in _entries(declared.get("fabrics"))}
    subnets = {
        key: {"cidr": entry.get("cidr"), "fabric": names.get(str(entry["fabric"]), entry["fabric"])}
        for key, entry in _entries(declared.get("subnets"))
        if entry.get("fabric") and not entry.get("absent")
    }
    fabrics: Obj = {other: {} for other in names.values()} | {name: call.arguments}
    path = dotted((*call.operations.root, "region", "fabrics", name))
    tree = {"region": {"fabrics": fabrics, "subnets": subnets}}
    return call.operations.converge(tree, call.test, [glob.escape(path)]) | {"path": path}


def _save(call: Call, noun: str, key: Any, keys: Obj, update: Any, subject: str) -> Obj:
    is_update = flag("update", update)
    entry = call.arguments | keys | ({"existing": True} if is_update else {})
    report = call.operations.converge_one(noun, call.name(key), entry, call.test, is_new=not is_update)
    return _answer(report, subject, "updated" if is_update else "created")


def _answer(report: Obj, subject: str, done: str) -> Obj:
    if report["errors"]:
        return refusal(report, f"{subject} {'was only partly' if report['changes'] else 'was not'} {done}")
    warnings = [note["comment"] for note in report["warnings"]]
    return {"new": outcome(report, subject, done)} | ({"warnings": warnings} if warnings else {})


def _found(find: Callable[[object], Item[Any]], reference: Any, field: str | None) -> Any:
    return or_error(lambda: find(reference).obj[field] if field else find(reference).obj)


def _entries(raw: Any) -> list[tuple[Any, Obj]]:
    return [(key, keys_of(entry)) for key, entry in raw.items()] if isinstance(raw, dict) else []
