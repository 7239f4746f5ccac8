"""Makes Octavia's no-op drivers accept any certificate reference, and agree with the Neutron stub.

A reference to the sandbox's Barbican goes to Octavia's real certificate manager.
An id that the stub does not know is still accepted: such a subnet counts as part of the stub's first network.
"""

import functools
import json
from pathlib import Path
from typing import Any

import sqlalchemy
from octavia.certificates.generator.local import LocalCertGenerator
from octavia.certificates.manager.noop import NoopCertManager
from octavia.common import utils
from octavia.common.tls_utils import cert_parser
from octavia.compute.drivers.noop_driver import driver as compute
from octavia.network import data_models
from octavia.network.drivers.noop_driver import driver as network
from octavia.tests.common import sample_certs

from sandbox.openstack.neutron import NETWORK_ID
from sandbox.openstack.project import ApiError, send

VIP_OWNER = "Octavia"


class StubNetwork(network.NoopManager):  # type: ignore[misc]
    url: str

    def _ask(self, method: str, path: str, body: Any = None) -> Any:
        """The object in Neutron's reply; None if there is none."""
        try:
            reply = send(method, f"{self.url}/v2.0/{path}", body, token="octavia")
        except ApiError as error:
            if error.status != 404:
                raise
            return None
        return next(iter(json.loads(reply.body or "{}").values()), None)

    def get_network(self, network_id: str) -> Any:
        if found := self._ask("GET", f"networks/{network_id}"):
            return data_models.Network(id=network_id, subnets=found["subnets"], port_security_enabled=True)
        return super().get_network(network_id)

    def get_subnet(self, subnet_id: str) -> Any:
        if found := self._ask("GET", f"subnets/{subnet_id}"):
            return data_models.Subnet(
                **{key: found[key] for key in ("id", "network_id", "cidr", "ip_version")}
            )
        return data_models.Subnet(id=subnet_id, network_id=NETWORK_ID, cidr="198.51.100.0/24", ip_version=4)

    def get_port(self, port_id: str) -> Any:
        if found := self._ask("GET", f"ports/{port_id}"):
            fixed_ips = [data_models.FixedIP(**ip) for ip in found["fixed_ips"]]
            return data_models.Port(id=port_id, network_id=found["network_id"], fixed_ips=fixed_ips)
        return super().get_port(port_id)

    def plug_fixed_ip(self, port_id: str, subnet_id: str, ip_address: str | None = None) -> Any:
        return data_models.Port(id=port_id, network_id=self.get_subnet(subnet_id).network_id)

    def unplug_fixed_ip(self, port_id: str, subnet_id: str) -> Any:
        return self.plug_fixed_ip(port_id, subnet_id)

    def allocate_vip(self, loadbalancer: Any) -> Any:
        """Create the VIP's port in Neutron, unless it has one, and take the addresses from it."""
        vip, additional = super().allocate_vip(loadbalancer)
        if loadbalancer.vip.port_id:
            return vip, additional
        fixed_ips = [
            {"subnet_id": wanted.subnet_id, "ip_address": wanted.ip_address}
            for wanted in (loadbalancer.vip, *loadbalancer.additional_vips)
        ]
        port = {"id": vip.port_id, "name": f"octavia-lb-{loadbalancer.id}", "network_id": vip.network_id}
        port |= {"device_id": f"lb-{loadbalancer.id}", "device_owner": VIP_OWNER, "fixed_ips": fixed_ips}
        if made := self._ask("POST", "ports", {"port": {**port, "project_id": loadbalancer.project_id}}):
            for each, ip in zip((vip, *additional), made["fixed_ips"], strict=True):
                each.ip_address = ip["ip_address"]
        return vip, additional

    def deallocate_vip(self, vip: Any) -> None:
        port = self._ask("GET", f"ports/{vip.port_id}")
        if port and port["device_owner"] == VIP_OWNER:
            self._ask("DELETE", f"ports/{vip.port_id}")


def install(folder: Path, neutron: str, barbican: str) -> None:
    _install_network(folder, neutron)
    _install_certificates()
    for name in ("get_cert", "get_secret", "set_acls", "unset_acls"):
        setattr(NoopCertManager, name, _real_for(barbican, name))


def _real_for(barbican: str, name: str) -> Any:
    made_up = getattr(NoopCertManager, name)

    def method(self: Any, context: Any, ref: str, **options: Any) -> Any:
        if not str(ref).startswith(f"{barbican}/"):
            return made_up(self, context, ref, **options)
        return getattr(_barbican_manager(), name)(context, ref, **options)

    return method


@functools.cache
def _barbican_manager() -> Any:
    from octavia.certificates.manager.barbican import BarbicanCertManager

    return BarbicanCertManager()


def _install_certificates() -> None:
    # The no-op manager's secret is not PEM, which rules out client authentication and a pool's CA.
    # Whoever reads this one finds in it what they expect: a CA, or its revocation list.
    secret = b"\n".join([sample_certs.X509_CA_CERT, sample_certs.X509_CA_CRL])
    NoopCertManager.get_secret = lambda *_: secret
    # RSA is slow, and no amphora is there to use these keys.
    one_pair = functools.cache(functools.partial(LocalCertGenerator.generate_cert_key_pair, "amphora"))
    LocalCertGenerator.generate_cert_key_pair = lambda _self, cn, validity: one_pair(validity)
    cert_parser._read_private_key = functools.cache(cert_parser._read_private_key)


def _install_network(folder: Path, neutron: str) -> None:
    def create_engine(_shared_file: str, **options: Any) -> Any:
        engine = sqlalchemy.create_engine(f"sqlite:///{folder}/drivers.db", **options)
        sqlalchemy.event.listen(engine, "connect", lambda db, _: db.execute("PRAGMA synchronous=OFF"))
        return engine

    network.create_engine = compute.create_engine = create_engine
    StubNetwork.url = neutron
    # Octavia builds a driver, and so a database engine, for each task of each job.
    network.NoopManager = functools.cache(StubNetwork)
    compute.NoopManager = functools.cache(compute.NoopManager)
    utils.get_network_driver = functools.cache(utils.get_network_driver)
