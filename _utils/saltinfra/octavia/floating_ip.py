"""The floating IP of a load balancer's VIP. It must exist already, and is never released."""

from collections.abc import Iterator
from typing import Any

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.plan import Note, Obj
from saltinfra.core.planning.item import Difference, Item
from saltinfra.core.planning.kind import Part
from saltinfra.octavia.session import OctaviaSession

FLOATING_IPS = "/floatingips"


class FloatingIp(Part[OctaviaSession]):
    """Compared as a list, since a port can have one on each external network."""

    noun = "floating_ip"

    def observe(self, obj: Obj) -> Obj:
        return {"floating_ip": list(attached(self.service, obj))}

    def desired(self, item: Item[Any]) -> Obj:
        wanted = [item.spec.floating_ip] if item.spec.floating_ip else []
        return {"floating_ip": wanted} if item.spec.has("floating_ip") else {}

    def check(self, item: Item[Any], change: Difference) -> None:
        for ip, floating in self.to_attach(change).items():
            if floating["port_id"] and not item.spec.replace:
                raise InfraError(
                    f"the floating IP {ip} is attached to the port {floating['port_id']};"
                    " `replace: true` takes it from there"
                )

    def notes(self, item: Item[Any], change: Difference) -> Iterator[Note]:
        for ip, floating in self.to_attach(change).items():
            if floating["port_id"]:
                yield item.warning(f"the port {floating['port_id']} loses the floating IP {ip}")

    def to_attach(self, change: Difference) -> dict[str, Obj]:
        wanted, held = change.values.get("floating_ip", ()), change.old.get("floating_ip", ())
        return {ip: self._find(ip) for ip in wanted if ip not in held}

    def _find(self, ip: str) -> Obj:
        client = self.service.client
        found = self.service.cached(ip, lambda: client.listing(FLOATING_IPS, floating_ip_address=ip))
        if len(found) != 1:
            how_many = "are several floating IPs" if found else "is no floating IP"
            raise InfraError(f"there {how_many} {ip}", Failure.REFUSED if found else Failure.MISSING)
        return found[0]


def attached(service: OctaviaSession, balancer: Obj) -> dict[str, Obj]:
    """The load balancer's floating IPs, by address. Those of its additional VIPs do not count."""
    if not (port := balancer.get("vip_port_id")):
        return {}
    on_port = service.cached((FLOATING_IPS, port), lambda: service.client.listing(FLOATING_IPS, port_id=port))
    return {
        floating["floating_ip_address"]: floating
        for floating in on_port
        if floating["fixed_ip_address"] == balancer["vip_address"]
    }
