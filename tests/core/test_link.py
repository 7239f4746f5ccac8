"""A server on a bad day: it hangs, trickles, refuses, or has a proxy that answers in its place."""

import threading

import pytest

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.link import Link
from saltinfra.core.settings import Settings
from sandbox import tap
from sandbox.server import Reply
from tests.fixtures.stalls import stall, stalls_time_out

pytestmark = pytest.mark.usefixtures("simulated_clock")

FOREVER = float("inf")
ZONES = {"region": {"zones": {f"z{number:03}": {} for number in range(200)}}}


def zones_on(maas):
    return {zone["name"] for zone in maas.get("zones/")} - {"default"}


def test_a_reply_that_trickles_ends_at_the_request_timeout(region):
    region.tap.inject(tap.trickle, times=FOREVER)
    report = region.apply({"request_timeout": 0.2, "region": {"zones": {"a": {}}}})
    assert "got no reply" in report["errors"][0]["comment"]
    assert len(region.tap.requests) <= 2


@pytest.mark.parametrize(
    ("fault", "most_requests"),
    [(stall, 12), (tap.hang_up, 70), (tap.answer(Reply(503, b"<html>Down")), 70)],
)
def test_a_dead_server_is_given_up_on_once_and_the_rest_is_listed(region, fault, most_requests):
    region.tap.inject(fault, skip=1, times=FOREVER)
    with stalls_time_out():
        report = region.apply(ZONES)
    assert (report["changes"], len(region.errors(report))) == ([], 200)
    assert any("This run gives up on" in error["comment"] for error in report["errors"])
    assert len(region.tap.requests) <= most_requests


FOUR_KINDS = {"region": {kind: {"a": {}} for kind in ("zones", "tags", "spaces", "domains")}}


def test_reads_that_time_out_together_are_each_tried_again(region):
    together = threading.Barrier(4, timeout=60)

    def stall_together(forward):
        together.wait()
        return stall(forward)

    region.tap.inject(stall_together, times=4)
    with stalls_time_out():
        report = region.plan(FOUR_KINDS)
    assert (report["errors"], len(report["changes"])) == ([], 4)


def test_a_read_that_is_not_attempted_tells_what_went_wrong(simulated_clock):
    """Of reads that are made together, it may be the one whose error is reported."""

    def unanswered():
        raise InfraError("GET zones/ answered 503", Failure.LOST, retry_after=30)

    link = Link(Settings.model_validate({"request_timeout": 10}), {})
    for expected in "gives up on maas", "not attempted.* GET zones/ answered 503":
        with pytest.raises(InfraError, match=expected):
            link.request("maas", "GET zones/", unanswered, is_write=False)


def test_pauses_that_a_dead_server_asks_for_count_towards_giving_up(region, simulated_clock):
    region.tap.inject(tap.answer(Reply(503, headers={"Retry-After": "30"})), skip=1, times=FOREVER)
    assert region.apply(ZONES | {"concurrency": 1})["changes"] == []
    assert simulated_clock() < 600


def test_a_server_that_hangs_only_on_writes_is_given_up_on_too(region):
    region.tap.inject(stall, when=lambda request: request.is_write, times=FOREVER)
    with stalls_time_out():
        report = region.apply(ZONES)
    assert report["errors"][-1]["comment"].startswith("not attempted, because this run gave up on")
    assert len(region.tap.writes) <= 8


def test_the_later_states_of_a_run_leave_a_dead_server_alone_for_a_while(region, simulated_clock):
    region.tap.inject(tap.hang_up, skip=1, times=FOREVER)
    region.apply(ZONES)
    region.tap.clear()
    create = region.salt.function("maasng.create_zone")  # within the same job
    assert ("gave up on" in create("a")["comment"], region.tap.requests) == (True, [])
    simulated_clock.sleep(31)
    assert create("a")["result"] is True


def test_one_broken_endpoint_fails_only_what_needs_it(region, maas):
    region.tap.inject(tap.answer(Reply(504)), when=lambda request: "/tags/" in request.path, times=FOREVER)
    report = region.apply({"region": {"tags": {"web": {}}, "zones": {"a": {}}}})
    assert (list(region.errors(report)), zones_on(maas)) == (["maas:region:tags"], {"a"})


@pytest.mark.parametrize("body", [b"OK", b"", b"{}", b'{"status": "ok"}'])
@pytest.mark.parametrize("zones", [{"new": {}}, {"old": {"description": "x"}}, {"old": {"absent": True}}])
def test_a_proxys_200_is_no_change(region, maas, body, zones):
    region.apply({"region": {"zones": {"old": {}}}})
    before = maas.get("zones/")
    region.tap.inject(tap.answer(Reply(200, body)), when=lambda request: request.is_write, times=FOREVER)
    report = region.apply({"region": {"zones": zones}})
    assert (report["changes"], maas.get("zones/")) == ([], before)
    assert "a proxy may have answered" in report["errors"][0]["comment"]


@pytest.mark.parametrize("body", [b"OK", b"", b"{}"])
def test_a_proxys_200_is_no_listing(region, body):
    region.tap.inject(tap.answer(Reply(200, body)), times=FOREVER)
    (message,) = region.refused({"region": {"zones": {"a": {}}}}).values()
    assert "a proxy may have answered" in message


def test_a_throttled_write_is_waited_out(region, maas):
    region.tap.inject(tap.answer(Reply(429)), when=lambda request: request.is_write, times=20)
    assert (region.apply({"region": {"zones": {"a": {}}}})["errors"], zones_on(maas)) == ([], {"a"})
