"""Times whole commands, counts their requests at the server, and prints Markdown rows."""

import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sandbox.salt import Minion
from sandbox.server import Reply
from sandbox.tap import Forward, Tap, delay

HERE = Path(__file__).parent
LATENCY = 0.05  # seconds, as to a service in the next region
CHAIN_LATENCY = 0.5  # so long that requests which do not wait for each other overlap


class Run(NamedTuple):
    seconds: float
    processor_seconds: float
    megabytes: float
    requests: int
    writes: int

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s / {self.requests}"


def idle_minion(folder: Path, extension: bool = True) -> Minion:
    minion = Minion(folder, extension=extension)
    minion.write_sls("idle", "idle: test.nop")
    return minion


def measure(command: Sequence[str], minion: Minion, tap: Tap, latency: float = 0) -> Run:
    """`latency` is the seconds that are added to every request."""
    tap.clear()
    if latency:
        tap.inject(delay(latency), times=float("inf"))
    timed = subprocess.check_output([sys.executable, "-S", HERE / "timed.py", *command], env=minion.environ)
    seconds, processor_seconds, megabytes = map(float, timed.split())
    return Run(seconds, processor_seconds, megabytes, len(tap.requests), len(tap.writes))


def chain(command: Sequence[str], minion: Minion, tap: Tap) -> int:
    """The most requests of which each was sent only after the reply to the one before."""
    answered = [0]  # the length of the chain that ends in each reply so far

    def count(forward: Forward) -> Reply | None:
        length = max(answered) + 1
        time.sleep(CHAIN_LATENCY)
        reply = forward()
        answered.append(length)
        return reply

    tap.clear()
    tap.inject(count, times=float("inf"))
    subprocess.run(command, env=minion.environ, capture_output=True, check=True)
    return max(answered)


def in_turn(
    commands: list[list[str]], minion: Minion, tap: Tap, repeats: int, latency: float = 0
) -> list[Run]:
    """The median run of each command. They take turns, so that a busy moment hits them alike."""
    rounds = [[measure(command, minion, tap, latency) for command in commands] for _ in range(repeats)]
    return [sorted(runs)[repeats // 2] for runs in zip(*rounds, strict=True)]


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*heads: str) -> None:
    row(*heads)
    row(*["---"] * len(heads))
