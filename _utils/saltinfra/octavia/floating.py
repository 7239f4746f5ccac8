"""The floating IP of a load balancer's VIP. It must exist already, and is never released."""

from typing import Any

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.http import segment
from saltinfra.core.kind import Item
from saltinfra.core.plan import Change, Events, Note, Obj, Step, in_order
from saltinfra.octavia.client import OctaviaClient

FLOATING_IPS = "/floatingips"


def attached(client: OctaviaClient, balancer: Obj) -> list[Obj]:
    """Those of its additional VIPs do not count."""
    on_port = (
        client.listing(FLOATING_IPS, port_id=balancer["vip_port_id"]) if balancer.get("vip_port_id") else []
    )
    return [floating for floating in on_port if floating["fixed_ip_address"] == balancer["vip_address"]]


def plan_floating_ip(client: OctaviaClient, item: Item[Any]) -> Events:
    wanted = item.spec.floating_ip
    held = attached(client, item.live) if item.live else []
    steps = [_step(client, item, old, "detach") for old in held if old["floating_ip_address"] != wanted]
    if wanted and len(steps) == len(held):
        found = client.listing(FLOATING_IPS, floating_ip_address=wanted)
        if len(found) != 1:
            how_many = "are several floating IPs" if found else "is no floating IP"
            raise InfraError(f"there {how_many} {wanted}", Failure.REFUSED if found else Failure.MISSING)
        if found[0]["port_id"] and not item.spec.replace:
            raise InfraError(
                f"the floating IP {wanted} is attached to the port {found[0]['port_id']};"
                " `replace: true` takes it from there"
            )
        if found[0]["port_id"]:
            yield Note(
                "warnings", item.path, f"the port {found[0]['port_id']} loses the floating IP {wanted}"
            )
        steps.append(_step(client, item, found[0], "attach"))
    yield from in_order(steps)


def _step(client: OctaviaClient, item: Item[Any], floating: Obj, action: str) -> Step:
    url, ip = f"{FLOATING_IPS}/{segment(floating['id'])}", floating["floating_ip_address"]
    old, new = (None, ip) if action == "attach" else (ip, None)

    def target() -> Obj:
        vip = {"port_id": item.obj["vip_port_id"], "fixed_ip_address": item.obj["vip_address"]}
        return vip if action == "attach" else {"port_id": None}

    def again() -> Events:
        if client.get(url)["port_id"] != target()["port_id"]:
            yield _step(client, item, floating, action)

    change = Change(item.path, "floating_ip", action, {"floating_ip": old}, {"floating_ip": new})
    return Step(
        item.path, [change], lambda: client.put(url, {"floatingip": target()}), again=again, needs=[item.path]
    )
