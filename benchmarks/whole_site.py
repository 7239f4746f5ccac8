"""`infra.plan` beside the services' own plans, with a delay on every request as from a distant server."""

import sys
from pathlib import Path

from benchmarks.measuring import LATENCY, heading, in_turn, measure, row
from benchmarks.workloads import WORKLOADS, Obj
from sandbox.site import site

OWN_PLANS = [
    "maasng.plan",
    "maasng.apply_address_pool test=True",
    "octavia.plan",
    "wafv2.plan",
    "waf_classic.plan",
]


def pillar() -> Obj:
    """The usual workload of each service, and an IP set that takes its addresses from the pool."""
    whole: Obj = {}
    for name in ("networks", "address_pool", "octavia", "wafv2", "waf_classic"):
        whole |= WORKLOADS[name].pillar(WORKLOADS[name].size)
    whole["wafv2"]["ip_sets"]["linked"] = {"addresses_from": {"address_pool": "apps"}}
    return whole


def whole_site(folder: Path, repeats: int) -> None:
    """Fails if `infra.plan` makes extra requests. The time depends on the machine, so it is only printed."""
    with site(folder) as running:
        minion, tap = running.minion, running.tap
        running.maas.post("subnets/", cidr="10.200.0.0/16")
        minion.set_pillar(pillar())
        calls = [["test.ping"], ["infra.plan"], ["infra.plan", f"save={folder / 'site.plan'}"]]
        commands = [minion.command(*call) for call in [*calls, *map(str.split, OWN_PLANS)]]

        def compare(what: str, reads_wafv2_twice: bool) -> None:
            start, together, saving, *own = in_turn(commands, minion, tap, repeats, LATENCY)
            slowest, requests = max(run.seconds for run in own), sum(run.requests for run in own)
            ratio = together.seconds / slowest
            net = (together.seconds - start.seconds) / (slowest - start.seconds)
            row(
                what,
                *own,
                together,
                saving,
                f"{together.requests} of {requests}",
                f"{ratio:.2f}",
                f"{net:.2f}",
            )
            second_read = own[OWN_PLANS.index("wafv2.plan")].requests if reads_wafv2_twice else 0
            if together.requests > requests + second_read:
                sys.exit("`infra.plan` made more requests than docs/performance.md allows it")

        print()
        services = ["MAAS", "Pool", "Octavia", "WAFv2", "Classic"]
        heading(
            "Plan of", *services, "`infra.plan`", "with `save`", "Requests", "Ratio", "Without Salt's start"
        )
        compare("a new site", reads_wafv2_twice=True)  # the linked set's source has no hosts yet
        measure(minion.command("infra.apply"), minion, tap)
        compare("an unchanged site", reads_wafv2_twice=False)
    print("The target ratio is under 1.5.")
