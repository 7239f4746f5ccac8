import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from salt.exceptions import CommandExecutionError

from saltinfra.boundary.salt_call import SaltCall
from saltinfra.core.errors import InfraError
from saltinfra.core.messages import UNKNOWN
from saltinfra.maas.pool.hosts import pool_hosts
from saltinfra.maas.pool.sync import apply_pool
from saltinfra.maas.service import Maas
from sandbox import tap
from sandbox.process import ROOT
from sandbox.server import Reply


@pytest.fixture
def site(pool_site):
    return pool_site


@pytest.fixture
def sync(region, salt, site, simulated_clock):
    def run(test=False, audited=False, **pools):
        salt.pillar = site.pillar(**pools)
        return (region.audited if audited else region.call)("apply_address_pool", test=test)

    return run


@pytest.fixture
def converge(sync, maas):
    """The preview names the same hosts and actions, and a second run writes nothing."""

    def run(**pools):
        preview = sync(test=True, **pools)
        assert maas.tap.writes == []
        applied = sync(audited=True, **pools)
        assert preview["errors"] == applied["errors"]
        assert [[c[key] for key in ("path", "action", "old")] for c in preview["changes"]] == [
            [c[key] for key in ("path", "action", "old")] for c in applied["changes"]
        ]
        assert (sync(**pools)["changes"], maas.tap.writes) == ([], [])
        return {error["path"].rpartition(":")[2]: error["comment"] for error in applied["errors"]}

    return run


def call_with(maas, pillar):
    dunders = {"__pillar__": pillar, "__opts__": {"maas": maas.settings}, "__context__": {}}
    return SaltCall("maas", Maas, dunders, {}, None)


def reserving(request):
    return request.action == "reserve"


def later():
    time.sleep(0.002)  # MAAS dates an address to the millisecond


def test_the_example_works_through_its_sls(minion, maas, site):
    site.reserve("retired", "10.30.0.200")
    minion.configure(maas=maas.settings)
    minion.set_pillar((ROOT / "examples/address_pool.yaml").read_text())
    result = minion.call("state.apply", "maas.address_pool")
    [state] = result.data.values()
    assert (result.code, state["result"]) == (0, True)
    assert state["changes"] == {
        "apps:pool:db-vip:address": {"old": None, "new": "10.30.0.20"},
        "apps:pool:cache01:address": {"old": None, "new": "10.30.0.2"},
        "apps:pool:retired:address": {"old": "10.30.0.200", "new": None},
    }
    assert site.held == {"db-vip.maas": ["10.30.0.20"], "cache01.maas": ["10.30.0.2"]}


def test_the_old_function_returns_true_or_raises_and_honours_test_mode(region, salt, site):
    salt.pillar = site.pillar(apps={"a": "10.30.0.9", "b": None})
    assert (region.call("sync_address_pool", test=True), site.held) == (True, {})
    site.reserve("other", "10.30.0.9")
    with pytest.raises(CommandExecutionError, match=r"apps:pool:a: 10\.30\.0\.9 is held by other\.maas"):
        region.call("sync_address_pool")
    assert set(site.held) == {"other.maas", "b.maas"}


def test_a_preview_shows_what_it_cannot_know(region, salt, site):
    salt.pillar = site.pillar(apps={"a": "auto"})
    preview = region.state("address_pool_synced", test=True)
    assert (preview["result"], preview["changes"]["apps:pool:a:address"]["new"]) == (None, UNKNOWN)
    salt.pillar["cluster_networks"]["apps"]["cidr"] = "10.99.0.0/24"
    preview, applied = (region.state("address_pool_synced", test=test) for test in (True, False))
    assert (preview["result"], preview["changes"]["apps:pool:a:address"]["new"]) == (None, UNKNOWN)
    assert applied["result"] is False
    assert "MAAS has no subnet 10.99.0.0/24" in applied["comment"]


def test_a_host_is_one_name_on_one_network(converge, site, maas):
    maas.post("domains/", name="Example.org")
    site.reserve("db.Example.org", "10.30.0.50")
    site.reserve("Web", "10.30.0.51")
    pools = {
        "apps": {"DB": "10.30.0.20", "web": "dhcp"},
        "storage": {"db": None, "nfs.example.org.": "10.40.0.9"},
    }
    assert converge(**pools, v6={"db": "2001:DB8:0:0:1::1", 7: "auto"}) == {}
    assert converge(apps={"db": ""}) == {}
    assert site.held == {
        "db.Example.org": ["10.30.0.50"],
        "nfs.Example.org": ["10.40.0.9"],
        "Web.maas": ["10.30.0.51"],
        "db.maas": ["10.40.0.2", "2001:db8::1:0:0:1"],
        "7.maas": ["2001:db8::1:0:0"],
    }


def test_fixed_addresses_go_first(converge, site):
    assert converge(apps={"any": "auto", **{f"h{n}": f"10.30.0.{n}" for n in range(2, 9)}}) == {}
    assert site.held["any.maas"] == ["10.30.0.9"]


def test_an_automatic_address_is_never_one_that_is_spoken_for(sync, site, maas):
    maas.post("reservedips/", ip="10.30.0.2", mac_address="52:54:00:aa:00:01")
    maas.tap.inject(tap.answer(Reply(400, b"no")), lambda request: request.form.get("ip") == ["10.30.0.3"])
    maas.tap.inject(
        tap.before(lambda: site.reserve("quick", "10.30.0.4")), lambda r: r.form.get("ip") == ["10.30.0.4"]
    )
    assert len(sync(apps={"any": "auto", "unlucky": "10.30.0.3"})["errors"]) == 1
    assert site.held == {"quick.maas": ["10.30.0.4"], "any.maas": ["10.30.0.5"]}


def test_a_move_holds_the_new_address_before_it_gives_up_the_old(sync, converge, site, maas):
    site.reserve("db", "10.30.0.20")
    maas.tap.inject(tap.answer(Reply(403, b"no")), reserving)
    assert sync(apps={"db": "10.30.0.21"})["changes"] == []
    assert site.held == {"db.maas": ["10.30.0.20"]}
    maas.tap.inject(tap.answer(Reply(403, b"no")), lambda request: request.action == "release")
    assert [change["action"] for change in sync(apps={"db": "10.30.0.21"})["changes"]] == ["reserve"]
    assert site.held["db.maas"] == ["10.30.0.20", "10.30.0.21"]
    assert converge(apps={"db": "10.30.0.21"}) == {}
    assert site.held == {"db.maas": ["10.30.0.21"]}


@pytest.mark.parametrize("writes", range(3))
@pytest.mark.parametrize("then", ["10.30.0.21", "10.30.0.20", "auto", ""])
def test_the_next_sync_clears_up_after_a_move_that_stopped_at_any_write(
    sync, region, site, maas, writes, then
):
    site.reserve("db", "10.30.0.20")
    later()
    stop = tap.answer(Reply(400, b"stopped"))
    maas.tap.inject(stop, lambda request: request.is_write, skip=writes, times=float("inf"))
    assert sync(apps={"db": "10.30.0.21"})["errors"]
    maas.tap.clear()
    region.unchanged({"region": {"domains": {"maas": {"prune": True, "records": {}}}}})
    report = sync(apps={"db": then})
    is_extra = writes == 2 and then in ("10.30.0.20", "auto")
    assert (report["errors"], "also has 10.30.0.21" in repr(report["warnings"])) == ([], is_extra)
    kept = [then.replace("auto", "10.30.0.20"), *(["10.30.0.21"] if is_extra else [])]
    assert site.held == ({"db.maas": kept} if then else {})


@pytest.mark.parametrize("wish", ["10.30.0.21", ""])
def test_another_users_address_fails_its_host_before_the_first_write(converge, salt, site, maas, wish):
    salt.config["maas"] = maas.settings | {"token": maas.token_of("alice")}
    converge(apps={"db": "10.30.0.20", "shared": "10.30.0.30"})
    maas.post("dnsresources/", fqdn="alias.maas", ip_addresses="10.30.0.30")
    salt.config["maas"] = maas.settings
    assert (converge(apps={"db": "10.30.0.20"}), len(maas.tap.requests)) == ({}, 2)
    errors = converge(apps={"db": wish, "shared": "", "web": "10.30.0.40"})
    assert list(errors) == ["db"]
    assert "10.30.0.20 was reserved by the MAAS user `alice`, so `admin` cannot release it" in errors["db"]
    assert site.held == {"db.maas": ["10.30.0.20"], "alias.maas": ["10.30.0.30"], "web.maas": ["10.30.0.40"]}


def test_a_host_moves_with_a_key_that_may_not_name_addresses(converge, salt, site, maas):
    salt.config["maas"] = maas.settings | {"token": maas.token_of("alice")}
    assert converge(apps={"db": "10.30.0.20"}) == converge(apps={"db": "10.30.0.21"}) == {}
    assert site.held == {"db.maas": ["10.30.0.21"]}


def test_addresses_pass_along_a_chain_but_not_round_a_circle(converge, site):
    for name, last in {"a": 10, "b": 11, "c": 12, "x": 20, "y": 21}.items():
        site.reserve(name, f"10.30.0.{last}")
    errors = converge(
        apps={"a": "10.30.0.11", "b": "10.30.0.12", "c": "", "x": "10.30.0.21", "y": "10.30.0.20"}
    )
    assert [errors["x"][:28], errors["y"][:28]] == [
        "10.30.0.21 is held by y.maas",
        "10.30.0.20 is held by x.maas",
    ]
    assert {fqdn[0]: ips for fqdn, [ips] in site.held.items()} == {
        "a": "10.30.0.11",
        "b": "10.30.0.12",
        "x": "10.30.0.20",
        "y": "10.30.0.21",
    }


def test_a_host_that_cannot_have_its_address_fails_alone_and_says_why(converge, site, maas):
    site.seed_machine("node1", "10.30.0.11")
    site.reserve("other", "10.30.0.12")
    site.reserve(None, "10.30.0.13")
    maas.post("reservedips/", ip="10.30.0.14", mac_address="52:54:00:aa:00:01")
    maas.post("ipranges/", type="dynamic", start_ip="10.30.0.15", end_ip="10.30.0.19")
    errors = converge(apps={f"h{n}": f"10.30.0.{n}" for n in range(10, 16)} | {"far.nowhere": "auto"})
    reasons = ["node1.maas", "other.maas", "user admin", "52:54:00:aa:00:01", "dynamic range", "no domain"]
    assert [reason in message for reason, message in zip(reasons, errors.values(), strict=True)] == [True] * 6
    assert site.held["h10.maas"] == ["10.30.0.10"]


def test_an_address_taken_since_the_plan_names_its_new_holder(sync, site, maas):
    maas.tap.inject(tap.before(lambda: site.reserve("quick", "10.30.0.9")), reserving)
    report = sync(apps={"db": "10.30.0.9"})
    assert report["changes"] == []
    assert "held by quick.maas" in report["errors"][0]["comment"]


def test_a_machine_of_the_same_name_is_already_right(converge, region, site, maas):
    for number in (1, 2, 3):
        site.seed_machine(f"node{number}", f"10.30.0.1{number}")
    assert converge(apps={"node1": "10.30.0.11", "node2": "auto", "node3": ""}) == {}
    assert (len(maas.tap.requests), site.held) == (3, {})
    assert region.call("get_address_pool") == {"apps": {"node1": "10.30.0.11", "node2": "10.30.0.12"}}


def test_releasing_a_shared_address_leaves_its_other_name(converge, site, maas):
    site.reserve("db", "10.30.0.20")
    maas.post("dnsresources/", fqdn="alias.maas", ip_addresses="10.30.0.20")
    maas.post("dnsresources/", fqdn="both.maas", ip_addresses="10.30.0.20 10.40.0.20")
    assert converge(apps={"db": "", "both": ""}) == {}
    assert site.held == {"alias.maas": ["10.30.0.20"], "both.maas": ["10.40.0.20"]}


def test_an_address_that_passed_to_another_name_is_not_released(sync, site, maas):
    def pass_it_on():
        maas.post("ipaddresses/", op="release", ip="10.30.0.20")
        site.reserve("heir", "10.30.0.20")

    site.reserve("db", "10.30.0.20")
    maas.tap.inject(tap.before(pass_it_on), lambda request: "fqdn" in request.query)
    report = sync(apps={"db": ""})
    assert (report["errors"], report["changes"], site.held) == ([], [], {"heir.maas": ["10.30.0.20"]})


def test_older_extras_get_a_warning_and_stay(sync, region, site, maas):
    for name, ip in [("a", "10.30.0.31"), ("a", "10.30.0.30"), ("b", "10.30.0.40"), ("b", "10.30.0.41")]:
        site.reserve(name, ip)
        later()
    report = sync(apps={"a": "auto", "b": "10.30.0.40"})
    assert [note["comment"][:19] for note in report["warnings"]] == [
        "also has 10.30.0.30",
        "also has 10.30.0.41",
    ]
    assert maas.tap.writes == []
    assert region.call("get_address_pool") == {"apps": {"a": "10.30.0.31", "b": "10.30.0.40"}}


@pytest.mark.parametrize("fixed", ["10.30.0.41", "10.30.0.42"])
def test_a_fixed_address_does_not_cost_a_host_its_older_extras(sync, region, site, fixed):
    for ip in ("10.30.0.40", "10.30.0.41"):
        site.reserve("db", ip)
        later()
    report = sync(apps={"db": fixed})
    assert (report["errors"], report["warnings"][0]["comment"][:19]) == ([], "also has 10.30.0.40")
    assert site.held == {"db.maas": sorted({"10.30.0.40", "10.30.0.41", fixed})}
    assert region.call("get_address_pool") == {"apps": {"db": fixed}}


def test_a_name_without_an_address_gets_one(converge, site, maas):
    maas.post("dnsresourcerecords/", fqdn="db.maas", rrtype="TXT", rrdata="kept")
    assert converge(apps={"db": "10.30.0.9"}) == converge(apps={"db": ""}) == {}
    assert [record["rrdata"] for record in maas.get("dnsresourcerecords/")] == ["kept"]
    assert site.held == {"db.maas": []}


FAULTS = {
    "hang up": tap.hang_up,
    "lost reply": tap.lose_reply,
    "500 after the write": tap.answer(Reply(500, b"oops"), after_write=True),
    "cut short": tap.cut_short,
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("skip", range(5))
def test_a_fault_at_any_write_is_reported_truly_and_leaves_no_second_address(sync, site, maas, fault, skip):
    site.reserve("moved", "10.30.0.200")
    site.reserve("gone", "10.30.0.201")
    later()
    maas.tap.inject(FAULTS[fault], lambda request: request.is_write, skip=skip)
    report = sync(apps={"moved": "10.30.0.254", "gone": "", "any": "auto"})
    assert (report["errors"], len(report["changes"]), maas.tap.unspent) == ([], 4, 0)
    assert site.held == {"moved.maas": ["10.30.0.254"], "any.maas": ["10.30.0.2"]}
    assert report["changes"][-1]["new"] == {"address": "10.30.0.2"}


@pytest.mark.parametrize("is_reply_lost", [False, True])
def test_the_sync_that_came_second_gives_up_its_own_address(sync, site, maas, is_reply_lost):
    def rival_first(forward):
        with maas.overlapping():
            site.reserve("db", "10.30.0.77")
            later()
            reply = forward()
        return None if is_reply_lost else reply

    maas.tap.inject(rival_first, reserving)
    report = sync(apps={"db": "auto"}, storage={"db": "auto"})
    assert report["errors"] == []
    assert site.held == {"db.maas": ["10.30.0.77", "10.40.0.2"]}
    assert report["changes"][0]["new"] == {"address": "10.30.0.77"}


def test_a_release_that_keeps_losing_a_race_gives_up(sync, site, maas):
    def rival_first(forward):
        site.reserve("db", "10.30.0.77")
        later()
        return forward()

    maas.tap.inject(rival_first, reserving)
    lost = tap.answer(Reply(409, b"<html>Conflict Error</html>", {"Retry-After": "5"}))
    maas.tap.inject(lost, lambda request: request.action == "release", times=300)
    assert "409" in sync(apps={"db": "auto"})["errors"][0]["comment"]
    assert 1 <= sum(write.action == "release" for write in maas.tap.writes) <= 9


def test_the_sync_that_came_first_leaves_the_rival_s_address_alone(sync, site, maas):
    def rival_second(forward):
        reply = forward()
        later()
        site.reserve("db", "10.30.0.77")
        return reply

    maas.tap.inject(rival_second, reserving)
    assert "10.30.0.77" in sync(apps={"db": "auto"})["warnings"][0]["comment"]
    assert site.held == {"db.maas": ["10.30.0.2", "10.30.0.77"]}


def test_a_write_that_lands_after_its_repeat_is_given_up(sync, site, maas):
    maas.tap.inject(tap.hang_up, reserving)
    lands = tap.before(lambda: (later(), site.reserve("db")))
    maas.tap.inject(lands, lambda request: request.target.endswith("dnsresources/"), skip=1)
    assert sync(apps={"db": "auto"})["errors"] == []
    assert site.held == {"db.maas": ["10.30.0.2"]}


def test_two_syncs_at_once_leave_one_address_for_each_host(site, maas):
    pillar = site.pillar(apps={f"h{n}": "auto" if n % 3 else f"10.30.0.{200 + n}" for n in range(18)})
    with maas.overlapping(), ThreadPoolExecutor(2) as threads:
        reports = list(threads.map(lambda _: apply_pool(call_with(maas, pillar)), range(2)))
    assert [report["errors"] for report in reports] == [[], []]
    assert {fqdn: len(ips) for fqdn, ips in site.held.items()} == {f"h{n}.maas": 1 for n in range(18)}


def test_fifty_hosts_take_few_requests_and_list_no_machines(sync, maas):
    hosts = {f"h{n}": "auto" if n % 2 else f"10.30.0.{100 + n}" for n in range(50)}
    assert len(sync(apps=hosts)["changes"]) == 50
    assert len(maas.tap.requests) == 56
    assert not any("machines" in request.path for request in maas.tap.requests)
    sync(apps=hosts)
    assert len(maas.tap.requests) == 2


@pytest.mark.parametrize(
    ("hosts", "reason"),
    [
        *(
            (f"db: {typed}", "is not an IP address")
            for typed in ["10.30.0.256", "10.30.0", "10.30", "20", "l0.30.0.2", "10,30,0,2", "10.30.0.2/24"]
        ),
        *((f"db: {typed}", "is not an IP address") for typed in ["fe80::g", "no", "' '", "'${_param:ip}'"]),
        ("db: 10.31.0.2", "outside 10.30.0.0/24"),
        ("db: 10.30.0.2\nweb: 10.30.0.2", "10.30.0.2 is declared twice"),
        ("db: auto\nDB: ''", "db is declared twice"),
        ("db: auto\ndb.maas: ''", "db.maas is declared twice"),
        ("a&b=c: auto", "not a DNS name"),
        ("on: auto", "quote it"),
    ],
)
def test_bad_input_stops_the_whole_pool(sync, maas, hosts, reason):
    report = sync(apps=yaml.safe_load(hosts), storage={"fine": "auto"})
    assert reason in report["errors"][0]["comment"]
    assert maas.tap.writes == []


def test_the_pool_s_shape_is_checked_without_a_server(region, salt, maas):
    def problems(pool, **cidrs):
        salt.pillar = {"address_pool": pool, "cluster_networks": cidrs}
        return " ".join(region.errors(region.call("validate")).values())

    hosts, cidr = {"pool": {"a": "auto"}}, {"cidr": "10.30.0.0/24", "gateway": "theirs"}
    assert problems({"apps": hosts, "external": 7}, apps=cidr, unused="theirs") == ""
    assert "did you mean `apps`" in problems({"app": hosts}, apps=cidr)
    assert "no `pool`" in problems({"apps": {"a": "auto"}}, apps=cidr)
    assert "should be a mapping" in problems(["apps"])
    assert maas.tap.requests == []


def test_other_services_get_what_maas_holds_now(site, maas):
    for name, ip in {"db": "10.30.0.20", "retired": "10.30.0.21", "stranger": "10.30.0.22"}.items():
        site.reserve(name, ip)
    call = call_with(maas, site.pillar(apps={"db": "10.30.0.99", "retired": "", "new": "auto"}))
    assert pool_hosts(call, "apps") == [("db", "10.30.0.20")]
    with pytest.raises(InfraError, match="no network `app`; did you mean `apps`"):
        pool_hosts(call, "app")


def test_the_pool_s_names_are_never_pruned(region, salt, site):
    site.reserve("db", "10.30.0.20")
    site.reserve("stray", "10.30.0.21")
    salt.pillar = site.pillar(apps={"DB.": "a mistake, 1.2"})
    region.converge({"region": {"domains": {"maas": {"prune": True, "records": {}}}}})
    report = region.converge({"region": {"subnets": {"10.20.0.0/24": {}}}, "prune": ["subnets"]})
    assert [change["old"]["cidr"] for change in report["changes"]] == ["10.40.0.0/24", "2001:db8::/64"]
    assert site.held == {"db.maas": ["10.30.0.20"]}
