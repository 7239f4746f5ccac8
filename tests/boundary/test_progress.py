"""What a run prints on a terminal while it works."""

import io
import json
import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

import pytest

from saltinfra.core import progress
from sandbox import tap
from sandbox.server import Reply
from tests.octavia.trees import site

ZONES = {"region": {"zones": {"a": {}, "b": {}}}}
CREATED = ["create zone maas:region:zones:a", "create zone maas:region:zones:b"]


class Terminal(io.StringIO):
    def isatty(self):
        return True

    @property
    def lines(self):
        return self.getvalue().splitlines()


@pytest.fixture
def terminal(salt, monkeypatch):
    """Call it in the test, because pytest sets `sys.stderr` again after the fixtures."""

    def attach(cli="salt-call", screen=None):
        screen = screen or Terminal()
        salt.config = salt.config | {"__cli": cli}
        monkeypatch.setattr(sys, "stderr", screen)
        return screen

    return attach


def on_terminal(minion, *command):
    """Real salt-call, with stderr on a pseudo-terminal. Returns the result and the terminal's lines."""
    ours, theirs = pty.openpty()
    argv = minion.command("--out=json", *command)
    with subprocess.Popen(argv, env=minion.environ, stdout=subprocess.PIPE, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # how Linux says that the other end is closed
            while chunk := os.read(ours, 4096):
                shown += chunk
        os.close(ours)
        return json.load(process.stdout)["local"], shown.decode().splitlines()


def test_salt_call_shows_progress_on_a_terminal_and_none_on_a_pipe(minion, maas):
    minion.configure(maas=maas.settings)
    minion.set_pillar({"maas": ZONES})
    assert on_terminal(minion, "maasng.plan")[1] == []
    report, lines = on_terminal(minion, "maasng.apply")
    assert (len(report["changes"]), sorted(lines)) == (2, CREATED)

    minion.write_sls("site", "c: maasng.zone_present")
    assert on_terminal(minion, "state.apply", "site", "test=True")[1] == []
    assert on_terminal(minion, "state.apply", "site")[1] == ["create zone maas:region:zones:c"]

    piped = minion.call("maasng.create_zone", "d")
    assert (len(piped.data["changes"]), piped.stderr) == (1, "")


def test_a_minion_in_the_foreground_prints_nothing(runs, maas, terminal):
    region, screen = runs("maasng", "maas", maas), terminal("salt-minion")
    assert (len(region.apply(ZONES)["changes"]), screen.lines) == (2, [])


def test_forty_deployments_share_a_line_that_is_repeated_sparingly(fleet, yard, slow_maas, terminal):
    names = [f"web{number:02}" for number in range(40)]
    for name in names:
        slow_maas.seed_machine(name)
    screen = terminal()
    for minutes, batch in ((4, names[:31]), (9, names[31:])):
        slow_maas.durations["deploy"] = minutes * 60
        for name in batch:
            slow_maas.post(f"machines/{yard[name]['system_id']}/", op="deploy")
    assert fleet.apply(yard.tree(**{name: {"status": "deployed"} for name in names}))["result"]
    counts = [line.rpartition(", ")[0] for line in screen.lines]
    assert list(dict.fromkeys(counts)) == [
        "40 machines: 40 Deploying",
        "40 machines: 31 Deployed, 9 Deploying",
        "40 machines: 40 Deployed",
    ]
    assert (len(counts) <= 12, screen.lines[-1]) == (True, "40 machines: 40 Deployed, 9 min")


def test_a_machine_is_counted_once_through_all_its_stages(fleet, yard, terminal):
    screen = terminal()
    fleet.apply(yard.tree(web=yard.entry(status="deployed")))
    statuses = [found[1] for line in screen.lines if (found := re.match(r"1 machine: (\w+), ", line))]
    assert {"Commissioning", "Deploying"} < set(statuses)
    assert (statuses[-1], "2 machines" in screen.getvalue()) == ("Deployed", False)


def test_an_import_of_images_is_shown(runs, make_maas, simulated_clock, terminal):
    maas = make_maas(clock=simulated_clock, durations={"import_start": 20, "import": 600})
    region, screen = runs("maasng", "maas", maas), terminal()
    assert region.call("import_images")["result"]
    statuses = [line.rpartition(", ")[0] for line in screen.lines if line.startswith("1 image import")]
    assert list(dict.fromkeys(statuses))[-2:] == ["1 image import: running", "1 image import: ended"]


def test_a_load_balancer_is_shown(runs, project, simulated_clock, terminal):
    def pending(forward):
        reply = forward()
        return Reply.of_json(200, json.loads(reply.body.replace(b'"ACTIVE"', b'"PENDING_CREATE"')))

    def is_poll(request):
        return bool(project.tap.writes) and not request.is_write and "loadbalancers" in request.target

    octavia, screen = runs("octavia", "octavia", project), terminal()
    project.tap.inject(pending, when=is_poll, times=15)
    assert octavia.apply(site())["result"]
    assert screen.lines[1].startswith("1 load balancer: PENDING_CREATE, ")
    assert screen.lines[-1].startswith("1 load balancer: ACTIVE, ")


def test_classics_tokens_are_counted(runs, strict_aws, simulated_clock, terminal):
    waf, screen = runs("waf_classic", "waf_classic", strict_aws), terminal()
    pending = tap.answer(Reply.of_json(200, {"ChangeTokenStatus": "PENDING"}))
    waf.tap.inject(pending, when=lambda request: request.action == "GetChangeTokenStatus", times=15)
    assert waf.apply({"conditions": {name: {"type": "ip"} for name in "ab"}})["result"]
    assert screen.lines[2].startswith("2 change tokens: 2 PENDING, ")
    assert screen.lines[-1].startswith("2 change tokens: 2 INSYNC, ")


def test_services_that_wait_at_once_each_have_their_line(salt, make_maas, strict_aws, terminal, monkeypatch):
    monkeypatch.setattr(progress, "SHORTEST_SHOWN", 0)
    salt.config, salt.pillar = {"waf_classic": strict_aws.settings}, {}
    for key in ("maas", "dc2"):
        region = make_maas(durations={"deploy": 1})
        region.seed_machine("web")
        salt.pillar[key] = region.settings | {"region": {"machines": {"web": {"status": "deployed"}}}}
    salt.pillar["waf_classic"] = {"conditions": {"a": {"type": "ip"}}}
    pending = tap.answer(Reply.of_json(200, {"ChangeTokenStatus": "PENDING"}))
    strict_aws.tap.inject(pending, when=lambda request: request.action == "GetChangeTokenStatus")
    screen = terminal()
    assert salt.call("infra.apply", profiles={"dc2": "maas"})["result"]
    ends = {"1 machine: Deployed", "dc2: 1 machine: Deployed", "1 change token: INSYNC"}
    assert ends < {line.rpartition(", ")[0] for line in screen.lines}


def test_a_servers_text_cannot_forge_a_line_or_show_a_secret(fleet, yard, slow_maas, terminal):
    screen = terminal()
    text = "bad hunter22\x1b[2J\x9b1m\u202e\r\ndelete machine db"
    slow_maas.tap.inject(tap.answer(Reply.of_json(400, text)), when=lambda request: request.is_write)
    assert not fleet.apply(yard.tree(web=yard.entry()))["result"]
    (line,) = screen.lines
    assert (line.startswith("failed maas:region:machines:web: "), line.isprintable()) == (True, True)
    assert ("bad (hidden)" in line, "hunter22" in line) == (True, False)


def test_a_name_in_the_pillar_cannot_forge_a_line(runs, project, terminal):
    octavia, screen = runs("octavia", "octavia", project), terminal()
    octavia.apply({"loadbalancers": {"a\x1b[2J\nb": site()["loadbalancers"]["site"]}})
    assert screen.lines[0].endswith(r"octavia:loadbalancers:a\x1b[2J\nb")


def test_the_run_goes_on_when_its_terminal_has_gone(runs, maas, terminal):
    class Gone(Terminal):
        def write(self, text):
            raise OSError(5, "Input/output error")

    region = runs("maasng", "maas", maas)
    terminal(screen=Gone())
    assert region.apply(ZONES)["result"]
    assert {"a", "b"} < {zone["name"] for zone in maas.get("zones/")}
