"""A fresh server for each trial, and a look at what it holds that does not go through the suite."""

import json
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from sandbox import aws
from sandbox.maas import Maas
from sandbox.server import Reply, Server
from sandbox.tap import Tap

SCENARIOS = yaml.safe_load((Path(__file__).parent / "scenarios.yaml").read_text())
V2_LISTS = ["ip_sets", "rule_groups", "web_acls"]
CLASSIC_LISTS = ["ip_sets", "regex_match_sets", "regex_pattern_sets", "rules", "web_acls"]


def http_error(status):
    return Reply(status, b"<html><title>Not now</title></html>", {"Content-Type": "text/html"})


def aws_error(status):
    code = {500: "WAFInternalErrorException", 503: "ThrottlingException"}[status]
    return Reply(500 if status == 500 else 400, json.dumps({"__type": code, "message": "Not now"}).encode())


@contextmanager
def fresh_maas(request):
    maas = Maas()

    def inventory():
        paths = ("zones", "tags", "domains", "dnsresources", "dnsresourcerecords", "fabrics", "subnets")
        counts = {path: len(maas.get(f"{path}/")) for path in (*paths, "ipranges", "ipaddresses")}
        return counts | {
            machine["hostname"]: (
                machine["status_name"],
                sorted((nic["name"], len(nic["links"])) for nic in machine["interface_set"]),
                sorted((disk["name"], len(disk["partitions"])) for disk in machine["blockdevice_set"]),
            )
            for machine in maas.get("machines/")
        }

    with Tap() as tap:
        settings = {"url": tap.front(maas), "token": maas.token}
        yield SimpleNamespace(tap=tap, settings=settings, inventory=inventory, error=http_error)


@contextmanager
def fresh_octavia(request):
    cloud = request.getfixturevalue("cloud")
    cloud.reset()
    project = cloud.new_project()

    def inventory():
        paths = ["loadbalancers", "listeners", "pools", "l7policies"]
        paths += [f"pools/{pool['id']}/members" for pool in project.get("pools")]
        paths += [f"l7policies/{policy['id']}/rules" for policy in project.get("l7policies")]
        return sorted(
            (path.rpartition("/")[2], obj.get("name", ""), obj["provisioning_status"])
            for path in paths
            for obj in project.get(path)
        )

    yield SimpleNamespace(tap=cloud.tap, settings=project.settings, inventory=inventory, error=http_error)


@contextmanager
def fresh_aws(service, lists, **scope):
    simulator = aws.Simulator()

    def inventory():
        replies = {name: getattr(client, f"list_{name}")(Limit=100, **scope) for name in lists}
        return {
            name: sorted(obj["Name"] for value in reply.values() if isinstance(value, list) for obj in value)
            for name, reply in replies.items()
        }

    with Tap() as tap:
        client = aws.client(tap.enter_context(Server(simulator)).url, service)
        settings = {"region": "us-east-1", "endpoint_url": tap.front(simulator)}
        yield SimpleNamespace(tap=tap, settings=settings, inventory=inventory, error=aws_error)


SERVERS = {
    "maas": fresh_maas,
    "octavia": fresh_octavia,
    "wafv2": lambda request: fresh_aws("wafv2", V2_LISTS, Scope="REGIONAL"),
    "waf_classic": lambda request: fresh_aws("waf", CLASSIC_LISTS),
}


@pytest.fixture(params=SCENARIOS)
def scenario(request, runs):
    """`with scenario.started() as (server, runs)`: the server holds `before`, and `after` is to come."""
    key = request.param
    module = "maasng" if key == "maas" else key

    @contextmanager
    def started():
        with SERVERS[key](request) as server:
            service = runs(module, key, server)
            assert service.apply(SCENARIOS[key]["before"])["errors"] == []
            server.tap.clear()
            yield server, service

    return SimpleNamespace(key=key, module=module, after=SCENARIOS[key]["after"], started=started)
