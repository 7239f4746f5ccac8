"""`infra.plan save=FILE`, and then `infra.apply plan=FILE`."""

import itertools
import json
from pathlib import Path

import pytest
from salt.exceptions import CommandExecutionError

from sandbox import tap
from sandbox.server import Reply
from tests.infra.pillars import LINKED, ip_set, pool, subnet

APPS, OFFICE = "maas:region:subnets:apps", "wafv2:ip_sets:office"
MANY = [f"198.51.100.{host}/32" for host in range(100)]


def apps(site):
    return next(it for it in site.maas.get("subnets/") if it["name"] == "apps")


def test_a_saved_plan_is_applied_once_and_then_has_nothing_to_do(site):
    plan = site.save(subnet() | ip_set("192.0.2.0/24"))
    assert site.call("show", {}, file=site.file)["changes"] == plan["changes"]
    assert site.apply_saved(subnet() | ip_set("192.0.2.0/24"), test=True)["changes"] == plan["changes"]
    assert site.writes == []
    assert site.apply_saved()["changes"] == plan["changes"]
    again = site.apply_saved()
    assert (again["result"], again["done_already"], site.writes) == (True, 2, [])


@pytest.mark.parametrize("gateway", ["10.30.0.50", ""])
def test_another_old_value_stops_every_service(site, gateway):
    site.converge(subnet("10.30.0.99"))
    site.save(subnet() | ip_set("192.0.2.0/24"))
    site.maas.put(f"subnets/{apps(site)['id']}/", gateway_ip=gateway)
    assert site.refused() == {APPS: "has other values than in the saved plan"}


def test_an_object_that_another_created_differently_is_not_overwritten(site):
    site.save(subnet())
    site.maas.post("subnets/", name="apps", cidr="10.30.0.0/24", gateway_ip="10.30.0.50")
    assert site.refused() == {APPS: "has other values than in the saved plan"}


@pytest.mark.parametrize("meanwhile", [MANY[1:], [*MANY[1:], "203.0.113.1/32"]], ids=["removed", "swapped"])
def test_a_long_list_is_compared_in_full(site, meanwhile):
    site.converge(ip_set(*MANY))
    site.save(wanted := ip_set(*MANY[:50]))
    site.converge(ip_set(*meanwhile))
    assert list(site.refused(wanted)) == [OFFICE]


@pytest.mark.parametrize(
    ("pillar", "why"),
    [
        (subnet("10.30.0.2"), "has other values"),
        (subnet("10.30.0.99"), "is neither done nor pending"),
        (ip_set("192.0.2.0/24"), "is neither done nor pending"),
    ],
)
def test_a_pillar_that_changed_since_is_refused(site, pillar, why):
    site.converge(subnet("10.30.0.99") | ip_set("192.0.2.0/24"))
    site.save(subnet())
    assert site.refused(pillar)[APPS].startswith(why)


def test_a_deletion_that_prune_no_longer_asks_for_is_not_taken_as_done(site):
    site.maas.post("zones/", name="stray")
    site.save(subnet(zones={}, prune=["zones"]))
    assert site.refused(subnet(zones={}))["maas:region:zones:stray"].startswith("is neither done nor pending")


def test_a_change_that_has_become_drift_is_not_taken_as_done(site):
    machine = site.maas.seed_machine("web")
    site.save({"maas": {"region": {"machines": {"web": {"description": "Front"}}}}})
    site.maas.post("tags/", name="salt-hold")
    site.maas.post("tags/salt-hold/", op="update_nodes", add=machine)
    assert "salt-hold" in site.refused()["maas:region:machines:web"]


def test_another_server_or_region_is_refused(site, make_maas):
    site.save(subnet() | ip_set("192.0.2.0/24"))
    site.salt.config["wafv2"]["region"] = "eu-west-1"
    assert "the region of `wafv2` is eu-west-1, not us-east-1" in site.refused()
    site.salt.config |= {"wafv2": site.aws.settings, "maas": (other := make_maas()).settings}
    assert ("the URL of `maas`" in site.refused(), other.tap.writes) == (True, [])


def test_planning_again_after_a_lock_conflict_is_held_to_the_file(site):
    site.converge(ip_set("192.0.2.0/24"))
    site.save(ip_set("198.51.100.0/24"))
    client = site.aws.client()

    def rival():
        (held,) = client.list_ip_sets(Scope="REGIONAL")["IPSets"]
        where = {key: held[key] for key in ("Name", "Id", "LockToken")}
        client.update_ip_set(**where, Scope="REGIONAL", Addresses=["192.0.2.0/24", "203.0.113.7/32"])

    site.aws.tap.inject(tap.before(rival), when=lambda request: request.is_write)
    report = site.apply_saved()
    assert "has other values than in the saved plan" in report["comment"]
    assert (report["changes"], site.addresses("office")) == ([], ["192.0.2.0/24", "203.0.113.7/32"])


def test_what_is_known_after_the_run_is_bound_by_its_entry(site):
    assert site.save(LINKED)["saved"]["known_after_run"] == ["address_pool:apps:pool:web", OFFICE]
    wider = LINKED | ip_set("0.0.0.0/1", addresses_from={"address_pool": "apps"})
    assert site.refused(wider) == {OFFICE: "is declared differently than when the plan was saved"}
    assert (site.apply_saved(LINKED)["errors"], len(site.addresses("office"))) == ([], 2)
    assert (site.apply_saved()["errors"], site.writes) == ([], [])


def test_the_plan_shows_what_goes_with_a_host_that_leaves(site):
    site.converge(LINKED | pool(db="10.30.0.20", web="10.30.0.21"))
    plan = site.save(LINKED | pool(db="", web="10.30.0.21", cache="10.30.0.22"))
    assert [it["new"] for it in plan["changes"] if it["kind"] == "ip_set"] == [
        {"addresses": ["10.30.0.21/32"]}
    ]
    assert (site.apply_saved()["errors"], site.addresses("office")) == (
        [],
        ["10.30.0.21/32", "10.30.0.22/32"],
    )


@pytest.mark.parametrize("is_new", [True, False], ids=["new", "changed"])
@pytest.mark.parametrize("stop", range(5))
def test_linked_services_that_stop_at_any_write_are_finished_with_the_same_file(site, is_new, stop):
    if not is_new:
        site.converge(LINKED | pool(db="10.30.0.30", old="10.30.0.31", kept="10.30.0.32"))
    site.save(LINKED | pool(db="10.30.0.20", web="auto", old="", kept="10.30.0.32"))
    count = itertools.count()
    for server in site.maas, site.aws:
        server.tap.inject(
            tap.answer(Reply(400, b"no")), lambda it: it.is_write and next(count) >= stop, times=99
        )
    assert site.apply_saved()["result"] is False
    site.maas.tap.clear()
    site.aws.tap.clear()
    resumed = site.apply_saved()
    assert (resumed["errors"], resumed.get("differences")) == ([], None)
    reserved = sorted(f"{it['ip']}/32" for it in site.maas.get("ipaddresses/"))
    assert (site.addresses("office"), len(reserved)) == (reserved, 3)
    assert (site.apply_saved()["errors"], site.writes) == ([], [])


def test_what_is_known_after_the_run_never_covers_a_removal(site):
    site.converge(LINKED | pool(db="10.30.0.20", web="10.30.0.21"))
    site.save(LINKED | pool(db="10.30.0.20", web="10.30.0.21", cache="10.30.0.22"))

    def rival():
        site.maas.post("ipaddresses/", op="release", ip="10.30.0.20")

    site.maas.tap.inject(tap.before(rival), when=lambda request: request.is_write)
    report = site.apply_saved()
    assert ([it["path"] for it in report["differences"]], site.aws.tap.writes) == ([OFFICE], [])


def test_the_file_holds_no_secret_and_does_not_depend_on_one(site):
    def saved(secret):
        power = {"power_address": "198.51.100.1", "power_user": "admin", "power_pass": secret}
        machine = {"pxe_interface_mac": "00:00:5e:00:53:01", "power_type": "ipmi", "power_parameters": power}
        region = {
            "machines": {"web": machine | {"status": "deployed", "user_data": f"#!/bin/sh\n{secret}"}},
            "users": {"ann": {"email": "ann@example.org", "password": secret}},
            "maas_config": {
                "vcenter_password": secret,
                "http_proxy": f"http://me:{secret}@proxy.example.org/",
            },
        }
        assert len(site.save({"maas": {"region": region}})["saved"]["secrets"]) == 4
        return json.loads(Path(site.file).read_text()) | {"created": None}

    assert saved("hunter22") == saved("correct-horse")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[: len(text) // 2], "is damaged: it is cut off"),
        (lambda text: "", "is not a saved plan"),
        (lambda text: '{"format_version": "1.2"}', "is not a saved plan"),
        (lambda text: "[" * 100_000, "is not a saved plan"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "has format version 2"),
        (lambda text: text.replace('"action"', '"verb"'), "is damaged: `changes:0:action`"),
    ],
)
def test_a_file_that_is_not_a_whole_plan_is_refused(site, spoil, message):
    site.save(subnet())
    Path(site.file).write_text(spoil(Path(site.file).read_text()))
    with pytest.raises(CommandExecutionError, match=message):
        site.apply_saved()
    assert site.maas.tap.requests == []


def test_a_file_that_was_saved_again_on_windows_still_applies(site):
    site.save(subnet())
    Path(site.file).write_text(Path(site.file).read_text(), encoding="utf-8-sig", newline="\r\n")
    assert (site.apply_saved()["errors"], apps(site)["gateway_ip"]) == ([], "10.30.0.1")


def test_saving_overwrites_no_other_file_and_saves_no_plan_with_errors(site):
    assert site.call("plan", pool(db="auto"), save=site.file)["result"] is False
    assert list(Path(site.file).parent.iterdir()) == []
    Path(site.file).write_text("master: salt\n")
    with pytest.raises(CommandExecutionError, match="is not a saved plan, so it is not overwritten"):
        site.save(subnet())
    assert Path(site.file).read_text() == "master: salt\n"


def test_the_file_gives_only(site):
    site.save(subnet() | ip_set("192.0.2.0/24"), only="wafv2:*")
    assert ([change["path"] for change in site.apply_saved()["changes"]], site.maas.tap.requests) == (
        [OFFICE],
        [],
    )


def test_a_server_that_is_down_does_not_spoil_the_file(site):
    site.save(subnet())
    token, site.salt.config["maas"]["token"] = site.maas.token, "a:b:c"
    assert site.refused().endswith("the same file can be applied.")
    site.salt.config["maas"]["token"] = token
    assert (site.apply_saved()["errors"], apps(site)["gateway_ip"]) == ([], "10.30.0.1")
