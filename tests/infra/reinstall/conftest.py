"""A group `web` that is deployed at revision 1, with or without a pool in front of it."""

import copy
from collections import Counter

import pytest

from saltinfra.core import clock
from sandbox.openstack import SUBNET_ID
from sandbox.openstack.project import control
from tests.fixtures.machines import Yard
from tests.sweep.faults import FORKING

SECONDS = {"release": 4, "deploy": 10, "erase": 6}
PATIENT = {"wait_timeout": 10**7}  # simulated time runs on while Octavia's worker is busy
POOL = {"protocol": "HTTP", "lb_algorithm": "ROUND_ROBIN", "prune": True}
FROM_GROUP = {"maas": {"group": "web"}, "protocol_port": 80}


class Farm:
    def __init__(self, salt, maas, project=None):
        self.salt, self.maas, self.project, self.yard = salt, maas, project, Yard(maas)
        self.taps = [maas.tap, *([project.tap] if project else [])]
        salt.config = {"maas": dict(maas.settings)}
        if project:
            salt.config["octavia"] = project.settings | PATIENT

    def build(self, count=3, network="10.30.0", pools=None, **template):
        """One address below theirs is left free, so each machine gets another when it is deployed again."""
        subnet = self.maas.post(
            "subnets/", cidr=f"{network}.0/24", vlan=self.maas.get("subnets/1/")["vlan"]["id"]
        )
        self.maas.post("ipaddresses/", op="reserve", ip=f"{network}.1")
        self.forget()
        self.names = [f"web{number}" for number in range(1, count + 1)]
        self.template = {"status": "deployed", "revision": "1", **template}
        self.group = {"count": 0, "template": "web"}
        self.region = {"machine_templates": {"web": self.template}, "machine_groups": {"web": self.group}}
        self.pillar = {"maas": {"region": self.region, "concurrency": 1}}
        for name in self.names:
            self.maas.seed_machine(name, subnet=str(subnet["id"]))
        self.group["count"] = count
        self.converge()
        self.maas.post("ipaddresses/", op="release", ip=f"{network}.1")
        if self.project:
            self.pools = pools or {"web": POOL | {"members_from": FROM_GROUP}}
            listeners = {
                name: {"protocol": "HTTP", "protocol_port": 80 + number, "default_pool": name}
                for number, name in enumerate(self.pools)
            }
            balancer = {"vip_subnet_id": SUBNET_ID, "listeners": listeners, "pools": self.pools}
            self.pillar["octavia"] = {"loadbalancers": {"shop": balancer}}
            self.converge()
        self.template["revision"] = "2"
        self.forget()
        return self

    def call(self, function, /, *args, **kwargs):
        self.salt.pillar = copy.deepcopy(self.pillar)
        return self.salt.call(function, *args, **kwargs)

    def converge(self):
        report = self.call("infra.apply")
        assert report["errors"] == []
        return report

    def reinstall(self, **kwargs):
        which = {} if kwargs.keys() & {"machines", "plan"} else {"group": "web"}
        return self.call("infra.reinstall", **(which | kwargs))

    def finish(self, **kwargs):
        report = self.reinstall(**kwargs)
        assert report["errors"] == []
        return report

    def without_writes(self, **kwargs):
        before = self.writes
        report = self.reinstall(**kwargs)
        assert self.writes == before
        return report

    def forget(self):
        for tap in self.taps:
            tap.clear()
        self.spare_polls()

    def spare_polls(self):
        """Octavia answers a write once its worker has finished, so it is not polled in simulated time."""

        def settled(forward):
            reply = forward()
            control(self.project.direct.octavia, "await_jobs", seconds=120)
            return reply

        if self.project:
            self.project.tap.inject(settled, when=lambda request: request.is_write, times=float("inf"))

    @property
    def writes(self):
        return [request for tap in self.taps for request in tap.writes]

    def hostname_in(self, request):
        return self.maas.machine(request.path.split("/")[-2]).hostname

    @property
    def releases(self):
        return Counter(self.hostname_in(it) for it in self.maas.tap.writes if it.action == "release")

    def on(self, action, fault, **options):
        self.maas.tap.inject(fault, when=lambda request: request.action == action, **options)

    def revisions(self):
        return [self.yard[name]["workload_annotations"].get("salt-revision") for name in self.names]

    def tagged(self):
        return [name for name in self.names if "salt-reinstalling" in self.yard[name]["tag_names"]]

    def hold(self, name):
        self.maas.post("tags/", name="salt-hold")
        self.maas.post("tags/salt-hold/", op="update_nodes", add=self.yard[name]["system_id"])

    def members(self, pool="web"):
        (found,) = self.project.get("pools", name=pool)
        return self.project.get(f"pools/{found['id']}/members")

    def serving(self, pool="web"):
        return {
            it["name"]: it["address"] for it in self.members(pool) if it["weight"] and it["admin_state_up"]
        }

    def assert_whole(self, revision="2"):
        """Every machine is back, with one member in service at its present address, and no mark is left."""
        assert (self.revisions(), self.tagged()) == ([revision] * len(self.names), [])
        assert {self.yard[name]["status_name"] for name in self.names} == {"Deployed"}
        for pool in self.pools if self.project else ():
            assert self.serving(pool) == {name: self.yard[name]["ip_addresses"][0] for name in self.names}
            assert [it["tags"] for it in self.members(pool)] == [[]] * len(self.names)


@pytest.fixture
def shared_clock(monkeypatch):
    """Simulated time that a forked run moves on for the simulator too."""
    seconds = FORKING.RawValue("d")

    def sleep(more):
        seconds.value += more + 1e-6

    monkeypatch.setattr(clock, "now", lambda: seconds.value)
    monkeypatch.setattr(clock, "sleep", sleep)
    return clock.now


@pytest.fixture
def make_farm(salt, make_maas, shared_clock):
    return lambda project=None: Farm(salt, make_maas(clock=shared_clock, durations=SECONDS), project)


@pytest.fixture
def farm(make_farm):
    return make_farm()


@pytest.fixture
def balanced(make_farm, project):
    return make_farm(project)
