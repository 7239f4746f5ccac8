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
    ("blink", "expire", "apply"),
    ("add", "expire", "apply"),
    ("block", "blink", "remove"),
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

    def run(self, commands, draw):
        """Each command is a process, and one request is served at a time. Returns those that succeeded."""
        news, waiting, succeeded = queue.SimpleQueue(), {}, set()

        def gate(number):
            def handle(request):
                news.put((number, turn := queue.SimpleQueue()))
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
            waiting = dict(news.get(timeout=LONGEST) for _ in commands)
            while turns := sorted(number for number, turn in waiting.items() if turn):
                number, is_killed = draw.choice(turns), draw.random() < 0.03
                if is_killed:
                    children[number].kill()
                    children[number].join()
                waiting[number].put(not is_killed)
                waiting.update([news.get(timeout=LONGEST)])
        return succeeded

    @property
    def is_blocked(self):
        (held,) = (it for waf in self.simulator._wafs.values() for it in waf.entities.values())
        return ADDRESS in held.body["Addresses"]


@pytest.mark.parametrize("commands", RACES, ids="+".join)
def test_no_block_is_lost_or_stays_for_ever(
    commands, salt, one_session, simulated_clock, monkeypatch, request
):
    monkeypatch.setattr(clock, "wall", simulated_clock)
    seeds = range(150 if request.config.getoption("whole_sweep") else 4)
    for seed in seeds:
        race, draw = Race(salt, simulated_clock), random.Random(seed)
        race.alone("apply")
        if seed % 3:  # a block that has just ended
            race.alone("blink")
        succeeded = race.run(commands, draw)
        race.alone("apply")
        if succeeded & {"block", "add"} and "remove" not in commands:
            assert race.is_blocked, f"lost, with seed {seed}"
        simulated_clock.sleep(2 * HOUR)
        race.alone(draw.choice(["apply", "expire"]))
        if "add" in succeeded or "add" not in commands:
            assert race.is_blocked == ("add" in commands), f"after its end, with seed {seed}"
