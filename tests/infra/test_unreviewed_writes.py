"""Writes that a saved plan does not show, and that a likeness to one of its changes must not let through."""

import json
import sys
from pathlib import Path

import pytest

from sandbox import tap
from sandbox.server import Reply
from tests.infra.pillars import LINKED, ip_set, pool, subnet

WEB, OFFICE = "maas:region:machines:web", "wafv2:ip_sets:office"
MAC = "00:00:5e:00:53:01"
NEW = {"pxe_interface_mac": MAC, "power_type": "manual", "status": "ready"}


@pytest.fixture
def maas(make_maas, simulated_clock):
    return make_maas(clock=simulated_clock)


def region(**keys):
    return {"maas": {"region": keys}}


def web(**keys):
    return region(machines={"web": keys})


def test_the_rules_of_a_web_acl_that_is_deleted(site):
    def acl(country):
        rule = {
            "priority": 1,
            "action": "block",
            "statement": {"geo_match_statement": {"country_codes": [country]}},
        }
        return {"wafv2": {"web_acls": {"old": {"default_action": "allow", "rules": {"geo": rule}}}}}

    site.converge(acl("AQ"))
    site.save(gone := {"wafv2": {"web_acls": {"old": {"absent": True}}}})
    site.converge(acl("BV"))
    assert list(site.refused(gone)) == ["wafv2:web_acls:old"]


def test_a_range_that_would_go_with_its_subnet(site):
    id = site.maas.post("subnets/", name="apps", cidr="10.30.0.0/24")["id"]
    site.save(region(subnets={"apps": {"cidr": "10.30.0.0/24", "absent": True}}))
    site.maas.post("ipranges/", subnet=id, type="reserved", start_ip="10.30.0.5", end_ip="10.30.0.9")
    assert "MAAS deletes its ranges 10.30.0.5 to 10.30.0.9" in site.refused()["maas:region:subnets:apps"]


def test_a_machine_that_was_deployed_after_its_deletion_was_planned(site):
    site.maas.seed_machine("web")
    site.save(
        gone := region(zones={"a": {}}, machines={"web": {"absent": True, "force": True, "erase": True}})
    )
    site.converge(region(zones={"a": {}}, machines={"web": {"status": "deployed"}}))
    assert list(site.refused(gone)) == [WEB]


def test_a_machine_that_is_taken_into_use_during_the_run(site):
    id = site.maas.seed_machine("web")
    site.save(web(absent=True, force=True))

    def then_deploy(forward):
        reply = forward()
        site.maas.post(f"machines/{id}/", op="deploy")
        return reply

    site.maas.tap.inject(then_deploy, lambda request: request.path.endswith("/machines/"))
    assert ("became Deploy" in site.apply_saved()["comment"], site.writes) == (True, [])


def test_storage_that_another_deployed_without_is_not_taken_as_done(site):
    site.save(ours := web(**NEW | {"status": "deployed"}, disk_layout={"type": "lvm"}))
    site.converge(web(**NEW | {"status": "deployed"}))
    assert site.refused(ours)[f"{WEB}:disk_layout"].startswith("is neither done nor pending")


@pytest.mark.parametrize(("kind", "key"), [("boot_resources", "content"), ("commissioning_scripts", "file")])
def test_a_file_that_was_changed_back_is_not_taken_as_done(site, tmp_path, kind, key):
    (file := tmp_path / "file").write_text("#!/bin/true")
    site.converge(pillar := region(**{kind: {"own": {key: str(file)}}}))
    file.write_text("#!/bin/false")
    site.save(pillar)
    file.write_text("#!/bin/true")
    assert site.refused()[f"maas:region:{kind}:own"].startswith("is neither done nor pending")


def test_a_secret_beside_a_planned_change(site):
    def machine(password, **keys):
        bmc = {
            "power_type": "ipmi",
            "power_address": "198.51.100.1",
            "power_user": "a",
            "power_pass": password,
        }
        return web(pxe_interface_mac=MAC, power_parameters=bmc, **keys)

    site.converge(machine("hunter22"))
    site.save(wanted := machine("hunter22", description="Front"))
    site.converge(machine("rotated-since"))
    assert list(site.refused(wanted)) == [WEB]


def test_a_tag_that_only_looks_like_the_suites_own(site):
    id = site.maas.seed_machine("web")
    for name in "old", "salt-master":
        site.maas.post("tags/", name=name)
    site.maas.post("tags/old/", op="update_nodes", add=id)
    site.save(web(tags=[]))
    site.maas.post("tags/salt-master/", op="update_nodes", add=id)
    assert list(site.refused()) == [WEB]


def test_an_address_that_another_took_out_during_the_run(site):
    site.converge(ip_set("192.0.2.0/24", "203.0.113.7/32"))
    site.save(ip_set("192.0.2.0/24", "203.0.113.7/32", "198.51.100.0/24"))
    client = site.aws.client()

    def rival():
        (held,) = client.list_ip_sets(Scope="REGIONAL")["IPSets"]
        where = {key: held[key] for key in ("Name", "Id", "LockToken")}
        client.update_ip_set(**where, Scope="REGIONAL", Addresses=["192.0.2.0/24"])

    site.aws.tap.inject(tap.before(rival), when=lambda request: request.is_write)
    assert (site.apply_saved()["result"], site.addresses("office")) == (False, ["192.0.2.0/24"])


@pytest.mark.parametrize("what", ["content", "title"])
def test_an_upload_of_something_else(site, tmp_path, what):
    def image(title):
        return region(boot_resources={"appliance": {"content": str(file), "title": title}})

    (file := tmp_path / "image.tgz").write_bytes(b"first")
    site.converge(image("One"))
    file.write_bytes(b"second")
    site.save(image("One"))
    file.write_bytes(b"third" if what == "content" else b"second")
    assert list(site.refused(image("Two" if what == "title" else "One"))) == [
        "maas:region:boot_resources:appliance"
    ]


def test_a_script_is_bound_by_its_digest_and_is_not_in_the_file(site):
    def script(line):
        return region(commissioning_scripts={"60-hello": {"script": f"#!/bin/sh\n{line}"}})

    site.save(script("login hunter22"))
    assert "hunter22" not in Path(site.file).read_text()
    assert list(site.refused(script("reboot"))) == ["maas:region:commissioning_scripts:60-hello"]


@pytest.mark.parametrize(
    "theirs",
    [
        {"disk_layout": {"disk": {"sdb": {"partition_schema": {"part1": {"size": "9G", "type": "xfs"}}}}}},
        {"interfaces": {"eth1": {"links": [{"subnet": "10.30.0.0/24", "ip": "10.30.0.99"}]}}},
        {"interfaces": {"br0": {"type": "bridge", "parent": "eth2"}}},
    ],
    ids=["partition", "address", "bridge"],
)
def test_what_another_gave_a_machine_that_the_plan_was_to_enlist(site, theirs):
    site.converge(subnet())
    interfaces = {"eth1": {"links": [{"subnet": "10.30.0.0/24", "ip": "10.30.0.11"}]}}
    layout = {"disk": {"sdb": {"partition_schema": {"part1": {"size": "100G"}}}}}
    site.save(ours := web(**NEW, prune=True, interfaces=interfaces, disk_layout=layout))
    site.converge(web(**NEW, **theirs))
    assert all(path.startswith(f"{WEB}:") for path in site.refused(ours))


OWN_LAYOUT = {"type": "custom", "disk": {"sdb": {"partition_schema": {"part1": {"size": "100G"}}}}}


def on_the_boot_disk(**root):
    efi = {"size": "512MiB", "type": "fat32", "label": "efi", "mount": "/boot/efi"}
    root = {"size": "rest", "type": "ext4", "label": "root", "mount": "/"} | root
    return {"type": "custom", "disk": {"sda": {"partition_schema": {"part1": efi, "part2": root}}}}


@pytest.mark.parametrize(
    "theirs",
    [
        on_the_boot_disk(size="100G"),
        on_the_boot_disk(type="xfs"),
        on_the_boot_disk(label="system"),
        on_the_boot_disk(mount_options="noatime"),
        {"type": "flat", "boot_size": "2G"},
        {"type": "lvm", "volume_group": "vg0"},
        {"type": "lvm", "volume_size": "50G"},
    ],
)
def test_system_partitions_that_another_made_on_a_new_machines_boot_disk(site, theirs):
    site.save(ours := web(**NEW, disk_layout=OWN_LAYOUT))
    site.converge(web(**NEW, disk_layout=theirs))
    assert all(path.startswith(f"{WEB}:disk_layout:") for path in site.refused(ours))


@pytest.mark.parametrize("default", ["flat", "lvm"])
def test_the_layout_of_an_earlier_commissioning_is_replaced(site, default):
    site.converge(region(maas_config={"default_storage_layout": default}))
    site.save(ours := web(**NEW, disk_layout=OWN_LAYOUT))
    site.converge(web(**NEW))
    assert site.apply_saved(ours)["errors"] == []
    disks = site.maas.get("machines/")[0]["blockdevice_set"]
    assert [disk["name"] for disk in disks if disk["partitions"]] == ["sdb"]


def test_the_plan_shows_the_deletion_of_an_interface_that_a_new_machine_has(site):
    site.maas.post(
        "machines/",
        hostname="web",
        architecture="amd64/generic",
        power_type="manual",
        commission=False,
        mac_addresses=[MAC, other := "00:00:5e:00:53:02"],
    )
    plan = site.save(web(**NEW, interfaces={"spare": {"mac": other, "absent": True}}))
    assert [it["old"]["mac"] for it in plan["changes"] if it["action"] == "delete"] == [other]
    assert site.apply_saved()["errors"] == []
    assert other not in str(site.maas.get("machines/"))


def test_an_interface_that_commissioning_renames_is_not_deleted_unseen(site):
    site.maas.post(
        "machines/",
        hostname="web",
        architecture="amd64/generic",
        power_type="manual",
        commission=False,
        mac_addresses=[MAC, other := "00:00:5e:00:53:02"],
    )
    site.maas.expect_hardware("web", nics=[{"name": "eno1", "mac": MAC}, {"name": "eno2", "mac": other}])
    site.save(web(**NEW, interfaces={"eno2": {"absent": True}}))
    assert "is not in the saved plan" in site.apply_saved()["comment"]
    assert other in str(site.maas.get("machines/"))


def test_a_source_covers_hosts_and_no_other_field(site):
    described = ip_set(addresses_from={"address_pool": "apps"}, description="Ours")
    site.converge(LINKED | pool(db="10.30.0.20") | described)
    site.save(wanted := LINKED | described)
    site.converge(
        LINKED | pool(db="10.30.0.20") | ip_set(addresses_from={"address_pool": "apps"}, description="")
    )
    assert list(site.refused(wanted)) == [OFFICE]


def test_the_mark_of_anothers_move_is_left_unless_the_plan_shows_its_deletion(site):
    site.converge(subnet() | pool(db="10.30.0.20"))
    site.save(wanted := subnet() | pool(db="10.30.0.20"))
    site.maas.tap.inject(tap.answer(Reply(400, b"no")), lambda request: request.action == "reserve", times=9)
    site.maas.tap.inject(tap.answer(Reply(400, b"no")), lambda request: request.method == "DELETE", times=9)
    site.call("apply", subnet() | pool(db="10.30.0.21"))
    site.maas.tap.clear()
    assert site.refused(wanted) == {"address_pool:apps:pool:db": "is not in the saved plan"}
    site.converge(subnet() | pool(db="10.30.0.20", web=""), only="address_pool:apps:pool:web")
    assert site.writes == []
    (change,) = site.save(wanted)["changes"]
    assert (change["action"], change["old"]["mark"].startswith("salt-moving-")) == ("delete", True)
    assert (site.apply_saved()["errors"], [it.method for it in site.writes]) == ([], ["DELETE"])


def test_no_secret_reaches_the_file_by_a_side_door(make_maas, site):
    """Each secret is on the server as well as in the pillar, and is changed, carried over or deleted."""

    def pillar(secret, is_first):
        def bmc(number, **more):
            power = {"power_type": "ipmi", "power_address": f"198.51.100.{number}", "power_user": "a"} | more
            return {"pxe_interface_mac": f"00:00:5e:00:53:0{number}", "power_parameters": power}

        url, virsh = f"http://me:{secret}@mirror.example.org/images/", f"qemu+ssh://me:{secret}@host/system"
        machines = {
            "old-name": bmc(1, power_password=secret, k_g=secret.ljust(20, "0")),
            "gone": bmc(2, power_pass=secret) | {"absent": not is_first},
            "carried": bmc(3, power_pass=secret) if is_first else bmc(3, power_type="redfish"),
            "named": bmc(4) | {"power_secrets": {"power_user": secret}},
            "vm": bmc(5)
            | {"power_parameters": {"power_type": "virsh", "power_address": virsh, "power_id": "vm"}},
            "data": bmc(6) | ({} if is_first else {"status": "deployed", "user_data": {"password": secret}}),
        }
        return region(
            machines=machines,
            boot_sources={url: {"keyring_file": "/a.gpg"}},
            boot_sources_selections={"noble": {"url": url, "arches": ["amd64"], "download": False}},
            package_repositories={"own": {"url": url}},
            users={"ann": {"email": f"{is_first}@example.org", "password": secret, "replace": True}},
            maas_config={"VCenter-Password": secret, "http_proxy": url},
        )

    def saved(before, after):
        site.maas = make_maas(clock=site.maas.region.jobs.clock)
        site.salt.config["maas"] = site.maas.settings | {"concurrency": 1}  # so that the ids are the same
        site.converge(pillar(before, True))
        site.save(pillar(after, False))
        text = Path(site.file).read_text()
        assert before not in text and after not in text
        assert site.apply_saved()["errors"] == []
        return json.loads(text) | {"created": None, "servers": None}

    assert saved("hunter22", "swordfish") == saved("correct-horse", "battery-staple")


def test_the_comparison_is_linear(site):
    def calls(count):
        site.save(
            region(machines={f"m{n}": NEW | {"pxe_interface_mac": f"02005e00{n:04x}"} for n in range(count)})
        )
        counted = 0

        def count_call(frame, event, _):
            nonlocal counted
            counted += "/saltinfra/infra/" in frame.f_code.co_filename

        sys.setprofile(count_call)
        try:
            assert len(site.apply_saved(test=True)["changes"]) == 2 * count
        finally:
            sys.setprofile(None)
        return counted

    assert 0 < calls(200) <= 4 * calls(50)


def test_a_new_load_balancer_gets_the_machines_that_the_run_deploys(site, project):
    site.salt.config["octavia"] = project.settings

    def pillar(names, gone):
        links = {name: [{"subnet": "apps", "ip": f"10.30.0.1{name[-1]}"}] for name in names}
        entries = {
            name: NEW
            | {"pxe_interface_mac": f"00:00:5e:00:53:0{name[-1]}", "status": "deployed"}
            | {"tags": ["web"], "interfaces": {"eth1": {"links": links[name]}}}
            for name in names
        } | {name: {"absent": True, "force": True} for name in gone}
        source = {"maas": {"tag": "web", "subnet": "10.30.0.0/24"}, "protocol_port": 80}
        rule = {"type": "PATH", "compare_type": "STARTS_WITH", "value": "/admin"}
        listener = {"protocol": "HTTP", "protocol_port": 80, "default_pool": "web"}
        balancer = {
            "vip_subnet_id": "11111111-1111-4111-8111-111111111111",
            "listeners": {
                "http": listener | {"l7policies": {"closed": {"action": "REJECT", "rules": [rule]}}}
            },
            "pools": {
                "web": {
                    "protocol": "HTTP",
                    "lb_algorithm": "ROUND_ROBIN",
                    "members_from": source,
                    "prune": True,
                }
            },
        }
        maas = region(subnets={"apps": {"cidr": "10.30.0.0/24"}}, tags={"web": {}}, machines=entries)
        return maas | {"octavia": {"loadbalancers": {"site": balancer}, "wait_timeout": 10**7}}

    for names, gone in (["web1", "web2"], []), (["web2", "web3"], ["web1"]), (["web2", "web3", "web4"], []):
        plan = site.save(pillar(names, gone))
        assert any(path.startswith("octavia:") for path in plan["saved"]["known_after_run"])
        report = site.apply_saved()
        assert (report["errors"], report.get("differences")) == ([], None)
        (held,) = project.get("pools")
        members = project.get(f"pools/{held['id']}/members")
        assert sorted(it["address"] for it in members) == [f"10.30.0.1{name[-1]}" for name in names]
        project.tap.clear()
        assert (site.apply_saved()["errors"], site.writes, project.tap.writes) == ([], [], [])
