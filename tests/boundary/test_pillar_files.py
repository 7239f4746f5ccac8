"""Pillar files as people save them, and as `export` writes them, through real salt-call."""

import os
import re
import subprocess

from sandbox.process import ROOT

CLEAN = """\
maas:
  region:
    subnets:
      a: {cidr: 10.1.0.0/24, dns_servers: [192.0.2.53, 192.0.2.54], rdns_mode: 1, managed: false}
      b: {cidr: 10.2.0.0/24, dns_servers: [192.0.2.53, 192.0.2.54], rdns_mode: 1, managed: false}
"""
AS_SAVED = """\
maas:
  Region:
    Subnets:
      a: &usual
        CIDR: " 10.1.0.0/24"
        dns-servers: 192.0.2.53, 192.0.2.54,
        rdns_mode: "1"
        managed: "No"
      b:
        <<: *usual
        CIDR: 10.2.0.0/24
"""
AWKWARD = [
    "{{ x }}",
    "no",
    "010",
    "1.10",
    "a b/c?d=e&f%20",
    "Zürich 東京",
    "one\n  two\n\nfour",
    "~",
    "22:22",
]


def test_a_file_from_windows_plans_like_a_clean_one(minion, maas):
    minion.configure(maas=maas.settings)
    plans = []
    for text in (CLEAN.encode(), AS_SAVED.replace("\n", "\r\n").encode("utf-8-sig")):
        minion.set_pillar(text)
        plans.append(minion.call("maasng.plan").data)
    assert len(plans[0]["changes"]) == 2
    assert plans[1] == plans[0]


def test_a_pillar_blown_up_by_anchors_is_refused(minion, maas):
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}' if n else 'x'] * 10)}]" for n in range(7)]
    minion.configure(maas=maas.settings)
    minion.set_pillar(f"maas: {{region: {{zones: {{{', '.join(levels)}}}}}}}")
    result = minion.call("maasng.apply")
    assert (result.code, maas.tap.requests) == (1, [])
    assert "more than 1,200,000 values" in result.stderr


def test_the_documented_export_file_builds_the_same_region(minion, make_maas, tmp_path):
    old, new = make_maas(), make_maas()
    for text in AWKWARD:
        old.post("dhcp-snippets/", name=text.partition("\n")[0], value="# none", description=text)
    minion.configure(maas=old.settings)
    recipe = re.search(r"^\{ echo.*", (ROOT / "docs" / "adopt.md").read_text(), re.MULTILINE)[0]
    path = f"{minion.write_script(tmp_path).parent}:{os.environ['PATH']}"
    subprocess.run(recipe, shell=True, check=True, cwd=tmp_path, env=minion.environ | {"PATH": path})
    minion.set_pillar((tmp_path / "maas.sls").read_bytes())

    assert (minion.call("state.apply", "maas").code, old.tap.writes) == (0, [])
    minion.configure(maas=new.settings)
    assert minion.call("state.apply", "maas").code == 0
    held = [{s["name"]: s["description"] for s in maas.get("dhcp-snippets/")} for maas in (old, new)]
    assert held[1] == held[0]
