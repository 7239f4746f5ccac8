"""Reads that need nothing from each other are under way together, within `concurrency`."""

import threading
import time
from collections import Counter
from math import inf

import pytest
import yaml

from saltinfra.core.service import Service
from saltinfra.core.settings import Settings
from sandbox.process import ROOT
from sandbox.server import Reply
from sandbox.tap import answer

WIDE = {"concurrency": 16}


def example(name):
    return yaml.safe_load((ROOT / "examples" / f"{name}.yaml").read_text())[name]


def name_of(request):
    """The operation, or else the last part of the path. A later page of a list has a plus."""
    return (request.action or request.path.rstrip("/").rpartition("/")[2]) + "+" * (b"Marker" in request.body)


class Rounds:
    """The tap answers no request of a round until all of that round have come.

    So a client that waits for one of them before it sends another gets an error, whatever the speed.
    """

    def __init__(self, tap, *rounds):
        tap.clear()
        self.tap, self.expected = tap, [name for names in rounds for name in names.split()]
        self.barriers = [self._hold(names.split()) for names in rounds]

    def _hold(self, names):
        barrier = threading.Barrier(len(names), timeout=60)

        def held(forward):
            try:
                barrier.wait()
            except threading.BrokenBarrierError:
                return Reply(401, b"the rest of the round never came")
            return forward()

        self.tap.inject(held, lambda request: name_of(request) in names, times=len(names))
        return barrier

    def were_all(self):
        assert sorted(map(name_of, self.tap.requests)) == sorted(self.expected)
        return not any(barrier.broken for barrier in self.barriers)


@pytest.fixture
def wafv2(runs, strict_aws):
    return runs("wafv2", "wafv2", strict_aws)


@pytest.fixture
def classic(runs, strict_aws, simulated_clock):
    return runs("waf_classic", "waf_classic", strict_aws)


@pytest.fixture
def octavia(runs, project, simulated_clock):
    return runs("octavia", "octavia", project)


def test_maas_lists_every_kind_at_once_and_then_reads_names_and_power(region, simulated_clock):
    tree = example("maas") | WIDE
    assert region.apply(tree)["errors"] == []
    rounds = Rounds(
        region.tap,
        "get_config get_config zones resourcepools tags domains spaces fabrics subnets ipranges machines",
        "dnsresources power_parameters",
    )
    region.unchanged(tree)
    assert rounds.were_all()


def test_the_members_of_all_groups_are_read_together(region):
    for name in "m0", "m1":
        region.server.seed_machine(name, "Ready")
    tree = {"region": {"machine_groups": {"web": {"count": 1}, "db": {"count": 1}}}}
    assert region.apply(tree)["errors"] == []
    rounds = Rounds(region.tap, "tags", "machines machines")
    region.unchanged(tree)
    assert rounds.were_all()


def test_only_reads_nothing_ahead_that_it_leaves_out(region):
    tree = example("maas")
    del tree["region"]["machines"]
    region.apply(tree)
    region.unchanged(tree, only=["maas:region:zones"])
    assert list(map(name_of, region.tap.requests)) == ["zones"]


def test_an_unchanged_pool_is_read_in_one_round_and_has_nothing_planned_twice(salt, maas, strict_aws):
    maas.post("subnets/", cidr="10.30.0.0/24")
    salt.config = {"maas": maas.settings, "wafv2": strict_aws.settings}
    linked = {"ip_sets": {"internal": {"addresses_from": {"address_pool": "apps"}}}}
    salt.pillar = yaml.safe_load((ROOT / "examples/address_pool.yaml").read_text()) | {"wafv2": linked}
    assert salt.call("infra.apply")["errors"] == []

    rounds = Rounds(maas.tap, "domains dnsresources")
    assert salt.call("infra.apply", only=["address_pool*"])["result"]
    assert rounds.were_all()

    strict_aws.tap.clear()
    assert salt.call("infra.apply")["changes"] == []
    assert list(map(name_of, strict_aws.tap.requests)) == ["ListIPSets", "ListIPSets+", "GetIPSet"]


def test_wafv2_reads_all_lists_then_all_objects_then_their_tags_and_logging(wafv2, simulated_clock):
    tree = example("wafv2") | WIDE
    tree["ip_sets"]["office"]["tags"] = {"team": "web"}
    tree["web_acls"]["site"]["logging"] = {"destination": "arn:aws:s3:::aws-waf-logs-site"}
    assert wafv2.apply(tree)["errors"] == []
    rounds = Rounds(
        wafv2.tap,
        "ListIPSets ListRegexPatternSets ListRuleGroups ListWebACLs",
        "ListIPSets+ ListRegexPatternSets+ ListRuleGroups+ ListWebACLs+",
        "GetIPSet GetIPSet GetRegexPatternSet GetRuleGroup GetWebACL",
        "ListTagsForResource ListTagsForResource GetLoggingConfiguration",
    )
    wafv2.unchanged(tree)
    assert rounds.were_all()


def test_classic_reads_all_lists_and_then_all_objects(classic):
    tree = example("waf_classic") | WIDE
    assert classic.apply(tree)["errors"] == []
    filled = ["WebACL", "Rule", "RateBasedRule", "IPSet", "ByteMatchSet", "RegexMatchSet", "RegexPatternSet"]
    empty = ["SqlInjectionMatchSet", "XssMatchSet", "SizeConstraintSet", "GeoMatchSet"]
    rounds = Rounds(
        classic.tap,
        " ".join(f"List{name}s" for name in filled + empty),
        " ".join(f"List{name}s+" for name in filled),
        " ".join(f"Get{name}" for name in filled),
    )
    classic.unchanged(tree)
    assert rounds.were_all()


def test_octavia_reads_all_children_once_it_has_the_load_balancers(octavia):
    tree = example("octavia") | WIDE
    site = tree["loadbalancers"]["site"]
    del site["vip_subnet_id"]
    site |= {"vip_subnet": "apps", "floating_ip": None}
    assert octavia.apply(tree)["errors"] == []
    rounds = Rounds(
        octavia.tap,
        "tokens",
        "loadbalancers subnets",
        "pools listeners healthmonitors l7policies members members floatingips",
        "rules",
    )
    octavia.unchanged(tree)
    assert rounds.were_all()


def test_keystone_gets_a_wrong_password_only_once(octavia):
    tree = {"loadbalancers": {f"lb{n}": {"vip_subnet": f"net{n}"} for n in range(3)}}
    octavia.salt.config["octavia"]["auth"] = octavia.salt.config["octavia"]["auth"] | {"password": "wrong"}
    assert "does not accept the credentials" in octavia.plan(tree)["errors"][0]["comment"]
    assert list(map(name_of, octavia.tap.requests)) == ["tokens"]


@pytest.mark.parametrize("concurrency", [1, 3])
def test_concurrency_bounds_the_reads_of_all_kinds_together(classic, concurrency):
    tree = example("waf_classic") | {"concurrency": concurrency}
    classic.apply(tree)
    under_way, seen = [], []

    def counted(forward):
        under_way.append(None)
        seen.append(len(under_way))
        time.sleep(0.02)  # room for one too many to show
        under_way.pop()
        return forward()

    classic.tap.inject(counted, times=inf)
    classic.unchanged(tree)
    assert max(seen) <= concurrency


def test_a_failed_read_is_reported_in_its_place_and_not_made_again(region):
    tree = {"region": {"zones": {"a": {}}, "machines": {"m0": {}}}}
    region.tap.inject(answer(Reply(403, b"no")), lambda request: name_of(request) == "machines", times=inf)
    report = region.plan(tree)
    assert list(region.errors(report)) == ["maas:region:machines"]
    assert [change["path"] for change in report["changes"]] == ["maas:region:zones:a"]
    assert Counter(map(name_of, region.tap.requests)) == {"zones": 1, "machines": 1}


def test_a_tentative_reference_drops_only_its_own_threads_objections():
    service = Service((), Settings.model_construct(), {})
    with service.tentatively():
        service.objections.append("tentative")
        service.each(lambda objection: service.objections.append(objection), ["meant"])
    assert service.objections == ["meant"]


def test_a_wrong_key_ends_the_reading(region):
    region.tap.inject(answer(Reply(401, b"no")), times=inf)
    report = region.plan(example("maas") | {"concurrency": 1})
    assert (list(region.errors(report)), len(region.tap.requests)) == (["maas"], 1)
