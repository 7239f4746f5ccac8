"""`make sandbox`: the servers stay up until Ctrl-C."""

import argparse
import shutil
import signal
from contextlib import suppress

from sandbox.process import ROOT
from sandbox.site import highstate, site

FOLDER = ROOT / ".sandbox"

argparse.ArgumentParser("python -m sandbox", description=__doc__).parse_args()
print("Starting the MAAS simulator, Keystone, Octavia and moto ...", flush=True)
shutil.rmtree(FOLDER, ignore_errors=True)
with suppress(KeyboardInterrupt), site(FOLDER) as running:
    highstate(running.minion, (ROOT / "pillar.example").read_text(), "maas", "octavia", "wafv2")
    salt_call = running.minion.write_script(FOLDER).relative_to(ROOT)
    pillar = (running.minion.pillar / "common.sls").relative_to(ROOT)
    print(f"\nIn another terminal, from this folder:\n\n    {salt_call} infra.plan\n")
    print(f"The pillar is {pillar}, a copy of pillar.example. Ctrl-C stops the servers.", flush=True)
    signal.pause()
