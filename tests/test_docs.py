"""The manual's pillars and commands run, and the reference matches the source.

A `console` block also has to print what it shows, where `...` stands for any text.
A `csv` block is served as `salt://rack.csv`.
"""

import doctest
import os
import re
import subprocess

import jsonschema
import pytest
import yaml

from docs.generate import DOCS, generated
from sandbox.process import ROOT
from sandbox.salt import Minion

PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
SERVICES = ("maas", "octavia", "wafv2", "waf_classic")


def blocks(page):
    found = re.findall(
        r"^```(yaml|sls|sh|console|csv)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL
    )
    return [(language, text) for language, text in found if not text.startswith("# settings")]


def case(page):
    uses_octavia = any("octavia" in text for _, text in blocks(page))
    return pytest.param(page, id=page.stem, marks=[pytest.mark.openstack] if uses_octavia else [])


@pytest.mark.slow
@pytest.mark.parametrize("page", [case(page) for page in PAGES if blocks(page)])
def test_a_page_runs_from_top_to_bottom(page, request, maas, strict_aws, tmp_path):
    settings = {"maas": maas.settings, "wafv2": strict_aws.settings, "waf_classic": strict_aws.settings}
    if request.node.get_closest_marker("openstack"):
        settings["octavia"] = request.getfixturevalue("project").settings
    minion = Minion(tmp_path / "minion", settings)
    environ = minion.environ | {"PATH": f"{minion.write_script(tmp_path).parent}:{os.environ['PATH']}"}
    for language, text in blocks(page):
        shown = None
        if file := re.match(r"# (pillar/\w+\.sls)\n", text):
            (tmp_path / "pillar").mkdir(exist_ok=True)
            (tmp_path / file[1]).write_text(text)
            continue
        if language == "csv":
            (minion.states / "rack.csv").write_text(text)
            continue
        if language == "console":
            shown = re.sub(r"(?m)^\$ .*\n", "", text)
            text = "\n".join(["set +e", *re.findall(r"(?m)^\$ (.*)", text)])
        elif language == "yaml":
            minion.set_pillar(text)
            keys = [key for key in SERVICES if re.search(f"^{key}:", text, re.MULTILINE)]
            text = "\n".join(f"salt-call {key.replace('maas', 'maasng')}.validate" for key in keys)
        elif language == "sls":
            minion.write_sls("example", text)
            text = "salt-call state.apply example"
        done = subprocess.run(
            ["bash", "-exo", "pipefail", "-c", text],
            env=environ,
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr + done.stdout
        if shown is not None:
            assert doctest.OutputChecker().check_output(shown, done.stdout, doctest.ELLIPSIS), done.stdout


def test_the_index_lists_every_page():
    linked = set(re.findall(r"\]\(([^)#]+)", (DOCS / "README.md").read_text()))
    assert {page.name for page in DOCS.glob("*.md")} - linked == {"README.md"}


def test_the_reference_is_not_stale():
    stale = [path.name for path, text in generated().items() if path.read_text(encoding="utf-8") != text]
    assert stale == [], "run `make reference`"


def test_the_schema_accepts_the_examples_and_catches_a_misspelt_key():
    validator = jsonschema.Draft202012Validator(
        yaml.safe_load((DOCS / "reference/pillar.schema.json").read_text())
    )
    for file in (ROOT / "pillar.example", *ROOT.glob("examples/*.yaml")):
        if "{%" not in file.read_text():
            validator.validate(yaml.safe_load(file.read_text()))
    assert not validator.is_valid({"maas": {"region": {"subnets": {"apps": {"gateway": "10.0.0.1"}}}}})
