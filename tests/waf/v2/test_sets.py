"""IP sets, pattern sets, tags, sources of addresses, and the functions for an incident."""

import pytest
import yaml
from salt.exceptions import CommandExecutionError

from sandbox import tap
from tests.fixtures.wafv2 import from_set, on, refusal, rule, site, warnings

A, B, C = "192.0.2.1/32", "192.0.2.2/32", "192.0.2.3/32"
PATH = "wafv2:ip_sets:s"


def ip_set(**keys):
    return {"ip_sets": {"s": keys}}


def addresses(waf, name="s"):
    return sorted(waf.held("IPSet", name)["Addresses"])


def test_addresses_are_replaced_unless_the_set_is_add_only(waf):
    waf.apply(ip_set(addresses=[A, B], description="Kept as it is"))
    waf.converge(ip_set(addresses="192.0.2.3, 192.0.2.3/32", exclusive=False))
    assert addresses(waf) == [A, B, C]
    (change,) = waf.converge(ip_set(addresses=[A]))["changes"]
    assert (change["old"], change["new"]) == ({"addresses": [A, B, C]}, {"addresses": [A]})
    assert (addresses(waf), waf.held("IPSet", "s")["Description"]) == ([A], "Kept as it is")


def test_a_set_is_emptied_and_its_description_cleared(strict_waf):
    strict_waf.apply(ip_set(addresses=["2001:db8::1"], description="Old words"))
    strict_waf.converge(ip_set(addresses=[], description=None))
    held = strict_waf.held("IPSet", "s")
    assert (held["Addresses"], held["Description"], held["IPAddressVersion"]) == ([], "", "IPV6")


def test_a_large_set_shows_counts_and_the_first_few(strict_waf):
    networks = [f"10.0.{n}.0/24" for n in range(100, 200)]
    strict_waf.apply(ip_set(addresses=networks[:80]))
    changes = strict_waf.state("ip_set_present", "s", addresses=networks[1:])["changes"]["addresses"]
    assert changes["old"] == {"count": 80, "removed": "1: 10.0.100.0/24"}
    assert changes["new"] == {"count": 99, "added": f"20: {', '.join(networks[80:90])} and 10 more"}


def test_aws_expanding_ipv6_is_no_change(strict_waf):
    strict_waf.converge(ip_set(addresses=["2001:DB8::/32"]))
    assert addresses(strict_waf) == ["2001:0db8:0000:0000:0000:0000:0000:0000/32"]


def test_another_family_takes_replace(strict_waf):
    strict_waf.apply(ip_set(addresses=[A]))
    other = {"addresses": ["2001:db8::/32"], "exclusive": False}
    assert "`ip_address_version` is 'IPV4'" in strict_waf.refused(ip_set(**other))[PATH]
    strict_waf.converge(ip_set(**other, replace=True))
    assert strict_waf.written == ["DeleteIPSet", "CreateIPSet"]


def test_another_writers_address_survives_a_lock_conflict(waf):
    waf.apply(ip_set(addresses=[]))
    waf.tap.inject(tap.before(lambda: waf.edit("IPSet", "s", Addresses=[B])), on("UpdateIPSet"))
    (change,) = waf.apply(ip_set(addresses=[A], exclusive=False))["changes"]
    assert (addresses(waf), change["old"]) == ([A, B], {"addresses": [B]})


def test_endless_conflicts_end_in_a_failure(strict_waf, simulated_clock):
    strict_waf.apply(ip_set(addresses=[]))
    rival = tap.before(lambda: strict_waf.edit("IPSet", "s", Addresses=[B]))
    strict_waf.tap.inject(rival, on("UpdateIPSet"), times=float("inf"))
    report = strict_waf.apply(ip_set(addresses=[A]))
    assert "gave up after 9 tries" in strict_waf.errors(report)[PATH]
    assert (report["changes"], len(strict_waf.tap.writes)) == ([], 9)


def test_a_set_in_use_is_deleted_only_after_its_rule(waf):
    waf.apply(ip_set() | site(rules={"r": rule(1, from_set("s")), "other": rule(2)}))
    assert "the rule `r` of the web ACL `site`" in waf.refused(ip_set(absent=True))[PATH]
    assert PATH in waf.refused(ip_set(absent=True) | site(rules={"r": rule(1, from_set("s"))}))
    waf.converge(ip_set(absent=True) | site(rules={"r": {"absent": True}}))
    assert (waf.written, waf.names("IPSet")) == (["UpdateWebACL", "DeleteIPSet"], [])


def test_a_set_that_a_new_rule_names_by_arn_is_not_deleted(strict_waf):
    strict_waf.apply(ip_set())
    by_arn = {"ip_set_reference_statement": {"arn": strict_waf.held("IPSet", "s")["ARN"]}}
    report = strict_waf.plan(ip_set(absent=True) | site(rules={"r": rule(1, by_arn)}))
    assert "which this run deletes" in strict_waf.errors(report)["wafv2:web_acls:site:rules:r"]


@pytest.mark.parametrize("tree", [ip_set(absent=True), {"ip_sets": {}, "prune": ["ip_sets"]}])
def test_what_is_already_gone_counts_as_done(strict_waf, tree):
    strict_waf.apply(ip_set())
    address = {key: strict_waf.held("IPSet", "s")[key] for key in ("Name", "Id", "LockToken")}
    rival = tap.before(lambda: strict_waf.direct("DeleteIPSet", Scope="REGIONAL", **address))
    strict_waf.tap.inject(rival, on("GetIPSet"))
    strict_waf.unchanged(tree)
    assert strict_waf.tap.unspent == 0


def test_a_set_stays_if_the_acl_that_was_to_let_go_of_it_fails(strict_waf):
    strict_waf.apply(ip_set() | site(rules={"r": rule(1, from_set("s"))}))
    errors = strict_waf.refused(ip_set(absent=True) | site(rules={"r": rule(1, from_set("nowhere"))}))
    assert "there is no IP set `nowhere`" in errors["wafv2:web_acls:site:rules:r"]
    assert "not attempted" in errors[PATH]


def test_tags_are_replaced_whole_and_read_only_where_declared(waf):
    waf.apply(ip_set(tags={"Team": "web", "old": "x"}))
    waf.unchanged(ip_set())
    assert waf.asked == {"ListIPSets", "GetIPSet"}
    waf.converge(ip_set(tags=[{"Key": "Team", "Value": "db"}, {"Key": "cost_Centre", "Value": 7}]))
    assert waf.tags("IPSet", "s") == {"Team": "db", "cost_Centre": "7"}


def test_an_undeclared_tag_of_the_suite_is_kept(waf):
    waf.apply(ip_set(tags={"salt-until": "noon", "old": "x"}))
    waf.converge(ip_set(tags={}))
    assert waf.tags("IPSet", "s") == {"salt-until": "noon"}


def test_tags_that_cannot_be_read_fail_the_whole_entry(strict_waf):
    strict_waf.apply(ip_set())
    strict_waf.tap.inject(refusal("AccessDeniedException"), on("ListTagsForResource"), times=float("inf"))
    assert "ListTagsForResource" in strict_waf.refused(ip_set(addresses=[A], tags={"team": "web"}))[PATH]


def test_tags_are_written_although_the_update_is_refused(strict_waf):
    strict_waf.apply(ip_set())
    strict_waf.tap.inject(refusal("AccessDeniedException"), on("UpdateIPSet"))
    assert not strict_waf.apply(ip_set(addresses=[A], tags={"team": "web"}))["result"]
    assert (addresses(strict_waf), strict_waf.tags("IPSet", "s")) == ([], {"team": "web"})


def test_an_incident_edit_is_safe_beside_another_writer(waf):
    waf.apply(ip_set(addresses=["198.51.100.0/24"]))
    assert waf.call("add_addresses", "s", "192.0.2.1", test=True)["changes"]
    assert waf.tap.writes == []
    rival = tap.before(lambda: waf.edit("IPSet", "s", Addresses=[B, "198.51.100.0/24"]))
    waf.tap.inject(rival, on("UpdateIPSet"))
    assert "nothing was checked" in warnings(waf.call("add_addresses", "s", "192.0.2.1,192.0.2.3"))
    (warning,) = waf.call("remove_addresses", "s", [C, "198.51.100.7"])["warnings"]
    assert addresses(waf) == [A, B, "198.51.100.0/24"]
    assert "still cover 198.51.100.7/32" in warning["comment"]


@pytest.mark.parametrize(
    ("function", "pillar", "words"),
    [
        ("add", ip_set(addresses=[A]), f"removes {B} again; add that to the set's `addresses`, or give"),
        ("add", ip_set(addresses=[A], exclusive=False) | site(typo=1), None),
        ("add", ip_set(addresses=[A, B]), None),
        ("add", {"ip_sets": [{"Name": "s", "Addresses": [A]}]}, f"removes {B} again"),
        ("add", ip_set(addresses=["nonsense"]), "not known whether a highstate undoes this"),
        ("add", {"prune": ["ip_sets", "web_acls"], "ip_sets": {"t": {}}}, "deletes the set, by `prune`"),
        ("remove", ip_set(addresses=[B], exclusive=False), f"adds {B} again"),
        ("remove", ip_set(addresses=[A]), None),
    ],
)
def test_an_incident_edit_warns_where_the_pillar_would_undo_it(strict_waf, function, pillar, words):
    strict_waf.apply(ip_set(addresses=[A] if function == "add" else [A, B]))
    strict_waf.salt.pillar = {"wafv2": pillar}
    report = strict_waf.call(f"{function}_addresses", "s", B)
    assert (report["result"], addresses(strict_waf)) == (True, [A, B] if function == "add" else [A])
    said = [it["comment"] for it in report["warnings"] if "never_contains" not in it["comment"]]
    assert [words in comment for comment in said] == [True] * bool(words)


def test_an_incident_edit_refuses_what_the_set_cannot_hold(strict_waf):
    strict_waf.apply(ip_set())
    with pytest.raises(CommandExecutionError, match=r"did you mean 192\.0\.2\.64/29"):
        strict_waf.call("add_addresses", "s", "192.0.2.66/29")
    for name, address, words in [("s", "2001:db8::1", "an IPV4 set"), ("t", A, "there is no IP set `t`")]:
        assert words in strict_waf.call("add_addresses", name, address)["errors"][0]["comment"]
    assert addresses(strict_waf) == []


@pytest.fixture
def fleet(strict_waf, maas):
    """The addresses of five Deployed machines, of which the first is also tagged `canary`."""
    strict_waf.salt.config |= {"maas": maas.settings}
    for n in range(5):
        maas.seed_machine(f"web{n}", "Deployed", tags=["web"] + ["canary"] * (n == 0))
    maas.seed_machine("spare", "Ready", tags=["web", "idle"])
    machines = sorted(maas.get("machines/", status="deployed"), key=lambda machine: machine["hostname"])
    return [f"{machine['ip_addresses'][0]}/32" for machine in machines]


def test_a_source_adds_to_the_declared_addresses_and_never_empties_the_set(strict_waf, fleet):
    def tree(tag, **limits):
        return ip_set(addresses=[A], addresses_from={"maas": {"tag": tag}, **limits})

    strict_waf.converge(tree("web"))
    assert addresses(strict_waf) == sorted([A, *fleet])
    strict_waf.unchanged(tree("web"), only=f"{PATH}:*")
    assert "would remove 4 of 6" in strict_waf.refused(tree("canary"))[PATH]
    assert "cannot be read" in strict_waf.refused(tree("misspelt"))[PATH]
    assert strict_waf.plan(tree("idle"))["changes"][0]["new"] == {"hosts": "(known after the run)"}
    assert "yields 0 hosts" in strict_waf.errors(strict_waf.apply(tree("idle")))[PATH]
    other_family = ip_set(ip_address_version="IPV6", replace=True, addresses_from={"maas": {"tag": "web"}})
    assert "yields 0 hosts" in strict_waf.errors(strict_waf.apply(other_family))[PATH]
    assert addresses(strict_waf) == sorted([A, *fleet])
    strict_waf.converge(tree("canary", max_remove="100%"))
    assert addresses(strict_waf) == sorted([A, fleet[0]])


def test_the_address_pool_is_admitted(strict_waf, maas):
    maas.post("ipaddresses/", op="reserve", ip="10.20.0.20", hostname="db-vip")
    strict_waf.salt.config |= {"maas": maas.settings}
    strict_waf.salt.pillar = yaml.safe_load("""
        cluster_networks: {apps: {cidr: 10.20.0.0/24}}
        address_pool: {apps: {pool: {db-vip: 10.20.0.20}}}
    """)
    strict_waf.converge(ip_set(addresses_from={"address_pool": "apps"}))
    assert addresses(strict_waf) == ["10.20.0.20/32"]
