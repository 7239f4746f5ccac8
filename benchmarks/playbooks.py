"""The same workloads for Ansible's `openstack.cloud` and `community.aws`, one task for each object."""

from collections.abc import Iterator
from pathlib import Path

import yaml

from benchmarks.workloads import Obj
from sandbox.process import ROOT

BIN = ROOT / ".venv-ansible" / "bin"


def octavia(settings: Obj, tree: Obj) -> Iterator[tuple[str, Obj]]:
    for name, balancer in tree["loadbalancers"].items():
        ((listener, listening),) = balancer["listeners"].items()
        ((pool, pooled),) = balancer["pools"].items()
        port = {"protocol": listening["protocol"], "protocol_port": listening["protocol_port"]}
        monitor = dict(pooled["healthmonitor"])
        monitor["health_monitor_timeout"] = monitor.pop("timeout")
        tasks = [
            ("loadbalancer", {"name": name, "vip_subnet": balancer["vip_subnet_id"]}),
            ("lb_listener", {"name": listener, "load_balancer": name, **port}),
            ("lb_pool", {"name": pool, "listener": listener, "lb_algorithm": pooled["lb_algorithm"]}),
            ("lb_health_monitor", {"pool": pool, **monitor}),
            *(("lb_member", {"name": n, "pool": pool, **member}) for n, member in pooled["members"].items()),
        ]
        yield from ((f"openstack.cloud.{module}", arguments | settings) for module, arguments in tasks)


def wafv2(settings: Obj, tree: Obj) -> Iterator[tuple[str, Obj]]:
    shared = settings | {"scope": "REGIONAL"}
    for name, ip_set in tree["ip_sets"].items():
        entry = {"name": name, "state": "present", "ip_address_version": "IPV4", **ip_set}
        yield "community.aws.wafv2_ip_set", entry | shared
    for name in tree["web_acls"]:
        yield "community.aws.wafv2_web_acl_info", {"name": name, **shared}


PLAYS = {"octavia": octavia, "wafv2": wafv2}


def command(folder: Path, key: str, settings: Obj, pillar: Obj) -> list[str]:
    tasks = [{module: arguments} for module, arguments in PLAYS[key](settings, pillar[key])]
    options = {"ansible_python_interpreter": str(BIN / "python"), "ansible_pipelining": True}
    play = {"hosts": "localhost", "connection": "local", "gather_facts": False, "vars": options}
    playbook = folder / "playbook.yaml"
    playbook.write_text(yaml.safe_dump([play | {"tasks": tasks}]))
    return [str(BIN / "ansible-playbook"), str(playbook)]
