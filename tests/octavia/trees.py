"""Small pillar trees, and what the server holds for them."""

import yaml

from sandbox.openstack import SUBNET_ID
from sandbox.process import ROOT
from sandbox.server import Reply

HTTP = {"protocol": "HTTP", "protocol_port": 80}
POOL = {"protocol": "HTTP", "lb_algorithm": "ROUND_ROBIN"}
MONITOR = {"type": "HTTP", "delay": 5, "timeout": 3, "max_retries": 3}
QUOTA = Reply.of_json(403, {"faultcode": "Client", "faultstring": "Quota has been met", "debuginfo": None})


def example():
    return yaml.safe_load((ROOT / "examples" / "octavia.yaml").read_text())["octavia"]


def site(**keys):
    return {"loadbalancers": {"site": {"vip_subnet_id": SUBNET_ID, **keys}}}


def member(number, **keys):
    return {"address": f"10.30.{number // 250}.{number % 250}", "protocol_port": 80, **keys}


def members(*numbers):
    return {f"m{number}": member(number) for number in numbers}


def web(members, **keys):
    return site(pools={"web": POOL | {"members": members} | keys})


def path(value):
    return {"type": "PATH", "compare_type": "STARTS_WITH", "value": value}


def named(project, collection):
    objects = project.get(collection)
    by_name = {obj["name"]: obj for obj in objects}
    assert len(by_name) == len(objects), "twins"
    return by_name


def only(project, collection):
    (obj,) = project.get(collection)
    return obj


def members_url(project, pool="web"):
    return f"pools/{named(project, 'pools')[pool]['id']}/members"


def held_members(project, pool="web"):
    return named(project, members_url(project, pool))


def settle(project):
    return project.settle(named(project, "loadbalancers")["site"]["id"])


def writes(project):
    """The method and collection of each write, such as `PUT members`."""
    return [
        f"{request.method} {[part for part in request.path.split('/') if '-' not in part][-1]}"
        for request in project.tap.writes
    ]


def is_write(request):
    return request.is_write


def actions(report):
    return [(change["action"], change["path"].split(":", 3)[-1]) for change in report["changes"]]
