"""`infra.validate`, `plan`, `apply` and `managed`, without a saved plan."""

import threading

import pytest
from salt.exceptions import CommandExecutionError

from sandbox import tap
from sandbox.server import Reply
from tests.infra.pillars import LINKED, ip_set, pool, subnet


def actions(report):
    return [(change["action"], change["path"]) for change in report["changes"]]


def test_linked_services_converge_in_one_run_and_the_plan_says_what_it_cannot_know(site):
    plan = site.call("plan", LINKED)
    assert (plan["errors"], site.writes) == ([], [])
    assert actions(plan) == [
        ("create", "maas:region:subnets:apps"),
        ("reserve", "address_pool:apps:pool:db"),
        ("reserve", "address_pool:apps:pool:web"),
        ("read", "wafv2:ip_sets:office"),
    ]
    site.converge(LINKED)
    reserved = sorted(f"{held['ip']}/32" for held in site.maas.get("ipaddresses/"))
    assert (site.addresses("office"), len(reserved)) == (reserved, 2)
    assert (site.converge(LINKED)["changes"], site.writes) == ([], [])


def test_a_source_that_is_about_to_change_is_known_after_the_run(site):
    site.converge(LINKED)
    more = LINKED | pool(db="10.30.0.20", web="auto", cache="10.30.0.21")
    assert actions(site.call("plan", more))[-1] == ("read", "wafv2:ip_sets:office")
    site.converge(more)
    assert "10.30.0.21/32" in site.addresses("office")


def test_the_plan_shows_what_is_declared_beside_a_source_that_has_no_hosts_yet(site):
    pillar = LINKED | ip_set("192.0.2.0/24", addresses_from={"address_pool": "apps"})
    (warning,) = site.save(pillar)["warnings"]
    assert (warning["path"], warning["new"]) == ("wafv2:ip_sets:office", {"addresses": ["192.0.2.0/24"]})
    assert site.call("show", file=site.file)["warnings"] == [warning]
    assert (site.apply_saved()["warnings"], "192.0.2.0/24" in site.addresses("office")) == ([], True)


@pytest.mark.parametrize("hosts", [{"db": "10.30.0.21"}, {"db": "", "web": "10.30.0.21"}])
def test_a_saved_plan_can_replace_the_only_address_of_a_source(site, hosts):
    site.converge(LINKED | pool(db="10.30.0.20"))
    plan = site.save(LINKED | pool(**hosts))
    assert [it["old"] for it in plan["changes"] if it["kind"] == "ip_set"] == [
        {"addresses": ["10.30.0.20/32"]}
    ]
    assert (site.apply_saved()["errors"], site.addresses("office")) == ([], ["10.30.0.21/32"])


@pytest.mark.parametrize("released", ["in the run", "before the plan", "by a stopped apply"])
def test_a_saved_plan_replaces_all_hosts_of_a_source(site, released):
    def release():
        site.converge(LINKED | pool(db=""), only="address_pool:*")

    site.converge(LINKED | pool(db="10.30.0.20"))
    if released == "before the plan":
        release()
    plan = site.save(wanted := LINKED | pool(db="", web="auto"))
    (shown,) = (it for it in plan["changes"] if it["kind"] == "ip_set")
    assert (shown["old"], plan["warnings"]) == ({"addresses": ["10.30.0.20/32"]}, [])
    if released == "by a stopped apply":
        release()
    assert (site.apply_saved(wanted)["errors"], site.addresses("office")) == ([], ["10.30.0.2/32"])
    assert (site.apply_saved()["errors"], site.writes) == ([], [])


@pytest.mark.parametrize("is_saved", [False, True])
@pytest.mark.parametrize("status", [400, 401])
def test_a_set_keeps_its_addresses_if_the_new_hosts_do_not_come(site, is_saved, status):
    """With 401 MAAS refuses all that follows its first write, so the pool is not even planned."""
    site.converge(LINKED | pool(db="10.30.0.20"))
    site.save(LINKED | subnet("10.30.0.9") | pool(db="", web="auto"))

    def is_refused(request):
        return request.action == "reserve" or (status == 401 and bool(site.maas.tap.writes))

    site.maas.tap.inject(tap.answer(Reply(status, b"no")), is_refused, times=float("inf"))
    report = site.apply_saved() if is_saved else site.call("apply")
    assert (report["result"], site.addresses("office")) == (False, ["10.30.0.20/32"])


def test_replacing_more_hosts_than_max_remove_allows_fails_in_the_plan(site):
    site.converge(LINKED | pool(a="auto", b="auto", c="auto"))
    assert "would remove 3 of 3" in site.call("plan", LINKED | pool(a="", b="", c="", d="auto"))["comment"]


def test_the_plan_warns_when_a_source_only_loses_its_hosts(site):
    site.converge(LINKED | pool(db="10.30.0.20"))
    (warning,) = site.save(LINKED | pool(db=""))["warnings"]
    assert "will fail and stay as it is" in warning["comment"]
    assert (site.apply_saved()["result"], site.addresses("office")) == (False, ["10.30.0.20/32"])


def test_a_source_takes_a_subnet_by_name_even_one_that_the_same_apply_creates(site):
    def pillar(name):
        link = {
            "type": "physical",
            "mac": site.maas.get(f"machines/{web}/")["interface_set"][1]["mac_address"],
        }
        machine = {
            "status": "deployed",
            "interfaces": {"eth1": link | {"subnet": "apps", "ip": "10.30.0.11"}},
        }
        tree = subnet() | ip_set(addresses_from={"maas": {"subnet": name}})
        tree["maas"]["region"]["machines"] = {"web": machine}
        return tree

    web = site.maas.seed_machine("web")
    assert site.save(pillar("apps"))["errors"] == []
    assert (site.apply_saved()["errors"], site.addresses("office")) == ([], ["10.30.0.11/32"])
    assert len(site.maas.get(f"machines/{web}/")["ip_addresses"]) == 2
    site.maas.post("subnets/", cidr="10.31.0.0/24", name="apps")
    for name, words in [
        ("aps", "no subnet `aps`; did you mean `apps`"),
        ("apps", "give one of 10.30.0.0/24, 10.31.0.0/24"),
        ("10.30.0.1/24", "did you mean 10.30.0.0/24"),
        ("", "is not a network"),
    ]:
        assert words in site.call("apply", pillar(name))["comment"]
    assert site.addresses("office") == ["10.30.0.11/32"]


def test_a_subnet_that_nothing_creates_is_an_error_of_the_pool(site):
    assert site.call("plan", pool(db="auto"))["comment"].endswith("MAAS has no subnet 10.30.0.0/24")


@pytest.mark.parametrize("function", ["validate", "plan", "apply"])
def test_bad_input_anywhere_stops_all_before_any_request(site, function):
    report = site.call(function, subnet() | ip_set("nonsense") | pool(db="10.99.0.1"))
    assert [error["path"].partition(":")[0] for error in report["errors"]] == ["address_pool", "wafv2"]
    assert (report["result"], site.maas.tap.requests, site.aws.tap.requests) == (False, [], [])


@pytest.mark.parametrize("function", ["validate", "plan", "apply"])
@pytest.mark.parametrize("pillar", [{}, {"octavia": {"api": {"enabled": True}}, "infra": {"theirs": 1}}])
def test_nothing_declared_fails(site, function, pillar):
    with pytest.raises(CommandExecutionError, match="nothing is declared"):
        site.call(function, pillar)


def test_a_server_that_fails_stops_no_other_service(site):
    site.salt.config["maas"]["token"] = "a:b:c"
    report = site.call("apply", subnet() | ip_set("192.0.2.0/24"))
    assert ([error["path"] for error in report["errors"]], site.addresses("office")) == (
        ["maas"],
        ["192.0.2.0/24"],
    )


def test_the_pool_has_an_error_of_its_own_when_maas_fails(site):
    site.salt.config["maas"]["token"] = "a:b:c"
    errors = site.call("plan", subnet() | pool(db="auto"))["errors"]
    assert [error["path"] for error in errors] == ["maas", "address_pool"]


@pytest.mark.parametrize("is_write", [False, True])
def test_services_run_side_by_side(site, is_write):
    both = threading.Barrier(2, timeout=120)
    for server in site.maas, site.aws:
        server.tap.inject(tap.before(both.wait), when=lambda request: request.is_write == is_write)
    site.converge(subnet() | ip_set("192.0.2.0/24"))
    assert not (both.broken or site.maas.tap.unspent or site.aws.tap.unspent)


def test_the_plan_makes_no_more_requests_than_the_services_own(site):
    site.converge(LINKED)
    site.call("plan")
    together = len(site.maas.tap.requests), len(site.aws.tap.requests)
    site.maas.tap.requests.clear()
    site.aws.tap.requests.clear()
    for function in "maasng.plan", "maasng.apply_address_pool", "wafv2.plan":
        site.salt.call(function, test=True)
    assert together == (len(site.maas.tap.requests), len(site.aws.tap.requests))


def test_only_reaches_across_services_and_into_the_pool(site):
    pillar = subnet() | pool(db="10.30.0.20", web="auto") | ip_set("192.0.2.0/24")
    report = site.converge(pillar, only="maas:*,address_pool:apps:pool:web")
    assert [path for _, path in actions(report)] == ["maas:region:subnets:apps", "address_pool:apps:pool:web"]
    assert site.aws.tap.requests == []
    with pytest.raises(CommandExecutionError, match="`only` matches nothing with wafv3"):
        site.call("apply", only="wafv2:*,wafv3")


def test_profiles_add_other_servers(site, make_maas):
    other = make_maas()
    pillar = subnet() | {"dc2": other.settings | subnet("10.30.0.2")["maas"]}
    site.converge(pillar, profiles={"dc2": "maas"})
    gateways = [
        [it["gateway_ip"] for it in maas.get("subnets/") if it["name"] == "apps"]
        for maas in (site.maas, other)
    ]
    assert gateways == [["10.30.0.1"], ["10.30.0.2"]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"profiles": {"dc3": "maas"}}, "there is no profile `dc3`"),
        ({"profiles": {"dc2": "mass"}}, "did you mean `maas`"),
        ({"profiles": "dc2"}, "should give each pillar key its service"),
        ({"profile": "dc2"}, "takes `profiles`"),
        ({"plna": "x"}, "did you mean `plan`"),
        ({"plan": ""}, "should be the path of a file"),
        ({"plan": None}, "should be the path of a file"),
        ({"save": "site.plan"}, "`save` is an argument of `infra.plan`"),
        ({"only": "site.plan"}, "To name a file, write"),
        ({"fail_on": "drifts"}, "takes `drift` and `undeclared`"),
    ],
)
def test_a_slip_in_an_argument_writes_nothing(site, arguments, message):
    with pytest.raises(CommandExecutionError, match=message):
        site.call("apply", subnet(), **arguments)
    assert site.writes == []


def test_the_state_previews_applies_and_has_a_result_for_each_resource(site):
    site.salt.pillar = LINKED
    assert (site.salt.state("infra.managed", "site", test=True)["result"], site.writes) == (None, [])
    assert site.salt.state("infra.managed", "site", plan=None)["result"] is False
    assert site.writes == []
    result = site.salt.state("infra.managed", "site")
    changed = [sub["name"] for sub in result["sub_state_run"] if sub["changes"]]
    assert (result["result"], changed) == (
        True,
        ["maas:region:subnets:apps", "address_pool", "wafv2:ip_sets:office"],
    )


def test_exit_codes(minion, maas):
    minion.configure(maas=maas.settings)
    minion.set_pillar(subnet(zones={}))

    def code(function, **options):
        return minion.call(function, "--retcode-passthrough", **options).code

    assert [code("infra.plan"), code("infra.plan", detailed_exitcode=True), code("infra.apply")] == [0, 2, 0]
    maas.post("zones/", name="stray")
    assert code("infra.plan", detailed_exitcode=True, fail_on="drift") == 0
    assert [code(function, fail_on="drift,undeclared") for function in ("infra.plan", "maasng.plan")] == [
        2,
        2,
    ]
    minion.set_pillar(subnet("10.99.0.1"))
    assert code("infra.plan", detailed_exitcode=True, fail_on="undeclared") == 1


def test_fail_on_catches_a_hand_edit_until_an_apply_has_undone_it(minion, maas):
    minion.configure(maas=maas.settings)
    minion.set_pillar(subnet())
    maas.post("subnets/", name="apps", cidr="10.30.0.0/24", gateway_ip="10.30.0.99")

    def outcome(function, fail_on="drift"):
        done = minion.printed(function, "--retcode-passthrough", f"fail_on={fail_on}")
        return done.code, done.stdout.splitlines()[-1]

    assert outcome("infra.plan") == (2, "1 to change")
    assert outcome("infra.apply") == (0, "1 changed")
    assert outcome("infra.plan", "drift,undeclared") == (2, "Fails on undeclared objects; nothing to change")


@pytest.mark.parametrize(("key", "collection"), [("tag", "tags"), ("pool", "pools"), ("zone", "zones")])
def test_a_source_may_name_what_the_same_run_creates(site, key, collection):
    site.maas.seed_machine("web01", "Deployed")
    member = {"tags": ["web"]} if key == "tag" else {key: "web"}
    region = {"maas": {"region": {collection: {"web": {}}, "machines": {"web01": member}}}}
    assert (
        "the source cannot be read"
        in site.call("plan", region | ip_set(addresses_from={"maas": {key: "wbe"}}))["comment"]
    )
    plan = site.save(region | ip_set(addresses_from={"maas": {key: "web"}}))
    assert plan["saved"]["known_after_run"] == ["wafv2:ip_sets:office"]
    assert site.apply_saved()["errors"] == []
    assert site.addresses("office") == [f"{ip}/32" for ip in site.maas.get("machines/")[0]["ip_addresses"]]


def test_a_host_that_leaves_hides_no_error_of_another_source(site):
    site.converge(LINKED)
    pillar = LINKED | pool(db="", web="auto")
    pillar["wafv2"] = {
        "ip_sets": {**LINKED["wafv2"]["ip_sets"], "slip": {"addresses_from": {"maas": {"tag": "wbe"}}}}
    }
    assert "wafv2:ip_sets:slip: the source cannot be read" in site.call("plan", pillar)["comment"]
