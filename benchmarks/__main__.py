"""Runs the workloads and prints Markdown tables. Times are medians of whole commands."""

import argparse
import json
import marshal
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import playbooks
from benchmarks.feed import feeds
from benchmarks.measuring import HERE, heading, in_turn, measure, row
from benchmarks.sheet import sheet_beside_jinja
from benchmarks.whole_site import whole_site
from benchmarks.workloads import WORKLOADS, Workload
from sandbox.salt import Minion
from sandbox.tap import Tap

NAMES = [*WORKLOADS, "loading", "site", "sheet", "feed"]


def idle_minion(folder: Path, extension: bool = True) -> Minion:
    minion = Minion(folder, extension=extension)
    minion.write_sls("idle", "idle: test.nop")
    return minion


def compare(name: str, workload: Workload, size: int, folder: Path, options: argparse.Namespace) -> None:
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
        again, plain_again, start = in_turn([ours, plain, idle], minion, tap, options.repeats)
        if again.writes or plain_again.writes:
            sys.exit(f"{name}: an unchanged run wrote to the server")
        ratio = f"{again.seconds / (plain_again.seconds + start.seconds):.2f}"
        peak = f"{max(first.megabytes, again.megabytes):.0f} MB"
        what = f"{name}, {size} {workload.unit}"
        row(what, first, plain_first, again, plain_again, f"{start.seconds:.2f} s", ratio, peak)
        if options.ansible and name in playbooks.PLAYS and size == workload.size:
            playbook = playbooks.command(folder, workload.key, settings, pillar)
            theirs = measure(playbook, minion, tap)
            times = f"{theirs.seconds / again.seconds:.0f} times ours"
            row(f"{what}: Ansible", "", "", f"{theirs} ({theirs.writes} writes)", "", "", times, "")


def loading(folder: Path) -> None:
    """What the suite costs a run that does not use it. The clock's noise would hide that, so count calls."""
    minions = [idle_minion(folder / name, extension=False) for name in ("with", "without")]
    minions[0].configure(module_dirs=[str(HERE.parent)])
    profile = folder / "profile"

    def python_calls(minion: Minion, call: list[str]) -> int:
        for _ in ("to warm Salt's caches", "to count"):
            measure(
                [sys.executable, "-m", "cProfile", "-o", str(profile), *minion.command(*call)], minion, Tap()
            )
        return sum(calls for _, calls, *_ in marshal.loads(profile.read_bytes()).values())

    for call in (["test.ping"], ["state.apply", "idle"], ["sys.list_functions"]):
        loaded, bare = (python_calls(minion, call) for minion in minions)
        seconds = measure(minions[1].command(*call), minions[1], Tap()).seconds
        added = loaded / bare - 1
        print(f"`salt-call {' '.join(call)}` takes {seconds:.1f} s; the suite adds {added:.1%} calls.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench ARGS=")
    parser.add_argument("names", nargs="*", help=f"default: all of {', '.join(NAMES)}")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--sizes", type=int, nargs="+", help="default: the usual size, and ten times that")
    parser.add_argument("--ansible", action="store_true", help="also time an unchanged run of Ansible")
    options = parser.parse_args()
    names = options.names or NAMES
    if unknown := set(names) - set(NAMES):
        parser.error(f"no such workload: {', '.join(unknown)}")
    if WORKLOADS.keys() & names:
        heading(
            "Workload", "First run", "plain", "Unchanged", "plain", "Salt's start", "Ratio", "Peak memory"
        )
    for name in names:
        with TemporaryDirectory(prefix="saltext-infra-") as folder:
            idle_minion(Path(folder)).call("sys.list_functions")  # fills the cache of bytecode
            if name == "loading":
                loading(Path(folder))
                continue
            if name == "site":
                whole_site(Path(folder), options.repeats)
                continue
            if name == "sheet":
                sheet_beside_jinja(Path(folder), options.sizes or [1000], options.repeats)
                continue
            if name == "feed":
                feeds(Path(folder), options.sizes or [10_000, 100_000], options.repeats)
                continue
            workload = WORKLOADS[name]
            for size in options.sizes or (workload.size, workload.size * 10):
                compare(name, workload, size, Path(folder), options)


main()
