"""What a preview refuses or warns of, beyond the shape of the pillar."""

import pytest

from tests.fixtures.wafv2 import warnings


def condition(type_, **keys):
    return {"conditions": {"c": {"type": type_, "filters": [keys]}}}


def searching(**target):
    return condition("byte", field_to_match="uri", position="exactly", **target)


def regex(*strings):
    return condition(
        "regex", field_to_match="uri", regex_pattern={"name": "p", "regex_strings": list(strings)}
    )


@pytest.mark.parametrize(
    ("tree", "words"),
    [
        (condition("geo", country="uk"), "did you mean `GB`?"),
        (regex("^/admin\n"), "should be one line"),
        ({"rules": {"r": {"metric_name": "All"}}}, "AWS keeps for itself"),
    ],
)
def test_what_aws_refuses_is_found_without_a_server(salt, tree, words):
    (error,) = salt.call("waf_classic.validate", tree)["errors"]
    assert words in error["comment"]


def test_a_target_pasted_in_base64_is_warned_of_and_never_replaces_itself(waf):
    assert "base64 of '/admin'" in warnings(waf.plan(searching(target_string="L2FkbWlu")))
    waf.converge(searching(target_string="/admin"))
    assert "move it to `target_base64`" in str(waf.refused(searching(target_string="L2FkbWlu")))
    waf.converge(searching(target_base64="TDJGa2JXbHU="))
    assert waf.aws.get("ByteMatchSet", "c")["ByteMatchTuples"][0]["TargetString"] == b"L2FkbWlu"


@pytest.mark.parametrize(
    ("tree", "words"),
    [
        (regex(*"abcdefghijk"), "11 patterns in the set"),
        (regex("x" * 71), "71 characters in one pattern"),
        ({"rules": {f"r{n}": {"rate_limit": 100} for n in range(6)}}, "6 rules of type `rate_based`"),
    ],
)
def test_a_quota_that_aws_can_raise_only_warns(waf, tree, words):
    waf.sim.quotas.patterns = 20
    assert warnings(waf.converge(tree)).count(f"makes {words}, and AWS's default quota") == 1
    assert waf.unchanged(tree)["warnings"] == []


def test_a_change_to_a_shared_pattern_set_names_its_undeclared_users(waf):
    waf.apply({"conditions": regex("a")["conditions"] | {"theirs": regex("a")["conditions"]["c"]}})
    assert "also changes the condition `theirs`" in warnings(waf.converge(regex("b")))
