"""Plans an IP set from block lists of two lengths, to see that the time grows no faster than the list."""

import random
from pathlib import Path

from benchmarks.measuring import heading, in_turn, row
from benchmarks.workloads import WORKLOADS
from sandbox.salt import Minion


def block_list(lines: int) -> str:
    """Shuffled addresses with a column and a comment. Each sixteen merge into a network, so that they fit."""
    addresses = [
        f"10.{n >> 11}.{n >> 3 & 255}.{(n & 7) * 32 + host}" for n in range(lines // 16) for host in range(16)
    ]
    random.Random(0).shuffle(addresses)
    return "".join(f"{address}\t3 ; seen today\r\n" for address in addresses)


def feeds(folder: Path, sizes: list[int], repeats: int) -> None:
    print()
    heading("Lines", "`wafv2.plan`", "Without Salt's start", "Peak memory")
    with WORKLOADS["wafv2"].server(folder, 0) as (tap, settings):
        minion, file = Minion(folder / "minion", {"wafv2": settings}), folder / "list.txt"
        minion.set_pillar({"wafv2": {"ip_sets": {"feed": {"addresses_from": {"file": str(file)}}}}})
        for size in sizes:
            file.write_text(block_list(size))
            plan, start = in_turn(
                [minion.command("wafv2.plan"), minion.command("test.ping")], minion, tap, repeats
            )
            row(f"{size:,}", plan, f"{plan.seconds - start.seconds:.2f} s", f"{plan.megabytes:.0f} MB")
    print("The target: ten times the lines take at most 12 times as long.")
