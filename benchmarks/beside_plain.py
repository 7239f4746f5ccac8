"""Times a workload beside the plain script, on loopback and with latency, and beside other tools."""

import json
import sys
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

from benchmarks import opentofu, playbooks
from benchmarks.measuring import HERE, LATENCY, Run, chain, idle_minion, in_turn, measure, row
from benchmarks.workloads import WORKLOADS, Obj

COLUMNS = [
    *("Workload", "First run", "plain"),
    *("Unchanged", "plain", "Salt's start", "Ratio"),
    *(f"At {LATENCY * 1000:.0f} ms", "plain", "Salt's start", "Ratio"),
    *("Chain", "Peak memory"),
]


class Peer(NamedTuple):
    workloads: Collection[str]
    command: Callable[[Path, str, Obj, Obj], list[str]]


PEERS = {
    "ansible": Peer(playbooks.PLAYS, playbooks.command),
    "opentofu": Peer(["wafv2"], opentofu.command),
}


def compare(name: str, size: int, folder: Path, repeats: int, peers: list[str]) -> None:
    workload = WORKLOADS[name]
    pillar, job = workload.pillar(size), folder / "job.json"
    plain = [sys.executable, str(HERE / "plain.py"), str(job)]
    minion = idle_minion(folder / "minion")
    minion.set_pillar(pillar)
    ours, idle = minion.command("state.apply", workload.sls), minion.command("state.apply", "idle")

    with workload.server(folder, size) as (tap, settings):
        job.write_text(json.dumps({"key": workload.key, "settings": settings, "pillar": pillar}))
        plain_first = measure(plain, minion, tap)
    with workload.server(folder, size) as (tap, settings):
        job.write_text(json.dumps({"key": workload.key, "settings": settings, "pillar": pillar}))
        minion.configure(**{workload.key: settings})
        first = measure(ours, minion, tap)
        near, far = (in_turn([ours, plain, idle], minion, tap, repeats, latency) for latency in (0, LATENCY))
        if any(run.writes for run in near + far):
            sys.exit(f"{name}: an unchanged run wrote to the server")
        what = f"{name}, {size} {workload.unit}"
        peak = f"{max(first.megabytes, near[0].megabytes):.0f} MB"
        row(what, first, plain_first, *cells(*near), *cells(*far), chain(ours, minion, tap), peak)
        for peer in peers:
            if name in PEERS[peer].workloads and size == workload.size:
                command = PEERS[peer].command(folder, workload.key, settings, pillar)
                theirs = measure(command, minion, tap, LATENCY)
                cost = f"{theirs} ({theirs.writes} writes, {theirs.processor_seconds:.1f} s of processor)"
                times = f"{theirs.seconds / far[0].seconds:.0f} times ours"
                row(f"{what}: {peer}", *[""] * 6, cost, "", "", times, "", f"{theirs.megabytes:.0f} MB")


def cells(ours: Run, plain: Run, start: Run) -> tuple[Run, Run, str, str]:
    return ours, plain, f"{start.seconds:.2f} s", f"{ours.seconds / (plain.seconds + start.seconds):.2f}"
