"""Times whole commands, counts their requests at the server, and prints Markdown rows."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sandbox.salt import Minion
from sandbox.tap import Tap, delay

HERE = Path(__file__).parent


class Run(NamedTuple):
    seconds: float
    megabytes: float
    requests: int
    writes: int

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s / {self.requests}"


def measure(command: Sequence[str], minion: Minion, tap: Tap, latency: float = 0) -> Run:
    """`latency` is the seconds that are added to every request."""
    tap.clear()
    if latency:
        tap.inject(delay(latency), times=float("inf"))
    timed = subprocess.check_output([sys.executable, "-S", HERE / "timed.py", *command], env=minion.environ)
    seconds, megabytes = map(float, timed.split())
    return Run(seconds, megabytes, len(tap.requests), len(tap.writes))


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
