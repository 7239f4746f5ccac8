"""A stand-in for the provider `ovn`: the amphora driver, behind the refusals of ovn-octavia-provider 11."""

import ipaddress
from typing import Any

from octavia.api.drivers import driver_factory
from octavia.api.drivers.amphora_driver.v2.driver import AmphoraProviderDriver
from octavia.common import utils
from octavia.db import api
from octavia_lib.api.drivers.exceptions import UnsupportedOptionError

PROTOCOLS = ("TCP", "UDP", "SCTP")


def _require(is_supported: object, what: str) -> None:
    if not is_supported:
        raise UnsupportedOptionError(user_fault_string=f"OVN provider does not support {what}")


class Ovn(AmphoraProviderDriver):  # type: ignore[misc]
    name = "ovn"

    def loadbalancer_create(self, loadbalancer: Any) -> None:
        for listener in loadbalancer.listeners or ():
            self._validate_listener_protocol(listener)
        for pool in loadbalancer.pools or ():
            self._validate_pool_algorithm(pool)
        super().loadbalancer_create(loadbalancer)

    def _validate_listener_protocol(self, listener: Any) -> None:
        _require(listener.protocol in PROTOCOLS, f"{listener.protocol} protocol")
        _require(not listener.allowed_cidrs, "allowed_cidrs option")

    def _validate_pool_algorithm(self, pool: Any) -> None:
        _require(not pool.protocol or pool.protocol in PROTOCOLS, f"{pool.protocol} protocol")
        _require(pool.lb_algorithm in ("SOURCE_IP_PORT", "SOURCE_IP"), f"{pool.lb_algorithm} algorithm")

    def _validate_members(self, db_pool: Any, members: list[Any]) -> None:
        """It sees only the request, not the subnet that Octavia holds for a member."""
        with api.session().begin() as session:
            vip = self.repositories.vip.get(session, load_balancer_id=db_pool.load_balancer_id)
        near = ipaddress.ip_network(utils.get_network_driver().get_subnet(vip.subnet_id).cidr)
        for member in members:
            _require(not (member.monitor_address or member.monitor_port), "monitor options")
            is_placed = member.subnet_id or ipaddress.ip_address(member.address) in near
            _require(is_placed, "a member without a subnet outside the VIP's")


def install() -> None:
    installed = driver_factory.get_driver
    driver_factory.get_driver = lambda provider: Ovn() if provider == Ovn.name else installed(provider)
