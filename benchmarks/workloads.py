"""Each workload is a pillar of some size, and a fresh server that is ready for it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sandbox import aws, openstack
from sandbox.maas import Maas
from sandbox.tap import Tap

Obj = dict[str, Any]
Served = tuple[Tap, Obj]  # and the settings


@dataclass
class Workload:
    size: int  # the usual one
    unit: str
    sls: str
    pillar: Callable[[int], Obj]
    server: Callable[[Path, int], AbstractContextManager[Served]]

    @property
    def key(self) -> str:
        return self.sls.partition(".")[0]


def maas_server(status: str | None = None, **durations: float) -> Any:
    """With `status`, it has the workload's machines."""

    @contextmanager
    def start(folder: Path, size: int) -> Iterator[Served]:
        maas = Maas(durations=durations)
        maas.post("subnets/", cidr="10.200.0.0/16")
        for n in range(size if status else 0):
            maas.seed_machine(f"m{n}", status or "", subnet="10.200.0.0/16")
        with Tap() as tap:
            yield tap, {"url": f"{tap.front(maas)}/MAAS", "token": maas.token}

    return start


@contextmanager
def octavia_server(folder: Path, size: int) -> Iterator[Served]:
    with openstack.cloud(folder / "openstack") as cloud:
        cloud.delay_jobs(1)
        yield cloud.tap, cloud.new_project().settings


@contextmanager
def moto_server(folder: Path, size: int) -> Iterator[Served]:
    with aws.moto(folder / "moto") as url, Tap() as tap:
        aws.client(url).list_ip_sets(Scope="REGIONAL")  # moto loads a service at its first request
        yield tap, {"region": "us-east-1", "endpoint_url": tap.front(url)}


@contextmanager
def classic_server(folder: Path, size: int) -> Iterator[Served]:
    with Tap() as tap:
        yield tap, {"region": "us-east-1", "endpoint_url": tap.front(aws.Simulator())}


def networks(size: int) -> Obj:
    fabrics: Obj = {
        f"f{f}": {"vlans": {100 + n: {} for n in range(f * 5, f * 5 + 5)}} for f in range(size // 5)
    }
    subnets = {
        f"s{n}": {
            "cidr": f"10.100.{n}.0/24",
            "fabric": f"f{n // 5}",
            "vlan": 100 + n,
            "ipranges": {"r": {"type": "reserved", "start": f"10.100.{n}.200", "end": f"10.100.{n}.250"}},
        }
        for n in range(size)
    }
    return {"maas": {"region": {"fabrics": fabrics, "subnets": subnets}}}


def machines(entry: Obj) -> Callable[[int], Obj]:
    return lambda size: {"maas": {"region": {"machines": {f"m{n}": entry for n in range(size)}}}}


def address_pool(size: int) -> Obj:
    return {
        "cluster_networks": {"apps": {"cidr": "10.200.0.0/16"}},
        "address_pool": {"apps": {"pool": {f"host{n}": "auto" for n in range(size)}}},
    }


def trees(size: int) -> Obj:
    pool: Obj = {
        "protocol": "HTTP",
        "lb_algorithm": "ROUND_ROBIN",
        "members": {f"m{n}": {"address": f"10.0.9.{n + 1}", "protocol_port": 80} for n in range(20)},
    }
    monitor = {"type": "HTTP", "delay": 5, "timeout": 3, "max_retries": 3}
    balancers = {
        f"lb{n}": {
            "vip_subnet_id": openstack.SUBNET_ID,
            "listeners": {f"http{n}": {"protocol": "HTTP", "protocol_port": 80, "default_pool": f"app{n}"}},
            "pools": {f"app{n}": pool | {"healthmonitor": monitor | {"name": f"check{n}"}}},
        }
        for n in range(size)
    }
    return {"octavia": {"loadbalancers": balancers}}


def firewall(sets: int, addresses: int, acls: int, rules: int) -> Obj:
    def rule(n: int) -> Obj:
        statement: Obj = {"ip_set_reference_statement": {"name": f"set{n % sets}"}}
        if n >= 10:  # AWS limits an ACL's references
            statement = {"GeoMatchStatement": {"CountryCodes": ["AQ"]}}
        return {"priority": n, "action": "block", "statement": statement}

    cidrs = [f"10.{n >> 8}.{n & 255}.0/24" for n in range(addresses)]
    acl = {"default_action": "allow", "rules": {f"rule{n}": rule(n) for n in range(rules)}}
    ip_sets = {f"set{n}": {"addresses": cidrs} for n in range(sets)}
    return {"wafv2": {"ip_sets": ip_sets, "web_acls": {f"acl{n}": acl for n in range(acls)}}}


def classic(size: int) -> Obj:
    filters = [{"ip_address": f"10.0.{n}.0/24"} for n in range(100)]
    return {
        "waf_classic": {"conditions": {f"set{n}": {"type": "ip", "filters": filters} for n in range(size)}}
    }


PARTITIONS = {
    "part1": {"size": "100G", "type": "ext4", "mount": "/srv/a"},
    "part2": {"size": "200G", "type": "ext4", "mount": "/srv/b"},
}
LAYOUT = {"disk_layout": {"disk": {"sdc": {"type": "physical", "partition_schema": PARTITIONS}}}}
DEPLOYED = machines({"status": "deployed"})

WORKLOADS = {
    "networks": Workload(10, "subnets", "maas", networks, maas_server()),
    "storage": Workload(10, "machines", "maas", machines(LAYOUT), maas_server("Ready")),
    "deploy": Workload(5, "machines", "maas", DEPLOYED, maas_server("Ready", deploy=10)),
    "fleet": Workload(500, "machines", "maas", DEPLOYED, maas_server("Deployed")),
    "address_pool": Workload(50, "hosts", "maas.address_pool", address_pool, maas_server()),
    "octavia": Workload(5, "trees", "octavia", trees, octavia_server),
    "wafv2": Workload(10, "sets", "wafv2", lambda n: firewall(n, 100, n // 5, 10), moto_server),
    "large_set": Workload(1000, "networks", "wafv2", lambda n: firewall(1, n, 0, 0), moto_server),
    "large_acl": Workload(50, "rules", "wafv2", lambda n: firewall(1, 1, 1, n), moto_server),
    "waf_classic": Workload(10, "sets", "waf_classic", classic, classic_server),
}
