"""AWS on a bad day: call rates, changes that have not spread yet, and a proxy that answers in its place."""

import pytest

from sandbox import tap
from sandbox.server import Reply
from tests.fixtures.wafv2 import ALB, BUCKET, from_set, on, refusal, rule, site

FOREVER = float("inf")
GONE = {"absent": True}
BALANCERS = [ALB.replace("/site/", f"/site{n}/") for n in range(30)]


@pytest.fixture
def v2(strict_waf, simulated_clock):
    strict_waf.sim.clock = simulated_clock
    return strict_waf


@pytest.fixture
def classic(runs, strict_aws, simulated_clock, one_session):
    strict_aws.sim.clock = simulated_clock
    api = runs("waf_classic", "waf_classic", strict_aws)
    api.salt.config["waf_classic"]["regional"] = True
    return api


@pytest.mark.parametrize("api", ["v2", "classic"])
def test_thirty_associations_are_paced_to_the_documented_rates(request, api, strict_aws, simulated_clock):
    """In one thread, since the pauses of several add up on the simulated clock."""
    strict_aws.sim.throttling = True
    report = request.getfixturevalue(api).apply(site(associations=BALANCERS) | {"concurrency": 1})
    assert (report["errors"], sorted(strict_aws.sim.associations)) == ([], sorted(BALANCERS))
    assert sum(it.status == 400 for it in strict_aws.tap.requests) <= 3  # once for each operation
    assert simulated_clock() < 150


def test_nothing_is_paced_until_it_is_throttled(v2, simulated_clock):
    v2.converge(site(associations=BALANCERS[:5]))
    assert simulated_clock() == 0


@pytest.mark.parametrize(
    ("code", "operation", "tree"),
    [
        ("WAFAssociatedItemException", "DeleteIPSet", {"ip_sets": {"s": GONE}} | site(rules={"r": GONE})),
        ("WAFAssociatedItemException", "DeleteWebACL", site(absent=True, associations=[ALB])),
        (
            "WAFServiceLinkedRoleErrorException",
            "PutLoggingConfiguration",
            site(logging={"destination": BUCKET}),
        ),
        ("WAFTagOperationException", "TagResource", site(tags={"a": "b"})),
        ("WAFTagOperationException", "CreateIPSet", {"ip_sets": {"t": {"tags": {"a": "b"}}}}),
        ("WAFTagOperationException", "ListTagsForResource", site(tags={"a": "b"})),
    ],
)
def test_a_refusal_that_passes_is_waited_out(v2, simulated_clock, code, operation, tree):
    v2.apply({"ip_sets": {"s": {}}} | site(rules={"r": rule(1, from_set("s"))}, associations=[ALB]))
    preview = v2.plan(tree)
    v2.tap.inject(refusal(code), lambda it: it.action == operation and simulated_clock() < 25, times=FOREVER)
    report = v2.apply(tree)
    assert (report["errors"], report["changes"]) == ([], preview["changes"])
    assert simulated_clock() >= 25
    v2.unchanged(tree)


def test_an_object_that_stays_in_use_fails_after_about_a_minute(v2, simulated_clock):
    v2.apply({"ip_sets": {"s": {}}})
    v2.tap.inject(refusal("WAFAssociatedItemException"), on("DeleteIPSet"), times=FOREVER)
    report = v2.apply({"ip_sets": {"s": GONE}})
    assert ("WAFAssociatedItemException" in str(report["errors"]), report["changes"]) == (True, [])
    assert 60 <= simulated_clock() < 80


def test_classic_waits_for_a_deleted_user_to_let_go(classic, strict_aws):
    office = {"type": "ip", "filters": [{"ip_address": "192.0.2.1"}]}
    classic.apply({"conditions": {"c": office}, "rules": {"r": {"conditions": ["c"]}}})
    classic.tap.inject(refusal("WAFReferencedItemException"), on("DeleteIPSet"), times=3)
    classic.converge({"conditions": {"c": GONE}, "rules": {"r": GONE}})
    assert strict_aws.client("waf-regional").list_ip_sets()["IPSets"] == []


def test_a_resource_is_not_taken_while_classic_does_not_say_whether_it_has_it(v2):
    v2.apply(site())
    v2.tap.inject(tap.hang_up, lambda it: "/waf-regional/" in it.headers["authorization"], times=FOREVER)
    errors = str(v2.apply(site(associations=[ALB]))["errors"])
    assert "GetWebACLForResource" in errors
    assert "`replace: true` attaches it anyway" in errors
    assert v2.sim.associations == {}


def v2_trees(v2):
    sets = {"ip_sets": {"s": {"tags": {"a": "b"}}}, "regex_pattern_sets": {"p": {}}, "rule_groups": {"g": {}}}
    yield sets | site(logging={"destination": BUCKET}, associations=[ALB])
    changed = {kind: {name: {"description": "New"} for name in entries} for kind, entries in sets.items()}
    changed["ip_sets"]["s"]["tags"] = {"c": "d"}
    yield changed | site(description="New", logging=None, associations={ALB: GONE})
    yield {kind: dict.fromkeys(entries, GONE) for kind, entries in sets.items()} | site(absent=True)


def cloudfront_trees(v2):
    v2.configure(scope="CLOUDFRONT")
    distribution = v2.sim.add_distribution()
    yield site(associations=[distribution])
    yield site(associations={distribution: GONE})


def classic_trees(classic):
    conditions = {"c": {"type": "geo", "filters": [{"country": "SE"}]}}
    yield {"conditions": conditions} | site(associations=[ALB])
    yield site(default_action="block", associations={ALB: GONE})
    yield {"conditions": {"c": GONE}} | site(absent=True)


@pytest.mark.slow
@pytest.mark.parametrize("body", [b"", b"OK"])
@pytest.mark.parametrize(
    ("api", "trees"), [("v2", v2_trees), ("v2", cloudfront_trees), ("classic", classic_trees)]
)
def test_no_write_that_a_proxy_answers_is_reported(request, api, trees, body):
    """Each run lets one more write through, so that every write meets the proxy."""
    waf, proxy = request.getfixturevalue(api), tap.answer(Reply(200, body, {"ETag": "1"}))
    for tree in trees(waf):
        tree, left = tree | {"concurrency": 1}, waf.plan(tree)["changes"]
        assert left
        for passed in [0] + [1] * 12:
            waf.tap.inject(proxy, lambda it: it.is_write, skip=passed, times=FOREVER)
            report = waf.apply(tree)
            waf.tap.clear()
            before, left = left, waf.plan(tree)["changes"]
            assert not [change for change in report["changes"] if change in left]
            assert len(report["changes"]) == len(before) - len(left)
            if not left:
                break
            assert "a proxy may have answered" in str(report["errors"])
        assert left == []
