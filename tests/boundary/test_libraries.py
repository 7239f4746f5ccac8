"""A library that is missing or too old is named before any request."""

import re
from configparser import ConfigParser

import pytest

from saltinfra.boundary.libraries import FLOORS
from sandbox.process import ROOT


def place(folder, name, *versions):
    """A library that fails if it is imported."""
    (folder / name).mkdir(parents=True)
    (folder / name / "__init__.py").write_text("raise RuntimeError('imported')")
    for version in versions:
        record = folder / f"{name}-{version}.dist-info"
        record.mkdir()
        (record / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")


def floors(text):
    return dict(line.split(">=") for line in text.split())


def test_the_floors_are_those_of_setup_cfg_and_the_manual():
    setup = ConfigParser()
    setup.read(ROOT / "setup.cfg")
    extras = {
        name: text for name, text in setup["options.extras_require"].items() if name not in ("test", "dev")
    }
    assert {
        name: floors(text) for name, text in ({"": setup["options"]["install_requires"]} | extras).items()
    } == FLOORS
    documented = re.findall(r"'([\w-]+)>=([\d.]+)'", (ROOT / "docs/install.md").read_text())
    assert dict(documented) == {name: floor for extra in FLOORS.values() for name, floor in extra.items()}


@pytest.mark.parametrize(
    ("function", "versions"), [("wafv2.list_ip_sets", ["1.9.200"]), ("infra.plan", ["1.8.0", "1.9.200"])]
)
def test_a_library_that_is_too_old_is_named_with_its_floor(minion, strict_aws, tmp_path, function, versions):
    place(tmp_path / "old", "botocore", *versions)
    minion.configure(wafv2=strict_aws.settings)
    refused = minion.call(function, env={"PYTHONPATH": str(tmp_path / "old")})
    assert (refused.code, strict_aws.tap.requests) == (1, [])
    needed = f"botocore {FLOORS['aws']['botocore']} or later ({tmp_path}/old has 1.9.200)"
    assert f"'{function}': wafv2 needs {needed}" in refused.stderr
    assert "Traceback" not in refused.stderr
