"""The outputter in real Salt, on what the services really report."""

from sandbox.process import ROOT

SUBNET = {"cidr": "10.30.0.0/24", "gateway_ip": "10.30.0.1"}
ONE_FIELD = ["~ subnet apps", "    gateway_ip: 10.30.0.99 -> 10.30.0.1", "", "1 to change"]


def with_another_gateway(maas):
    maas.post("subnets/", name="apps", **SUBNET | {"gateway_ip": "10.30.0.99"})
    return {"maas": maas.settings | {"region": {"subnets": {"apps": SUBNET}}}}


def test_one_changed_field_and_colour(minion, maas, tmp_path):
    minion.set_pillar(with_another_gateway(maas))
    plan = ("maasng.plan", "--out=plan")
    lines = minion.printed(*plan).stdout.splitlines()
    assert (lines[:2], lines[-1]) == (ONE_FIELD[:2], ONE_FIELD[-1])
    assert len(lines) <= 6

    (tmp_path / "theme").write_text("YELLOW: '4;35'")
    minion.configure(color=True, color_theme=str(tmp_path / "theme"))
    assert minion.printed(*plan).stdout.startswith("\x1b[4;35m~ subnet apps\x1b[0")
    applied = minion.printed("maasng.apply", "--out=plan", "--no-color").stdout.splitlines()
    assert applied == [*lines[:-1], "1 changed"]


def test_a_rack_of_forty(minion, maas):
    minion.configure(maas=maas.settings)
    rack = (ROOT / "examples" / "fleet.yaml").read_text().replace("range(1, 4)", "range(10, 50)")
    minion.set_pillar(rack.replace("53:0{{", "53:{{"))
    lines = minion.printed("maasng.plan", "--out=plan").stdout.splitlines()
    assert len(lines) <= 80
    assert "+ 40 machines: commission, deploy" in lines
    assert [line.split() for line in lines if "web0" in line] == [
        [f"web0{n}", f"198.51.100.1{n}", f"[00:00:5e:00:53:{n}]", f"10.30.0.1{n}"] for n in range(10, 50)
    ]
    assert "example" not in "".join(lines)  # the BMCs' password


def test_a_long_list_and_a_rule(minion, strict_aws):
    def declare(numbers, limit):
        rule = {"priority": 1, "action": "block"}
        rule["statement"] = {"rate_based_statement": {"limit": limit, "aggregate_key_type": "IP"}}
        tree = {
            "ip_sets": {"office": {"addresses": [f"10.0.0.{n}/32" for n in numbers]}},
            "web_acls": {"site": {"default_action": "allow", "rules": {"slow": rule}}},
        }
        minion.set_pillar({"wafv2": strict_aws.settings | tree})

    declare(range(10, 50), 100)
    assert minion.printed("wafv2.apply", "--out=plan").stdout.endswith("\n3 created\n")
    declare(range(22, 51), 200)
    plan = minion.printed("wafv2.plan", "--out=plan").stdout
    assert "    addresses: 40 -> 29 items\n        - 10.0.0.10/32, " in plan
    assert "10.0.0.19/32 and 2 more (full=True shows all)\n        + 10.0.0.50/32\n" in plan
    assert "    ~ rule slow {statement:rate_based_statement:limit: 100 -> 200}\n" in plan
    whole = minion.printed("wafv2.plan", "full=True", "--out=plan").stdout
    assert [n for n in range(10, 51) if f"10.0.0.{n}/32" not in whole] == []


def test_a_master_has_it_after_a_sync(salt_master, maas):
    master = salt_master(["a"])
    master.set_pillar(with_another_gateway(maas))
    master.salt("a", "saltutil.refresh_pillar", wait=True)
    master.configure(module_dirs=[])  # from here on, `salt` has only what is synced
    plan = ("a", "infra.plan")
    assert "Invalid outputter plan" in master.printed(*plan).stderr
    assert master.run("saltutil.sync_all").data["output"] == ["output.plan"]
    lines = master.printed(*plan).stdout.splitlines()
    assert lines[:3] + lines[-1:] == ["a:", *(f"    {line}" for line in ONE_FIELD if line)]
