"""A saved plan of all four services and the address pool, through real `salt-call` and a real master."""

import json
import signal
import subprocess
import threading

import pytest
import yaml

from sandbox.process import ROOT
from tests.infra.pillars import ip_set, subnet

KEYS = {"maas", "address_pool", "octavia", "wafv2", "waf_classic"}
APPS = "maas:region:subnets:apps"


def examples():
    """The example of each service, with the pool and the IP set that take their hosts from MAAS."""
    pillar = {}
    for name in KEYS:
        pillar |= yaml.safe_load((ROOT / "examples" / f"{name}.yaml").read_text())
    for key, collections in yaml.safe_load((ROOT / "examples/linked.yaml").read_text()).items():
        for collection, entries in collections.items():
            pillar[key][collection] = (
                pillar[key][collection] | entries if isinstance(entries, dict) else entries
            )
    return pillar


class Servers:
    def __init__(self, maas, project, aws):
        self.maas, self.project, self.aws = maas, project, aws
        self.settings = {
            "maas": maas.settings,
            "octavia": project.settings,
            "wafv2": aws.settings,
            "waf_classic": aws.settings,
        }

    @property
    def writes(self):
        return [write for server in (self.maas, self.project, self.aws) for write in server.tap.writes]

    def forget_requests(self):
        for server in self.maas, self.project, self.aws:
            server.tap.clear()

    def addresses(self, name):
        waf = self.aws.client()
        (found,) = (it for it in waf.list_ip_sets(Scope="REGIONAL")["IPSets"] if it["Name"] == name)
        return sorted(waf.get_ip_set(Name=name, Id=found["Id"], Scope="REGIONAL")["IPSet"]["Addresses"])

    def members(self, name):
        (pool,) = self.project.get("pools", name=name)
        return {it["name"]: it["address"] for it in self.project.get(f"pools/{pool['id']}/members")}

    def assert_hold_the_examples(self):
        names = {it["fqdn"].partition(".")[0]: it["ip_addresses"] for it in self.maas.get("dnsresources/")}
        reserved = sorted(f"{names[host][0]['ip']}/32" for host in ("db-vip", "cache01"))
        assert self.maas.machine("web01").status.label == "Deployed"
        assert self.addresses("internal") == reserved
        assert self.members("web")["web01"] == "10.30.0.11"
        assert [acl["Name"] for acl in self.aws.client("waf").list_web_acls()["WebACLs"]] == ["site"]


@pytest.fixture
def servers(maas, project, strict_aws):
    return Servers(maas, project, strict_aws)


def paths(report, topic="changes"):
    return [entry["path"] for entry in report[topic]]


def test_plan_save_refusal_apply_and_show(minion, servers):
    minion.configure(**servers.settings)
    pillar, spare = examples(), {"spare": {"address": "10.30.0.50", "protocol_port": 8080}}
    pillar["octavia"]["loadbalancers"]["fleet"]["pools"]["web"]["members"] = spare
    minion.set_pillar(pillar)
    detailed = ("--retcode-passthrough", "detailed_exitcode=True")
    assert minion.printed("infra.validate").stdout == "The pillar is valid\n"

    first = minion.printed("infra.plan", "save=site.plan", *detailed)
    assert (first.code, "\n+ machine web01" in first.stdout) == (2, True), first
    assert minion.printed("infra.show", "site.plan").stdout == first.stdout

    servers.maas.post("subnets/", name="apps", cidr="10.30.0.0/24", gateway_ip="10.30.0.99")
    refused = minion.call("infra.apply", *detailed, plan="site.plan")
    assert (refused.code, APPS in paths(refused.data, "differences"), servers.writes) == (1, True, [])

    plan = minion.call("infra.plan", save="site.plan")
    assert (plan.code, {path.partition(":")[0] for path in paths(plan.data)}) == (0, KEYS), plan.stdout
    assert [warning["new"] for warning in plan.data["warnings"]] == [{"members": spare}]
    applied = minion.call("infra.apply", plan="site.plan")
    assert (applied.code, applied.data["errors"], applied.stderr) == (0, [], "")
    servers.assert_hold_the_examples()

    servers.forget_requests()
    again = minion.call("infra.apply", *detailed, plan="site.plan")
    assert (again.code, again.data["done_already"], servers.writes) == (0, len(plan.data["changes"]), [])


def test_through_a_master_and_with_hosts_from_the_mine(salt_master, servers, tmp_path):
    """Each service plans in a thread of its own, and `mine.get` needs Salt's dunders there."""
    mine = {"mine": {"tgt": "*", "fun": "addresses", "subnet": "10.0.0.0/8"}}
    pillar = examples()
    pillar["wafv2"]["ip_sets"]["minions"] = {"addresses_from": mine}
    pillar["octavia"]["loadbalancers"]["site"]["pools"]["static"]["members_from"] = mine | {
        "protocol_port": 80
    }
    master = salt_master(["a"], minion_config={"mine_enabled": True, **servers.settings})
    master.set_pillar(pillar)
    master.salt("a", "saltutil.refresh_pillar", wait=True)
    master.run("saltutil.sync_all")  # for the outputter
    file = tmp_path / "site.plan"

    def publish(address):
        master.salt("a", "mine.send", "addresses", [address, "127.0.0.1"], mine_function="test.echo")

    publish("10.0.0.7")
    plan = master.salt("a", "infra.plan", save=file)
    assert (plan.code, plan.data["a"]["errors"]) == (0, []), plan.stdout
    assert ("10.0.0.7/32" in file.read_text(), "****" in file.read_text()) == (True, False)

    publish("10.0.0.8")
    refused = master.printed("a", "infra.apply", f"plan={file}")
    assert (refused.code, servers.writes) == (1, [])
    assert "IP set minions: has other values" in refused.stdout, refused.stderr

    publish("10.0.0.7")
    applied = master.printed("a", "infra.apply", f"plan={file}")
    assert applied.code == 0, applied.stdout
    servers.assert_hold_the_examples()
    assert (servers.addresses("minions"), servers.members("static")["a"]) == (["10.0.0.7/32"], "10.0.0.7")

    assert "+ machine web01" in master.printed("a", "infra.show", str(file)).stdout
    assert paths(master.minions["a"].call("infra.plan").data) == []


def test_ctrl_c_stops_every_service_and_the_same_file_finishes_the_apply(minion, servers):
    """The signal comes while MAAS and WAFv2 each have a write under way, and the pool waits for MAAS."""
    maas, aws = servers.maas, servers.aws
    minion.configure(maas=maas.settings, wafv2=aws.settings)
    pool = yaml.safe_load((ROOT / "examples/address_pool.yaml").read_text())
    minion.set_pillar(subnet() | pool | ip_set("192.0.2.0/24"))
    assert minion.call("infra.plan", save="site.plan").code == 0
    both = threading.Barrier(2, action=lambda: process.send_signal(signal.SIGINT), timeout=100)
    ended = threading.Event()

    def withhold_reply(forward):
        forward()
        both.wait()
        ended.wait(120)

    for server in maas, aws:
        server.tap.inject(withhold_reply, when=lambda request: request.is_write)
    command = minion.command("--out=json", "infra.apply", "plan=site.plan")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    process = subprocess.Popen(command, env=minion.environ, cwd=minion.folder, **pipes)
    try:
        stdout, stderr = process.communicate(timeout=100)
    finally:
        process.kill()
        ended.set()
    report = json.loads(stdout)["local"]
    in_doubt = [error["path"] for error in report["errors"] if "not known" in error["comment"]]
    assert (process.returncode, in_doubt) == (1, [APPS, "wafv2:ip_sets:office"])
    assert (report["changes"], len(servers.writes), "Traceback" in stderr) == ([], 2, False)
    assert (paths(report, "errors")[1], stderr.count("Interrupted.")) == ("address_pool", 2)

    finished = minion.call("infra.apply", plan="site.plan")
    assert (finished.code, finished.data["done_already"]) == (0, 2), finished.stdout
    assert (len(maas.get("ipaddresses/")), servers.addresses("office")) == (2, ["192.0.2.0/24"])
