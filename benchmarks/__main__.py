"""Runs the workloads and prints Markdown tables. Times are medians of whole commands."""

import argparse
import os
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.beside_plain import COLUMNS, PEERS, compare
from benchmarks.feed import feeds
from benchmarks.loading import loading
from benchmarks.measuring import heading, idle_minion
from benchmarks.sheet import sheet_beside_jinja
from benchmarks.whole_site import whole_site
from benchmarks.workloads import WORKLOADS

NAMES = [*WORKLOADS, "loading", "site", "sheet", "feed"]


def run(name: str, folder: Path, options: argparse.Namespace) -> None:
    match name:
        case "loading":
            loading(folder)
        case "site":
            whole_site(folder, options.repeats)
        case "sheet":
            sheet_beside_jinja(folder, options.sizes or [40, 1000], options.repeats)
        case "feed":
            feeds(folder, options.sizes or [10_000, 100_000], options.repeats)
        case _:
            peers = [peer for peer in PEERS if getattr(options, peer)]
            for size in options.sizes or (WORKLOADS[name].size, WORKLOADS[name].size * 10):
                compare(name, size, folder, options.repeats, peers)


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench ARGS=")
    parser.add_argument("names", nargs="*", help=f"default: all of {', '.join(NAMES)}")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--sizes", type=int, nargs="+", help="default: the usual size, and ten times that")
    for peer in PEERS:
        parser.add_argument(f"--{peer}", action="store_true", help="also time an unchanged run of that tool")
    options = parser.parse_args()
    names = options.names or NAMES
    if unknown := set(names) - set(NAMES):
        parser.error(f"no such workload: {', '.join(unknown)}")
    if WORKLOADS.keys() & names:
        heading(*COLUMNS)
    for name in names:
        with TemporaryDirectory(prefix="saltext-infra-") as folder:
            idle_minion(Path(folder)).call("sys.list_functions")  # fills the cache of bytecode
            run(name, Path(folder), options)
    print(f"The last minute's load was {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores.")


main()
