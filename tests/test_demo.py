"""`make demo` checks each of its own steps, so running it tests pillar.example and the linked services."""

import doctest
import re
import signal
import subprocess
import sys

import psutil
import pytest

from sandbox.process import ROOT
from sandbox.traffic import HAPROXY

pytestmark = pytest.mark.slow


@pytest.mark.timeout(900)
def test_the_demo_does_what_it_says_and_prints_what_the_readme_shows():
    demo = subprocess.run([sys.executable, "-m", "sandbox.demo"], cwd=ROOT, capture_output=True, text=True)
    assert demo.returncode == 0, demo.stdout[-4000:] + demo.stderr
    assert "Members: ['web01', 'web02']" in demo.stdout
    traffic = r"Failures among \d+ requests: 0" if HAPROXY else "haproxy is not installed"
    assert re.search(traffic, demo.stdout)
    shown = re.findall(r"^```text\n(\$ salt-call .*?)^```$", (ROOT / "README.md").read_text(), re.M | re.S)
    assert shown, "the README shows no output of the demo"
    in_order = "...".join(["", *shown, ""])  # `...` stands for any text, in the README too
    assert doctest.OutputChecker().check_output(in_order, demo.stdout, doctest.ELLIPSIS), demo.stdout


def test_ctrl_c_stops_what_the_demo_started():
    command = [sys.executable, "-m", "sandbox.demo"]
    with subprocess.Popen(
        command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as demo:
        next(line for line in demo.stdout if line.startswith("$ salt-call"))
        servers = psutil.Process(demo.pid).children()
        demo.send_signal(signal.SIGINT)
        errors = demo.communicate()[1]
    assert len(servers) >= 3
    assert psutil.wait_procs(servers, timeout=120)[1] == []
    assert (demo.returncode, "Traceback" in errors) == (1, False)
