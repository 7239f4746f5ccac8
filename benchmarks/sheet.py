"""Plans the same new machines from a sheet with a template, and from a Jinja loop over that sheet."""

import sys
import textwrap
from pathlib import Path

from benchmarks.measuring import LATENCY, heading, in_turn, row
from benchmarks.workloads import maas_server
from sandbox.salt import Minion

SHARED = """\
status: deployed
distro_series: noble
disk_layout:
  type: custom
  disk:
    sda:
      partition_schema:
        part1: {size: 512M, type: fat32, mount: /boot/efi}
        part2: {size: rest, type: ext4, mount: /}
"""
POWER = "power_type: ipmi, power_user: admin, power_pass: example"
BOND = "type: bond, parents: [eth1, eth2], bond_mode: 802.3ad, subnet: 10.200.0.0/16"

FROM_SHEET = f"""\
maas:
  region:
    machines_from: {{csv: salt://rack.csv}}
    machine_templates:
      web:
        power_parameters: {{{POWER}}}
        interfaces: {{bond0: {{{BOND}}}}}
{textwrap.indent(SHARED, " " * 8)}"""

FROM_JINJA = f"""\
{{% import_text "rack.csv" as sheet %}}
maas:
  region:
    machines:
{{% for line in sheet.splitlines()[1:] %}}
{{% set name, role, mac, bmc, ip = line.split(",") %}}
      {{{{ name }}}}:
        pxe_interface_mac: "{{{{ mac }}}}"
        power_parameters: {{{POWER}, power_address: {{{{ bmc }}}} }}
        interfaces: {{bond0: {{{BOND}, ip: {{{{ ip }}}} }} }}
{textwrap.indent(SHARED, " " * 8)}{{% endfor %}}
"""


def sheet(size: int) -> str:
    lines = ["name,template,pxe_interface_mac,power_parameters:power_address,interfaces:bond0:ip"]
    for n in range(size):
        high, low = n // 250 + 1, n % 250 + 1
        lines.append(f"m{n},web,02:00:00:00:{high:02x}:{low:02x},10.201.{high}.{low},10.200.{high}.{low}")
    return "\n".join(lines) + "\n"


def sheet_beside_jinja(folder: Path, sizes: list[int], repeats: int) -> None:
    """Fails if the two plans differ. The time depends on the machine, so it is only printed."""
    print()
    heading("New machines", "From a sheet", "From a Jinja loop", "Ratio", "Peak memory")
    for size in sizes:
        with maas_server()(folder, size) as (tap, settings):
            minions = [Minion(folder / name, {"maas": settings}) for name in ("sheet", "jinja")]
            for minion, pillar in zip(minions, (FROM_SHEET, FROM_JINJA), strict=True):
                minion.set_pillar(pillar)
                for root in (minion.states, minion.pillar):
                    (root / "rack.csv").write_text(sheet(size))
            plans = [minion.call("maasng.plan") for minion in minions]
            if any(plan.code for plan in plans) or plans[0].data != plans[1].data:
                sys.exit("the sheet and the Jinja loop do not give the same valid plan")
            commands = [minion.command("maasng.plan") for minion in minions]
            ours, loop = in_turn(commands, minions[0], tap, repeats, LATENCY)
        memory = f"{ours.megabytes:.0f} MB, {loop.megabytes:.0f} MB"
        row(size, ours, loop, f"{ours.seconds / loop.seconds:.2f}", memory)
    print("The target ratio is under 1.")
