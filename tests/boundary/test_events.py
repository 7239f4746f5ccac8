"""The events that `infra: {events: true}` sends."""

import inspect
import json
import re
import signal
import threading
import time

import pytest
import salt.modules.event as salts_event
from salt.exceptions import CommandExecutionError

from saltinfra.boundary import events
from saltinfra.boundary.progress import Followers
from saltinfra.core.apply import Applier
from saltinfra.core.plan import Change, Step
from saltinfra.core.report import Report
from sandbox.process import ROOT
from tests.boundary.test_interruption import ZONES, interrupted

ON = {"infra": {"events": True}}


class Bus:
    """Stands in for `event.send`."""

    def __init__(self):
        self.sent, self.react = [], lambda: True

    def __call__(self, tag, data):
        self.sent.append((tag, data))
        return self.react()

    def of(self, topic):
        return [data for tag, data in self.sent if tag == f"infra/{topic}/sandbox"]


@pytest.fixture
def bus(monkeypatch):
    bus, real = Bus(), events.Bus
    monkeypatch.setattr(events, "PATIENCE", 120)
    monkeypatch.setattr(events, "Bus", lambda dunders: real({"__salt__": {"event.send": bus}}))
    return bus


@pytest.fixture
def region(runs, maas, salt, bus):
    salt.config = ON
    return runs("maasng", "maas", maas)


def event_module(folder, source, patience):
    """Settings for a minion that has `source` as Salt's module `event`, and waits that long for the bus."""
    (folder / "own" / "modules").mkdir(parents=True)
    patient = f"from saltinfra.boundary import events as _events\n_events.PATIENCE = {patience}\n"
    (folder / "own" / "modules" / "event.py").write_text(source + patient)
    return {"module_dirs": [str(folder / "own"), str(ROOT)], **ON}


def replace_event_send(minion, body, patience=120):
    source = f"import json, time\ndef send(tag, data):\n    {body}\n"
    minion.configure(**event_module(minion.folder, source, patience))


def test_an_apply_sends_progress_and_then_its_changes_without_secrets(fleet, yard, salt, bus):
    salt.config |= ON
    job = {"__pub_jid": "2026", "__pub_user": "sudo_alice", "__pub_fun": "maasng.apply"}
    report = fleet.apply(yard.tree(web=yard.entry(status="deployed", user_data="swordfish")), **job)
    (finished,) = bus.of("finished")
    assert bus.sent[-1][1] is finished
    assert [finished[key] for key in ("user", "jid", "function", "result")] == [
        "sudo_alice",
        "2026",
        "maasng.apply",
        True,
    ]
    assert finished["changes"] == [{k: v for k, v in c.items() if k != "resource"} for c in report["changes"]]
    assert bus.of("progress")[0]["changes"][0]["path"] == "maas:region:machines:web"
    assert not re.search("hunter22|swordfish", json.dumps(bus.sent))


def test_the_whole_site_has_one_finished_event_also_when_it_is_refused(salt, bus, maas, strict_aws, tmp_path):
    salt.config = ON | {"maas": maas.settings, "wafv2": strict_aws.settings}
    salt.pillar = ZONES | {"wafv2": {"ip_sets": {"office": {"addresses": ["192.0.2.1"]}}}}
    file = str(tmp_path / "site.plan")
    assert all(salt.call(*call)["result"] for call in [["infra.validate"], ["infra.plan", None, None, file]])
    assert (salt.call("infra.show", file)["result"], bus.sent) == (True, [])

    salt.pillar["wafv2"]["ip_sets"]["office"]["addresses"] = ["192.0.2.2"]
    salt.call("infra.apply", plan=file)
    salt.state("infra.managed")
    salt.pillar["wafv2"]["colour"] = "red"
    salt.call("infra.apply")
    refused, applied, invalid = bus.of("finished")
    assert (refused["result"], "nothing was written" in refused["errors"][0]["comment"]) == (False, True)
    assert (applied["function"], applied["result"], applied["actions"]) == (
        "infra.apply",
        True,
        {"create": 5},
    )
    assert (invalid["result"], invalid["errors"][0]["path"]) == (False, "wafv2:colour")


def test_a_resource_whose_parent_is_missing_is_a_failure(region, bus):
    assert not region.call("create_boot_source_selection", "ubuntu/focal", url="http://nowhere/")["result"]
    assert [data["result"] for data in bus.of("finished")] == [False]


def test_previews_and_reads_send_nothing(region, bus):
    region.plan(ZONES["maas"])
    region.apply(ZONES["maas"], test="yes")
    region.state("zone_present", "a", test=True)
    for function in ("list_zones", "list_fabric", "export", "validate"):
        region.call(function)
    with pytest.raises(CommandExecutionError):
        region.call("get_zone", "nowhere")
    assert bus.sent == []


def test_the_pillar_cannot_turn_events_on(runs, maas, salt, bus):
    salt.pillar = ON
    assert (runs("maasng", "maas", maas).apply(ZONES["maas"])["result"], bus.sent) == (True, [])


def test_a_call_that_changes_nothing_or_is_refused_has_one_finished_event(region, bus):
    region.apply({"region": {"zones": {"default": {}}}})
    region.apply({"region": {"zones": {"a": {"colour": "red"}}}})
    for function, arguments in (("apply", {"profile": "nowhere"}), ("delete_raid", {"raid_name": "md0"})):
        with pytest.raises(CommandExecutionError):
            region.call(function, **{"hostname": "nowhere"} if "raid_name" in arguments else {}, **arguments)
    outcomes = [(data["result"], data["change_count"], data["error_count"]) for _, data in bus.sent]
    assert outcomes == [(True, 0, 0), (False, 0, 1), (False, 0, 1), (False, 0, 1)]
    assert "no profile `nowhere`" in bus.of("finished")[2]["errors"][0]["comment"]


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"infra": {"event": True}}, "unknown key `event`; did you mean `events`"),
        ({"infra": {"events": "maybe"}}, "`infra:events` must be true or false, not 'maybe'"),
        ({"infra.events": None}, "must be true or false"),
        ({"infra": True}, "should be a mapping"),
    ],
)
def test_a_bad_setting_is_refused_before_any_request(region, salt, config, words):
    salt.config = {"maas": salt.config["maas"], **config}
    with pytest.raises(CommandExecutionError, match=words):
        region.apply(ZONES["maas"])
    assert region.tap.requests == []


@pytest.mark.parametrize("error", [OSError, SystemExit])
def test_a_broken_bus_costs_one_warning(region, bus, caplog, error):
    def fail():
        raise error

    bus.react = fail
    assert len(region.apply(ZONES["maas"])["changes"]) == 4
    assert caplog.text.count("did not take an event") == 1


def test_a_job_waits_only_once_for_a_bus_that_hangs(bus, monkeypatch):
    released, waits = threading.Event(), []
    bus.react = released.wait
    sender = events.Bus({})
    monkeypatch.setattr(events, "monotonic", lambda: sum(waits))
    monkeypatch.setattr(sender._condition, "wait_for", lambda done, seconds: waits.append(seconds))
    for _ in range(3):
        sender.send("tag", {})
        sender.flush()
    released.set()
    assert waits == [events.PATIENCE, 0, 0]


def test_ten_thousand_changes_make_few_events_of_bounded_size(bus):
    context = {}
    dunders = {"__opts__": {"id": "sandbox", **ON}, "__context__": context}
    followers = Followers(dunders, {"__function": "maasng.apply"})
    followers.start()
    report = Report(False)
    report.watch = context["saltinfra.progress"].watch(("maas",), (), report.as_data)
    changes = [Change(("maas", f"zone{n}"), "zone", "create", None, {"x": "é" * 500}) for n in range(10_000)]
    Applier(report, 4, 60).run([Step(change.path, [change], lambda: None) for change in changes])
    followers.finish(None, None, False)
    (finished,) = bus.of("finished")
    assert (finished["change_count"], finished["actions"]) == (10_000, {"create": 10_000})
    assert ("new" in finished["changes"][0], "new" in finished["changes"][-1]) == (True, False)
    assert len(bus.sent) < 25
    assert max(len(json.dumps(data)) for _, data in bus.sent) < 600_000


def test_salt_call_ends_well_without_a_bus_and_with_one_that_hangs(minion, maas):
    minion.configure(maas=maas.settings, **ON)
    masterless = minion.call("maasng.create_zone", "a")
    assert (masterless.code, len(masterless.data["changes"])) == (0, 1)
    assert len(masterless.stderr.splitlines()) <= 1, masterless.stderr
    replace_event_send(minion, "time.sleep(3600)", patience=0.1)
    hung = minion.call("maasng.create_zone", "b")
    assert (hung.code, len(hung.data["changes"]), "events may be lost" in hung.stderr) == (0, 1, True)


@pytest.mark.parametrize("command", [["maasng.apply"], ["state.apply", "maas"]])
def test_an_interrupted_call_has_its_finished_event(minion, maas, tmp_path, command):
    replace_event_send(minion, f"open('{tmp_path}/last', 'w').write(json.dumps([tag, data])); return True")
    minion.set_pillar(ZONES)
    interrupted(minion, maas, signal.SIGTERM, *command, at=lambda request: request.is_write, skip=1)
    tag, data = json.loads((tmp_path / "last").read_text())
    assert (tag, data["result"], data["interrupted"]) == ("infra/finished/sandbox", False, True)
    assert (data["job"], [change["path"] for change in data["changes"]]) == (
        command[0],
        ["maas:region:zones:a"],
    )


def test_the_manuals_reactor_keeps_an_audit_log_on_a_real_master(salt_master, maas, tmp_path):
    (reactor,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/progress.md").read_text(), re.DOTALL)
    reactors = []
    for topic in ("finished", "progress"):
        (tmp_path / topic).touch()
        sls = tmp_path / f"{topic}.sls"
        sls.write_text(reactor.replace("/var/log/salt/infra-audit.jsonl", str(tmp_path / topic)))
        reactors.append({f"infra/{topic}/*": [str(sls)]})
    patient = event_module(tmp_path, inspect.getsource(salts_event), patience=120)
    master = salt_master(["a"], {"reactor": reactors}, {"maas": maas.settings, **patient})
    master.write_sls("site", "c: maasng.zone_present\nd: {maasng.zone_present: [parallel: true]}")

    def logged(topic, count):
        deadline = time.monotonic() + 120
        while (
            len(lines := (tmp_path / topic).read_text().splitlines()) < count and time.monotonic() < deadline
        ):
            time.sleep(0.1)
        return sorted(map(json.loads, lines), key=lambda event: event["changes"][0]["path"])

    master.salt("a", "maasng.create_zone", "a")
    assert master.minions["a"].call("maasng.create_zone", "b").stderr == ""
    master.salt("a", "state.apply", "site")
    log = logged("finished", 4)
    assert [(e["minion"], e["job"], e["function"], e["changes"][0]["path"][-1]) for e in log] == [
        ("a", "maasng.create_zone", "maasng.create_zone", "a"),
        ("a", "maasng.create_zone", "maasng.create_zone", "b"),
        ("a", "state.apply", "maasng.apply_one", "c"),
        ("a", "state.apply", "maasng.apply_one", "d"),
    ]
    job = master.run("jobs.list_job", f"'{log[2]['jid']}'").data
    assert (job["Function"], job["User"], log[3]["jid"]) == ("state.apply", log[2]["user"], log[2]["jid"])
    assert [event["jid"] for event in logged("progress", 4)] == [event["jid"] for event in log]
