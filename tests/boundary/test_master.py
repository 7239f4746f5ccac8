"""A real master and minion. From Salt 3008, only there does the pillar come masked."""

import json

from sandbox.process import ROOT

FROM_THE_MINE = {"addresses_from": {"mine": {"tgt": "*", "fun": "addresses", "subnet": "10.0.0.0/8"}}}


def results(job):
    return {state["result"] for state in job.data["a"].values()}


def test_the_example_converges_through_a_master(salt_master, maas, project, strict_aws):
    settings = {"maas": maas.settings, "octavia": project.settings, "wafv2": strict_aws.settings}
    master = salt_master(["a"], minion_config={"mine_enabled": True})
    master.set_pillar((ROOT / "pillar.example").read_text())
    master.set_pillar(settings, "a")
    master.write_sls("top", "base: {'*': [maas, octavia, wafv2]}")
    taps = (maas.tap, project.tap, strict_aws.tap)

    preview = master.minions["a"].call("state.apply", test=True)
    assert (preview.code, [tap.writes for tap in taps]) == (0, [[], [], []])
    applied = master.salt("a", "state.apply")
    assert results(applied) == {True}, applied
    assert "****" not in preview.stdout + applied.stdout
    assert "192.0.2.53" in json.dumps(applied.data)
    assert next(s for s in maas.get("subnets/") if s["name"] == "apps")["dns_servers"] == ["192.0.2.53"]
    assert project.get("pools")[0]["session_persistence"]["cookie_name"] == "sid"

    for tap in taps:
        tap.clear()
    assert (results(master.salt("a", "state.apply")), [tap.writes for tap in taps]) == ({True}, [[], [], []])

    master.salt("a", "mine.send", "addresses", ["10.0.0.7", "127.0.0.1"], mine_function="test.echo")
    assert master.minions["a"].call("wafv2.create_ip_set", "minions", **FROM_THE_MINE).code == 0
    waf = strict_aws.client()
    (made,) = (s for s in waf.list_ip_sets(Scope="REGIONAL")["IPSets"] if s["Name"] == "minions")
    held = waf.get_ip_set(Scope="REGIONAL", Name="minions", Id=made["Id"])["IPSet"]
    assert held["Addresses"] == ["10.0.0.7/32"]

    master.set_pillar({"maas": {"region": {"subnets": {"apps": {"gateway": "10.30.0.1"}}}}})
    refused = master.minions["a"].call("state.apply", "maas")
    assert refused.code == 1
    assert "did you mean `gateway_ip`" in refused.stdout
