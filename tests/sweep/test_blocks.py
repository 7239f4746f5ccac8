"""Several commands on one blocked address, with their requests shuffled, and some of them killed."""

import queue
import random
import threading
from contextlib import ExitStack

import pytest

from saltinfra.core import clock
from sandbox import aws
from sandbox.server import Server
from tests.sweep.faults import LONGEST, forked

ADDRESS, HOUR = "203.0.113.7/32", 3600
TREE = {"ip_sets": {"blocked": {"addresses": ["192.0.2.0/24"], "exclusive": False}}}
TARGET = {"name": "blocked", "addresses": ADDRESS}
COMMANDS = {
    "block": ("add_addresses", TARGET | {"ttl": "1h"}),
    "blink": ("add_addresses", TARGET | {"ttl": "1s"}),
    "add": ("add_addresses", TARGET),
    "remove": ("remove_addresses", TARGET),
    "expire": ("expire_addresses", {}),
    "apply": ("apply", {}),
}
RACES = [
    ("block", "expire"),
    ("block", "apply", "block"),
    ("block", "remove"),
    ("blink", "block"),
    ("blink", "expire", "apply"),
    ("add", "expire", "apply"),
    ("block", "blink", "remove"),
]
INTERRUPTIONS = [
    *[(command,) for command in ("block", "expire", "apply", "remove")],
    ("blink", "expire"),
    ("expire", "block"),
    ("add", "expire"),
]

pytestmark = pytest.mark.slow


class Race:
    def __init__(self, salt, time):
        self.salt, self.time, self.simulator = salt, time, aws.Simulator()

    def call(self, url, command):
        function, arguments = COMMANDS[command]
        self.salt.config = {"wafv2": {"region": "us-east-1", "endpoint_url": url, "request_timeout": LONGEST}}
        self.salt.pillar = {"wafv2": TREE}
        return self.salt.call(f"wafv2.{function}", **arguments)["result"]

    def alone(self, command):
        with Server(self.simulator) as server:
            assert self.call(server.url, command)

    def run(self, commands, choose):
        """Each command is a process, and one request is served at a time. Returns those that succeeded."""
        news, waiting, succeeded = queue.SimpleQueue(), {}, set()

        def gate(number):
            def handle(request):
                news.put((number, (request.action, turn := queue.SimpleQueue())))
                return self.simulator(request) if turn.get(timeout=LONGEST) else None

            return handle

        def watch(number, result):
            succeeded.update([commands[number]] if result() else [])
            news.put((number, None))

        with ExitStack() as stack:
            children = []
            for number, command in enumerate(commands):
                url = stack.enter_context(Server(gate(number))).url
                self.time.sleep(2)  # so that a block of a second has ended for the commands after it
                child, result = stack.enter_context(forked(lambda u=url, c=command: self.call(u, c)))
                children.append(child)
                threading.Thread(target=watch, args=(number, result), daemon=True).start()
                waiting.update([news.get(timeout=LONGEST)])  # so that no thread is busy at the next fork
            while actions := {number: asked[0] for number, asked in waiting.items() if asked}:
                number, is_killed = choose(actions)
                if is_killed:
                    children[number].kill()
                    children[number].join()
                waiting[number][1].put(not is_killed)
                waiting.update([news.get(timeout=LONGEST)])
        return succeeded

    @property
    def is_blocked(self):
        (held,) = (it for waf in self.simulator._wafs.values() for it in waf.entities.values())
        return ADDRESS in held.body["Addresses"]


def at_random(seed):
    draw = random.Random(seed)
    return lambda actions: (draw.choice(sorted(actions)), draw.random() < 0.03)


def between_its_writes(is_raced):
    """After its first write, the first command waits for the whole second one. Alone, it is killed there."""
    has_written = False

    def choose(actions):
        nonlocal has_written
        if has_written:
            return max(actions), not is_raced
        has_written = not actions[0].startswith(("List", "Get"))
        return 0, False

    return choose


@pytest.fixture
def check(salt, one_session, simulated_clock, monkeypatch):
    monkeypatch.setattr(clock, "wall", simulated_clock)

    def check(commands, choose, after_a_block, expiry, case=""):
        race = Race(salt, simulated_clock)
        race.alone("apply")
        if after_a_block:  # which has just ended
            race.alone("blink")
        succeeded = race.run(commands, choose)
        race.alone("apply")
        if succeeded & {"block", "add"} and "remove" not in commands:
            assert race.is_blocked, f"lost {case}"
        simulated_clock.sleep(2 * HOUR)
        race.alone(expiry)
        if "add" in succeeded or "add" not in commands:
            assert race.is_blocked == ("add" in commands), f"after its end {case}"

    return check


@pytest.mark.parametrize("commands", INTERRUPTIONS, ids="+".join)
def test_a_command_is_killed_or_overtaken_between_its_writes(commands, check):
    choose = between_its_writes(is_raced=len(commands) > 1)
    check(commands, choose, after_a_block=commands[0] not in ("block", "blink"), expiry="apply")


@pytest.mark.parametrize("commands", RACES, ids="+".join)
def test_no_block_is_lost_or_stays_for_ever(commands, check, request):
    for seed in range(150 if request.config.getoption("whole_sweep") else 3):
        expiry = "apply" if seed % 2 else "expire"
        check(commands, at_random(seed), after_a_block=seed % 3, expiry=expiry, case=f"with seed {seed}")
