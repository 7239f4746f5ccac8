"""Released functions return the keys that they did, and what was stored then is still understood."""

import hashlib
import time

import pytest
import yaml
from salt.cache import Cache
from salt.config import minion_config

from sandbox import tap
from sandbox.process import ROOT
from sandbox.server import Reply
from tests.released import snapshot

POOL = {
    "cluster_networks": {"apps": {"cidr": "10.30.0.0/24"}},
    "address_pool": {"apps": {"pool": {"db": "10.30.0.20"}}},
}


def check(salt, module, settings):
    """The exported pillar applies and then plans clean, and each call's result has its shape."""
    key = snapshot.PILLAR_KEYS[module]
    salt.config, salt.pillar = {key: settings}, snapshot.data(f"exports/{key}.yaml") | POOL
    result = None
    for line in snapshot.calls(key):
        command, shape = line.split(" -> ")
        result = snapshot.run(salt, command, result)
        assert snapshot.lacking(result, yaml.safe_load(shape)) == [], command
        if isinstance(result, dict):
            assert not result.get("errors"), command
        if command == f"{module}.apply":
            plan = salt.call(f"{module}.plan")
            assert (plan["errors"], plan["changes"], plan["drift"]) == ([], [], [])


def test_maas(salt, make_maas, simulated_clock, monkeypatch):
    monkeypatch.chdir(ROOT)  # one call uploads a file
    check(salt, "maasng", make_maas(clock=simulated_clock).settings)


def test_octavia(salt, project):
    check(salt, "octavia", project.settings)


@pytest.mark.parametrize(("module", "more"), [("wafv2", {}), ("waf_classic", {"regional": True})])
def test_waf(salt, strict_aws, simulated_clock, one_session, module, more):
    check(salt, module, strict_aws.settings | more)


def test_a_member_drained_by_the_release_gets_its_weight_back(salt, project):
    member = {"name": "a", "address": "10.30.0.31", "protocol_port": 80}
    member |= {"weight": 0, "tags": ["blue", "salt-drained:5"]}
    pool = {"name": "web", "protocol": "HTTP", "lb_algorithm": "ROUND_ROBIN", "members": [member]}
    balancer = {"name": "site", "vip_subnet_id": "11111111-1111-4111-8111-111111111111", "pools": [pool]}
    made = project.post("loadbalancers", {"loadbalancer": balancer})
    project.settle(made["id"])
    salt.config = {"octavia": project.settings}
    assert salt.call("octavia.restore_member", "a", "web", steady=0, timeout=60)["errors"] == []
    (held,) = project.get(f"pools/{made['pools'][0]['id']}/members")
    assert (held["weight"], held["tags"]) == (5, ["blue"])


def test_the_ext_pillar_serves_the_releases_cache_in_an_outage(minion, maas):
    options = {"reserve": False, "on_error": "stale", "timeout": 5, "cache_ttl": 0, "max_stale": 3600}
    minion.configure(lab=maas.settings, ext_pillar=[{"maas_address_pool": options | {"profile": "lab"}}])
    minion.set_pillar(POOL | {"address_pool": {"apps": {"pool": {"db": "auto", "node1": "auto"}}}})
    server = hashlib.sha256(repr((maas.url, maas.token)).encode()).hexdigest()[:32]
    cache = Cache(minion_config(str(minion.config_file)))
    for key, value in snapshot.data("ext_pillar_cache.yaml").items():
        cache.store(f"maas_address_pool/{server}", key, {"at": time.time() - 60, "value": value})
    maas.tap.inject(tap.answer(Reply(500, b"down")), times=float("inf"))
    served = minion.call("config.get", "maas_addresses")
    assert served.data == {"apps": {"db": "10.30.0.20", "node1": "10.30.0.11"}}, served
