"""All the servers together, and a masterless minion that is set up for them."""

import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from sandbox import aws, openstack
from sandbox.maas import Maas
from sandbox.salt import Minion
from sandbox.tap import Tap


@dataclass
class Site:
    minion: Minion
    maas: Maas
    project: openstack.Project
    moto_url: str
    tap: Tap  # of all four services
    cloud: openstack.Cloud


@contextmanager
def site(folder: Path) -> Iterator[Site]:
    """The MAAS simulator, real Keystone and Octavia, moto for WAFv2, and our simulator for WAF Classic."""
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)  # so that each of them ends the servers too
    with ExitStack() as stack:
        moto_url = stack.enter_context(aws.moto(folder / "moto"))
        cloud = stack.enter_context(openstack.cloud(folder / "openstack"))
        maas, project, tap = Maas(), cloud.new_project(), cloud.tap
        settings = {
            "maas": {"url": f"{tap.front(maas)}/MAAS", "token": maas.token},
            "octavia": project.settings,
            "wafv2": {"region": "us-east-1", "endpoint_url": tap.front(moto_url)},
            "waf_classic": {"region": "us-east-1", "endpoint_url": tap.front(aws.Simulator())},
        }
        yield Site(Minion(folder / "minion", settings), maas, project, moto_url, tap, cloud)


def highstate(minion: Minion, pillar: str, *states: str) -> None:
    """Give the minion this pillar, and a top file with these SLS names."""
    minion.set_pillar(pillar)
    minion.write_sls("top", f"base:\n  '*': [{', '.join(states)}]\n")
