import random
import threading

import pytest

from saltinfra.core.apply import Applier
from saltinfra.core.bundles import all_or_nothing, goes_ahead, in_turn, retried
from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.plan import Bundle, Change, Failed, Note, Order, Outcome, Step
from saltinfra.core.report import Report
from saltinfra.core.wait import Wait

pytestmark = pytest.mark.usefixtures("simulated_clock")


def step(name, write=lambda: None, **options):
    return Step((name,), [Change((name,), "thing", "create")], write, gives=[name], **options)


def fail(failure=Failure.REFUSED):
    def write():
        raise InfraError("no", failure)

    return write


def run(plan, test=False, concurrency=4, timeout=60):
    report = Report(test)
    Applier(report, concurrency, timeout).run(plan)
    data = report.as_data()
    return [c["path"] for c in data["changes"]], {e["path"]: e["comment"] for e in data["errors"]}


@pytest.mark.parametrize("seed", range(20))
def test_random_graphs_run_in_order_and_a_failure_stops_only_its_dependants(seed):
    draw, ran = random.Random(seed), []
    names = [str(number) for number in range(30)]
    needs = {name: draw.sample(names[:at], min(at, draw.randrange(3))) for at, name in enumerate(names)}
    broken = set(draw.sample(names, 2))
    doomed = set(broken)
    for name in names:
        if doomed.intersection(needs[name]):
            doomed.add(name)
    plan = [
        step(
            n,
            fail() if n in broken else lambda n=n: ran.append(n),
            needs=needs[n],
            lane=draw.choice([None, 1]),
        )
        for n in draw.sample(names, len(names))
    ]
    made, errors = run(plan)
    assert (set(errors), set(ran)) == (doomed, set(names) - doomed)
    assert made == [s.path[0] for s in plan if s.path[0] not in doomed]
    assert all(ran.index(need) < ran.index(name) for name in ran for need in needs[name])


def test_a_preview_runs_nothing_and_leaves_out_what_a_failed_entry_blocks():
    plan = [
        Failed(("a",), InfraError("no"), ["a"]),
        step("b", fail(), needs=["a"]),
        step("c", fail(), after=["a"]),
    ]
    assert run(plan, test=True) == (["c"], {"a": "no", "b": "not attempted, because a failed"})


def test_threads_are_used_up_to_the_bound():
    meeting, threads = threading.Barrier(3, timeout=120), set()

    def write():
        threads.add(threading.get_ident())
        meeting.wait()

    made, errors = run([step(str(number), write) for number in range(9)], concurrency=3)
    assert (len(made), errors, len(threads)) == (9, {}, 3)


def test_a_lane_is_held_through_a_wait_and_survives_a_failure(simulated_clock):
    times = []

    def wait():
        yield Wait("it", lambda keys: {"k": simulated_clock()}, "k", lambda now: now > 5)

    plan = [step("a", then=wait, lane=1), step("b", fail(), lane=1)]
    plan.append(step("c", lambda: times.append(simulated_clock()), lane=1))
    assert run(plan) == (["a", "c"], {"b": "no"})
    assert times[0] > 5


def test_a_lane_whose_wait_timed_out_is_not_waited_for_again(simulated_clock):
    def wait():
        yield Wait("it", lambda keys: {}, "k", lambda seen: False)

    made, errors = run([step(str(n), then=wait, lane=1) for n in range(50)] + [step("free")], timeout=60)
    assert (made, errors["49"]) == (["0", "free"], "not attempted, because 0 failed")
    assert simulated_clock() < 61


def test_one_poll_serves_every_wait_and_backs_off(simulated_clock):
    polls = []

    def poll(keys):
        polls.append(keys)
        return dict.fromkeys(keys, simulated_clock())

    def wait(key):
        return lambda: iter([Wait("it", poll, key, lambda now: now > 600)])

    made, errors = run([step(str(n), then=wait(n)) for n in range(50)], concurrency=2, timeout=3600)
    assert (len(made), errors, len(polls[-1])) == (50, {}, 50)
    assert len(polls) < 70
    assert simulated_clock() < 616


def test_a_timeout_says_what_it_last_saw_and_keeps_the_change(simulated_clock):
    wait = Wait("web01 to deploy", lambda keys: {"k": "Deploying"}, "k", lambda seen: False)
    made, errors = run([step("a", then=lambda: iter([wait])), step("b", needs=["a"])], timeout=90)
    assert (made, errors["a"]) == (
        ["a"],
        "timed out after 90 s waiting for web01 to deploy; last saw Deploying."
        " To wait longer, raise `wait_timeout`",
    )
    assert simulated_clock() == pytest.approx(90)


@pytest.mark.parametrize(("failure", "errors"), [(Failure.LOST, 0), (Failure.REFUSED, 1)])
def test_a_wait_outlasts_only_a_passing_error(failure, errors):
    answers = iter([fail(failure), lambda: {"k": True}])
    wait = Wait("it", lambda keys: next(answers)(), "k", bool)
    assert len(run([step("a", then=lambda: iter([wait]))])[1]) == errors


def test_a_deferred_step_shows_its_forecast_and_reports_what_it_did():
    def plan(*expansion):
        forecast = [Change(("forecast",), "thing", "create")]
        return [
            Step(("later",), forecast, then=lambda: iter([in_turn(expansion)]), gives=["later"]),
            step("z", needs=["later"]),
        ]

    assert run(plan(step("x")), test=True) == (["forecast", "z"], {})
    assert run(plan(step("x"), step("y"))) == (["x", "y", "z"], {})
    made, errors = run(plan(step("x", fail()), step("y")))
    assert (made, errors["z"]) == ([], "not attempted, because x failed")


@pytest.mark.parametrize(
    ("failure", "writes"),
    [
        (Failure.REFUSED, 1),
        (Failure.STALE, 1),
        (Failure.CRASHED, 1),
        (Failure.LOST, 4),
        (Failure.CONFLICT, 9),
    ],
)
def test_a_write_that_keeps_failing_is_sent_a_bounded_number_of_times(failure, writes):
    sent = []

    def plan():
        yield step("a", lambda: (sent.append(1), fail(failure)()))

    made, errors = run([retried(plan)])
    assert (made, len(sent), errors["a"][-2:]) == ([], writes, "no")


def test_a_step_without_changes_is_bounded_too():
    sent = []

    def plan():
        yield Step(("a",), write=lambda: (sent.append(1), fail(Failure.CONFLICT)()))

    assert (run([retried(plan)])[1], len(sent)) == ({"a": "gave up after 9 tries: no"}, 9)


def test_a_busy_server_is_tried_until_the_time_is_up(simulated_clock):
    def plan():
        yield step("a", fail(Failure.BUSY))

    assert "timed out after 600 s" in run([retried(plan)], timeout=600)[1]["a"]
    assert 600 < simulated_clock() < 625


@pytest.mark.parametrize(("failure", "made"), [(Failure.LOST, ["a"]), (Failure.STALE, [])])
def test_only_a_write_that_may_be_ours_is_reported(failure, made):
    assert run([retried(list, planned=[step("a", fail(failure))])]) == (made, {})


def test_a_lost_write_that_cannot_be_read_back_is_not_claimed():
    made, errors = run([retried(list, fail(), [step("a", fail(Failure.LOST))])])
    assert (made, errors) == ([], {"a": "no; it is not known whether that took effect. Then: no"})


def test_a_circle_and_a_bug_are_errors_of_their_own_steps():
    made, errors = run(
        [step("a", needs=["b"]), step("b", needs=["a"]), step("c", lambda: {}["x"]), step("d")]
    )
    assert made == ["d"]
    assert "circle" in errors["a"]
    assert errors["c"].startswith("unexpected KeyError")


def test_a_long_chain_needs_no_recursion():
    made, errors = run([in_turn(step(str(n), fail() if n == 1 else lambda: None) for n in range(3000))])
    assert (made, len(errors)) == (["0"], 2999)


def test_a_bundle_gives_its_keys_for_all_that_is_in_it():
    inner = [step("a"), Failed(("b",), InfraError("no"))]
    plan = [step("c", needs=["both"]), Bundle([Bundle(inner)], gives=["both"]), step("d", after=["both"])]
    assert run(plan) == (["a", "d"], {"b": "no", "c": "not attempted, because b failed"})


def test_in_turn_looks_past_a_part_that_has_no_step():
    plan = in_turn([step("a", fail()), Bundle([Note("warnings", ("n",), "note")]), step("b")])
    assert run([plan]) == ([], {"a": "no", "b": "not attempted, because a failed"})


def test_planning_again_repeats_only_the_step_that_failed():
    sent, failures = [], [Failure.CONFLICT] * 2

    def send(name):
        sent.append(name)
        if name == "b" and failures:
            fail(failures.pop())()

    def plan():
        yield in_turn(step(name, lambda name=name: send(name)) for name in "abc")

    assert (run([retried(plan)]), "".join(sent)) == ((["a", "b", "c"], {}), "abbbc")


def test_failures_are_counted_through_a_plan_that_retries_its_own_steps():
    def plan():
        yield retried(plan, planned=[step("a", fail(Failure.CONFLICT))])

    assert run([retried(plan)])[1] == {"a": "gave up after 9 tries: no"}


@pytest.mark.parametrize(
    ("failure", "test", "made"),
    [
        (Failure.REFUSED, True, []),
        (Failure.TOO_FEW, False, []),
        (Failure.TOO_FEW, True, ["p:q", "a", "elsewhere"]),
    ],
)
def test_all_or_nothing_lets_only_a_preview_past_a_short_source(failure, test, made):
    plan = all_or_nothing(("p",), [step("a"), Bundle([Failed(("p", "q"), InfraError("no", failure))])])
    assert run([*plan, step("elsewhere", needs=[goes_ahead(("p",))])], test)[0] == made


def test_an_outcome_takes_the_place_of_the_change_that_was_reported():
    planned, ended = (
        Change(("a",), "thing", "deploy", None, {"status": it}) for it in ("Deployed", "Failed")
    )

    def wait():
        yield Outcome(planned, ended)
        fail()()

    report = Report(False)
    Applier(report, 1, 60).run([Step(("a",), [planned], lambda: None, wait)])
    assert [change["new"] for change in report.as_data()["changes"]] == [{"status": "Failed"}]


def test_an_object_that_keeps_appearing_and_vanishing_is_given_up_on():
    sent = []

    def plan():
        action = "update" if len(sent) % 2 else "create"
        assert len(sent) < 50
        yield Step(("a",), [Change(("a",), "thing", action)], lambda: (sent.append(1), fail(Failure.STALE)()))

    assert (run([retried(plan)]), len(sent)) == (([], {"a": "gave up after 9 tries: no"}), 9)


def test_joined_orders_have_every_key_and_the_last_lane_and_timeout():
    orders = [Order(needs="a", lane=1, timeout=5), Order(needs="b", after="c", lane=0), Order(gives="d")]
    assert vars(Order.joined(orders)) == {
        "is_repair": False,
        "needs": ["a", "b"],
        "after": ["c"],
        "gives": ["d"],
        "lane": 0,
        "timeout": 5,
    }
