"""Statuses: from nothing to Deployed and back, interrupted, failed and held."""

from base64 import b64decode

import pytest

from sandbox import tap
from sandbox.maas import Refused
from sandbox.server import Reply

WEB = "maas:region:machines:web"


def op(name):
    return lambda request: request.action == name


def test_a_deployment_gets_its_series_kernel_and_user_data(fleet, yard, slow_maas):
    slow_maas.add_image("jammy")
    entry = yard.entry(
        status="deployed", distro_series="Jammy", hwe_kernel="ga-22.04", user_data="#!/bin/sh\né"
    )
    report = fleet.converge(yard.tree(web=entry))
    machine = slow_maas.machine("web")
    assert (yard.statuses(), machine.distro_series, machine.hwe_kernel) == (
        {"web": "Deployed"},
        "jammy",
        "ga-22.04",
    )
    assert b64decode(machine.user_data).decode() == "#!/bin/sh\né"
    assert [change["action"] for change in report["changes"]] == ["create", "commission", "deploy"]
    assert "/bin/sh" not in str(report)


@pytest.mark.parametrize(
    ("status", "last_ops"),
    [
        ("New", ["commission", "deploy"]),
        ("Commissioning", ["deploy"]),
        ("Testing", ["deploy"]),
        ("Ready", ["deploy"]),
        ("Allocated", ["deploy"]),
        ("Deploying", []),
        ("Releasing", ["deploy"]),
        ("Disk erasing", ["deploy"]),
    ],
)
def test_a_run_picks_up_from_any_status(fleet, yard, slow_maas, status, last_ops):
    slow_maas.seed_machine("web", status)
    fleet.converge(yard.tree(web={"status": "deployed"}))
    assert (yard.statuses(), yard.ops()) == ({"web": "Deployed"}, last_ops)


def test_an_allocated_machine_is_not_deployed_with_the_wrong_storage(fleet, yard, slow_maas):
    slow_maas.seed_machine("web", "Allocated")
    assert "Ready" in fleet.refused(yard.tree(web={"status": "deployed", "disk_layout": yard.layout()}))[WEB]


def test_only_the_ready_machine_is_configured_and_the_others_are_named(fleet, yard, slow_maas):
    statuses = {
        "a": "Ready",
        "b": "Deployed",
        "c": "Failed commissioning",
        "d": "New",
        "e": "Failed deployment",
    }
    for name, status in statuses.items():
        slow_maas.seed_machine(name, status)
    report = fleet.converge(yard.tree(**{name: {"disk_layout": yard.layout()} for name in statuses}))
    assert (yard.statuses(), yard.partitions("a")) == (statuses, 2)
    assert all(yard["a"]["system_id"] in request.path for request in fleet.tap.writes)
    assert {note["resource"][-1] for note in report["drift"]} == {"b", "c", "d", "e"}


def test_a_machine_in_use_is_left_alone_with_its_differences_as_drift(fleet, yard, slow_maas):
    slow_maas.seed_machine("web", "Deployed")
    entry = {
        "distro_series": "jammy",
        "disk_layout": yard.layout("9T"),
        "interfaces": {"eth1": {"mtu": 1400}},
    }
    result = fleet.state("machine_present", "web", status="ready", **entry)
    assert (result["result"], result["changes"], yard.ops()) == (True, {}, [])
    for words in ("jammy", "1400", "nor could it be", "`force: true` releases it"):
        assert words in result["comment"]
    assert (
        fleet.unchanged(yard.tree(web={"distro_series": "ubuntu/noble", "status": "deployed"}))["drift"] == []
    )


@pytest.mark.parametrize(
    "seed", [{"status": "Broken"}, {"status": "Rescue mode"}, {"status": "Allocated"}, {"status": "New"}]
)
def test_broken_rescued_and_other_users_machines_are_not_provisioned(fleet, yard, slow_maas, seed):
    slow_maas.post("users/", username="ann", email="ann@example.org", password="x", is_superuser=0)
    slow_maas.seed_machine("web", owner="ann" if seed["status"] in ("Allocated", "New") else None, **seed)
    (note,) = fleet.unchanged(yard.tree(web={"status": "deployed"}))["drift"]
    assert (note["old"], note["new"]) == (seed, {"status": "Deployed"})


def test_a_hold_put_on_during_commissioning_stops_the_deployment(fleet, yard, slow_maas):
    slow_maas.post("tags/", name="salt-hold")
    system_id = slow_maas.seed_machine("web", "Commissioning")
    hold = tap.before(lambda: slow_maas.post("tags/salt-hold/", op="update_nodes", add=system_id))
    fleet.tap.inject(hold, lambda request: "id" in request.query)
    assert fleet.unchanged(yard.tree(web={"status": "deployed", "disk_layout": yard.layout()}))["drift"]


def test_a_machine_that_another_user_takes_after_the_plan_is_not_deployed(fleet, yard, slow_maas):
    slow_maas.post("users/", username="ann", email="ann@example.org", password="x", is_superuser=0)
    slow_maas.seed_machine("web")
    take = tap.before(
        lambda: setattr(slow_maas.machine("web"), "owner", slow_maas.region.users.lookup("ann"))
    )
    fleet.tap.inject(take, skip=1)
    assert "ann has taken it" in fleet.errors(fleet.apply(yard.tree(web={"status": "deployed"})))[WEB]
    assert yard.ops() == []


def test_without_provision_statuses_are_only_drift(fleet, yard, slow_maas):
    statuses = {"a": "New", "b": "Ready", "c": "Deployed", "d": "Deployed", "e": "Failed deployment"}
    for name, status in statuses.items():
        slow_maas.seed_machine(name, status)
    tree = yard.tree(
        {"provision": False},
        a={"status": "ready"},
        b={"status": "deployed", "disk_layout": yard.layout()},
        c={"status": "ready", "force": True},
        d={"absent": True, "force": True},
        e={"status": "deployed"},
        f=yard.entry(status="deployed"),
    )
    report = fleet.converge(tree)
    assert (yard.statuses(), yard.partitions("b")) == (statuses, 2)
    assert {note["resource"][-1] for note in report["drift"]} == set("abcdef")


def test_a_release_goes_through_erasing_and_then_configures(fleet, yard, slow_maas):
    slow_maas.seed_machine("web", "Deployed")
    entry = {"status": "ready", "force": True, "secure_erase": True, "disk_layout": yard.layout()}
    fleet.converge(yard.tree(web=entry))
    assert (yard.statuses(), yard.partitions("web")) == ({"web": "Ready"}, 2)
    assert slow_maas.machine("web").erased_with == {"secure_erase"}


def test_a_failed_erasure_ends_the_wait_at_once(fleet, yard, slow_maas, simulated_clock):
    slow_maas.seed_machine("web", "Deployed")
    slow_maas.fail_next("web", "erase", "sda is frozen")
    report = fleet.apply(yard.tree(web={"status": "ready", "force": True, "erase": True}))
    assert "ended in Failed disk erasing (Marking node failed - sda is frozen)" in fleet.errors(report)[WEB]
    assert report["changes"][0]["new"]["status"] == "Failed disk erasing"
    assert simulated_clock() < 150


def test_maas_3_6_accepts_a_release_without_options(make_maas, runs, yard, simulated_clock):
    maas = make_maas("3.6.1", clock=simulated_clock)
    system_id = maas.seed_machine("web", "Deployed")
    with pytest.raises(Refused, match="400"):
        maas.post(f"machines/{system_id}/", op="release")
    region, tree = runs("maasng", "maas", maas), yard.tree(web={"status": "ready", "force": True})
    maas.tap.inject(tap.answer(Reply(400)), op("release"))
    assert "op=release answered 400: Bad Request" in region.errors(region.apply(tree))[WEB]
    region.converge(tree)
    assert maas.machine("web").status.label == "Ready"


@pytest.mark.parametrize(
    ("work", "status"), [("commission", "Failed commissioning"), ("deploy", "Failed deployment")]
)
def test_a_failure_stops_one_machine_and_is_not_retried_by_the_next_run(fleet, yard, slow_maas, work, status):
    slow_maas.fail_next("web", work, "no disk")
    tree = yard.tree(web=yard.entry(1, status="deployed"), db=yard.entry(2, status="deployed"))
    assert "no disk" in fleet.errors(fleet.apply(tree))[WEB]
    assert yard.statuses() == {"web": status, "db": "Deployed"}
    tree["region"]["machines"]["web"]["attempts"] = 3
    assert "no disk), from before this run" in fleet.refused(tree)[WEB]


def test_attempts_repeat_what_fails_in_this_run(fleet, yard, slow_maas):
    slow_maas.fail_next("web", "commission")
    slow_maas.fail_next("web", "deploy")
    slow_maas.fail_next("db", "deploy", times=5)
    machines = {"web": yard.entry(1, status="deployed"), "db": yard.entry(2, status="deployed", attempts=3)}
    report = fleet.apply(yard.tree(region={"timeout": {"attempts": 2}}, **machines))
    assert yard.statuses() == {"web": "Deployed", "db": "Failed deployment"}
    assert list(fleet.errors(report)) == ["maas:region:machines:db"]
    assert (yard.ops().count("deploy"), len(report["warnings"])) == (5, 4)
    assert yard["web"]["error_description"]  # it outlives the failure, and means nothing
    assert fleet.unchanged(yard.tree(web=machines["web"]))["drift"] == []


def test_a_timeout_says_what_it_last_saw(fleet, yard, slow_maas):
    slow_maas.seed_machine("web")
    report = fleet.apply(yard.tree(region={"timeout": {"deployed": 90}}, web={"status": "deployed"}))
    assert fleet.errors(report)[WEB] == (
        "timed out after 90 s waiting for the deployment of web; last saw Deploying."
        " MAAS carries on with it. To wait longer, raise `region:timeout:deployed`"
    )
    assert report["changes"][0]["new"] == {"status": "Deploying"}


@pytest.mark.parametrize("fault", [tap.lose_reply, tap.hang_up])
def test_no_write_is_lost_or_doubled_when_every_first_reply_is(fleet, yard, slow_maas, fault):
    slow_maas.post("tags/", name="t")
    for name, status in {"new": "New", "used": "Deployed", "spare": "Ready"}.items():
        slow_maas.seed_machine(name, status)
    seen = set()

    def first_time(request):
        key = (request.method, request.target)
        return request.is_write and key not in seen and not seen.add(key)

    fleet.tap.inject(fault, first_time, times=float("inf"))
    tree = yard.tree(
        web=yard.entry(status="deployed", tags=["t"]),
        new={"status": "ready", "power_parameters": {"power_pass": "hunter22"}},
        used={"status": "ready", "force": True},
        spare={"absent": True},
    )
    fleet.converge(tree)
    assert yard.statuses() == {"web": "Deployed", "new": "Ready", "used": "Ready"}
    assert len(yard.ops()) == (7 if fault is tap.lose_reply else 14)


def test_one_request_polls_all_pending_machines(fleet, yard, slow_maas):
    names = [f"web{number}" for number in range(20)]
    for name in names:
        slow_maas.seed_machine(name, "Deploying", disks=[("sda", 10**11)], nics=1)
    assert fleet.apply(yard.tree(**{name: {"status": "deployed"} for name in names}))["errors"] == []
    assert set(yard.statuses().values()) == {"Deployed"}
    assert len(fleet.tap.requests) < 70
    assert len(fleet.tap.requests[-1].query["id"]) == 20


def test_a_pipeline_runs_one_stage_at_a_time(fleet, yard, salt):
    entry = yard.entry(disk_layout=yard.layout(), interfaces={"eth1": {"mtu": 1400}})
    salt.pillar = {"maas": yard.tree(web=entry, db=yard.entry(2, status="ready"))}

    def stage(name, **kwargs):
        assert fleet.state("machine_stage", stage=name, test=True, **kwargs)["result"] is not False
        assert yard.ops() == []
        report = fleet.call("apply_machine_stage", name, **kwargs)
        assert report["errors"] == []
        return {change["kind"] for change in report["changes"]}

    assert stage("storage") == set()
    assert (stage("enlist"), set(yard.statuses().values())) == ({"machine"}, {"Commissioning"})
    assert stage("deploy") == set()
    assert fleet.call("wait_for_machines")["machines"] == {"web": "Ready", "db": "Ready"}
    assert stage("enlist") == stage("interfaces", machines="db") == set()
    assert stage("interfaces") == {"interface"}
    assert "partition" in stage("storage")
    assert (stage("deploy"), yard.statuses()) == ({"machine"}, {"web": "Deploying", "db": "Ready"})
    assert fleet.state("machines_reached", status="deployed", ignore=["db"])["result"] is True
    preview = fleet.state("machines_reached", status="deployed", test=True)
    assert (preview["result"], preview["comment"]) == (None, "Would wait for db.")
    assert yard.statuses() == {"web": "Deployed", "db": "Ready"}
    assert "did you mean `web`" in fleet.errors(fleet.call("apply_machine_stage", "deploy", "wep"))["maas"]


def test_a_wait_ends_for_each_machine_on_its_own(fleet, yard, slow_maas, salt):
    for name, status in {"a": "Deploying", "b": "Deploying", "c": "New", "d": "Ready"}.items():
        slow_maas.seed_machine(name, status)
    slow_maas.fail_next("b", "deploy", "no route")
    report = fleet.call("wait_for_machines", "a,b,c,d,e", "ready|Deployed", timeout=900)
    assert report["machines"] == {"a": "Deployed", "b": "Failed deployment", "c": "New", "d": "Ready"}
    errors = {path[-1]: words for path, words in fleet.errors(report).items()}
    assert ("no route" in errors["b"], "last saw New" in errors["c"], "no machine" in errors["e"]) == (
        True,
    ) * 3
    assert yard.ops() == []
    assert "did you mean `Ready`" in str(fleet.call("wait_for_machines", "a", "redy")["errors"])

    salt.pillar = {"maas": yard.tree(b={})}
    assert fleet.call("wait_for_machines", status="Deployed", attempts=2)["machines"] == {"b": "Deployed"}


def test_a_deployment_waits_for_the_image_that_this_run_imports(fleet, yard, slow_maas):
    slow_maas.durations["import"] = 900
    slow_maas.seed_machine("web")
    jammy = {"url": slow_maas.get("boot-sources/")[0]["url"], "os": "ubuntu", "release": "jammy"}
    region = {"boot_sources_selections": {"jammy": jammy}}
    fleet.converge(yard.tree(region=region, web={"status": "deployed", "distro_series": "jammy"}))
    assert (yard.statuses(), yard["web"]["distro_series"]) == ({"web": "Deployed"}, "jammy")


def test_a_commissioning_that_could_not_start_is_not_reported_as_done(fleet, yard, slow_maas):
    """As on a real MAAS, whose result for it reads "Passed" where the BMC's configuration is skipped."""
    for rack in slow_maas.region.racks:
        rack.connected = False
    tree = yard.tree(web=yard.entry(status="ready"))
    fleet.apply(tree)
    report = fleet.apply(tree)
    assert (report["changes"], yard.statuses()) == ([], {"web": "New"})
    assert "answered 503" in fleet.errors(report)[WEB]
