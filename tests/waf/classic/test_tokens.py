"""Change tokens: rival writers, lost replies, and the wait."""

import math
from concurrent.futures import ThreadPoolExecutor

import pytest

from saltinfra.core.operations import Operations
from saltinfra.waf.classic.service import WafClassic
from sandbox import tap
from sandbox.server import Reply

ONE_SET = {"conditions": {"a": {"type": "ip", "filters": [{"ip_address": "192.0.2.1"}]}}}


def refusal(code, status=400):
    return Reply.of_json(status, {"__type": code, "message": "No."})


def named(action):
    return lambda request: request.action == action


def at_once(waf, trees):
    """Each as a process of its own would, sharing nothing but the account."""
    settings = waf.salt.config["waf_classic"]
    with ThreadPoolExecutor(len(trees)) as threads:
        return list(
            threads.map(
                lambda tree: Operations(
                    WafClassic, ("waf_classic",), settings, {}, set(), read_file=None
                ).converge(tree, False),
                trees,
            )
        )


def test_four_writers_each_create_a_set(waf):
    waf.tap.inject(tap.delay(0.05), named("CreateIPSet"), times=4)
    reports = at_once(waf, [{"conditions": {name: {"type": "ip"}}} for name in "abcd"])
    assert [report["errors"] for report in reports] == [[]] * 4
    assert waf.aws.names("IPSet") == list("abcd")
    tries = [(write.json["Name"], write.json["ChangeToken"]) for write in waf.tap.writes]
    assert len(set(tries)) == len(tries)


def test_a_stale_token_is_replaced_after_a_growing_pause_and_not_for_ever(waf, simulated_clock):
    waf.tap.inject(tap.before(lambda: waf.aws.create("XssMatchSet", "rival")), named("CreateIPSet"), times=3)
    waf.converge(ONE_SET)
    assert [write.status for write in waf.tap.writes] == [400, 400, 400, 200, 200]
    assert len({write.json["ChangeToken"] for write in waf.tap.writes}) == 5
    assert simulated_clock() >= 0.35
    waf.tap.inject(tap.answer(refusal("WAFStaleDataException")), named("UpdateIPSet"), times=math.inf)
    assert "WAFStaleDataException 20 times" in str(
        waf.apply({"conditions": {"a": {"filters": []}}})["errors"]
    )


def test_an_object_that_another_run_creates_first_is_adopted(waf):
    waf.tap.inject(tap.before(lambda: waf.aws.create("IPSet", "a")), named("CreateIPSet"))
    report = waf.apply(ONE_SET | {"rules": {"r": {"conditions": ["a"]}}})
    assert [change["action"] for change in report["changes"]] == ["update", "create", "update"]
    assert waf.aws.networks("a") == ["192.0.2.1/32"]
    assert waf.aws.get("Rule", "r")["Predicates"][0]["DataId"] == waf.aws.id("IPSet", "a")


def test_two_applies_at_once_end_with_one_of_each(waf, example):
    reports = at_once(waf, [example, example])
    assert [report["errors"] for report in reports] == [[], []]
    assert sum(write.action.startswith("Create") and write.status == 200 for write in waf.tap.writes) == 7
    waf.unchanged(example)


@pytest.mark.parametrize(
    "fault",
    [tap.lose_reply, tap.hang_up, tap.answer(refusal("WAFInternalErrorException", 500), after_write=True)],
)
def test_a_failed_write_is_followed_by_a_read_and_its_token_is_waited_for(waf, fault):
    for action in ("CreateIPSet", "UpdateIPSet", "DeleteIPSet"):
        waf.tap.inject(fault, named(action))
    report = waf.apply(ONE_SET)
    assert (report["errors"], waf.aws.networks("a")) == ([], ["192.0.2.1/32"])
    assert (len(report["changes"]), len(report["change_tokens"])) == (2, 2)
    report = waf.apply({"conditions": {"a": {"absent": True}}})
    assert (report["errors"], len(report["changes"]), waf.aws.names("IPSet"), waf.tap.unspent) == (
        [],
        1,
        [],
        0,
    )


def test_an_object_that_could_not_be_filled_is_reported_and_not_used(waf, example):
    waf.tap.inject(tap.answer(refusal("AccessDeniedException")), named("UpdateIPSet"))
    report = waf.apply(example)
    actions = [
        it["action"] for it in report["changes"] if it["path"] == "waf_classic:conditions:bad-networks"
    ]
    assert (actions, waf.aws.priorities("site")) == (["create"], {})
    assert "not attempted" in waf.errors(report)["waf_classic:web_acls:site"]


def test_a_run_waits_once_for_all_its_tokens_within_the_call_rates(waf, example, simulated_clock):
    waf.sim.propagation_seconds, waf.sim.throttling = 120, True
    report = waf.apply(example | {"concurrency": 1})
    actions = [request.action for request in waf.tap.requests]
    first_poll = actions.index("GetChangeTokenStatus")
    assert (report["errors"], set(actions[first_poll:])) == ([], {"GetChangeTokenStatus"})
    assert 120 <= simulated_clock() < 240
    polls = [request for request in waf.tap.requests[first_poll:] if request.status == 200]
    assert {poll.json["ChangeToken"] for poll in polls} == set(report["change_tokens"])
    assert len(polls) < 60


def test_the_wait_goes_on_through_internal_errors(waf):
    broken = tap.answer(refusal("WAFInternalErrorException", 500))
    waf.tap.inject(broken, named("GetChangeTokenStatus"), times=12)
    assert (waf.apply(ONE_SET)["errors"], waf.tap.unspent) == ([], 0)


def test_a_timeout_reports_the_change_as_made_and_names_the_token(waf, simulated_clock):
    waf.sim.propagation_seconds = math.inf
    result = waf.state("condition_present", "a", type="ip")
    token = waf.tap.writes[0].json["ChangeToken"]
    assert (result["result"], result["changes"]["type"]["new"]) == (False, "ip")
    assert (
        f"made, but not yet in sync: timed out after 1200 s waiting for change token {token}"
        in result["comment"]
    )
    assert simulated_clock() == pytest.approx(1200, abs=1)


def test_without_waiting_the_tokens_come_back_at_once_for_later(waf, simulated_clock):
    waf.sim.propagation_seconds = 90
    tokens = waf.apply(ONE_SET, wait=False)["change_tokens"]
    assert (len(tokens), simulated_clock()) == (2, 0)
    assert "GetChangeTokenStatus" not in [request.action for request in waf.tap.requests]
    result = waf.state("rule_present", "r", wait="no")
    assert waf.tap.writes[0].json["ChangeToken"] in result["comment"]

    assert f"last saw {tokens[0]} PENDING" in str(
        waf.call("wait_for_change", tokens, wait_timeout=30)["errors"]
    )
    assert waf.call("wait_for_change", ",".join(tokens)) == {
        "result": True,
        "errors": [],
        "change_tokens": tokens,
    }
    assert simulated_clock() >= 90
    assert "WAFNonexistentItemException" in str(waf.call("wait_for_change", "mistyped")["errors"])
