"""The documented install, on a copy of the layout of Salt's own packages, with Salt's own pins."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from importlib.metadata import distributions

import pytest

from sandbox.process import ROOT
from sandbox.salt import Minion

PACKAGED = ROOT / ".venv-packaged"
PYTHON = "/opt/saltstack/salt/bin/python3"
# What Salt's packages do when Python starts.
START_UP = "import pathlib, sys; sys.RELENV = pathlib.Path({top!r}); sys.path.insert(0, {extras!r})\n"

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.version_info >= (3, 11), reason="`make oldest` runs these"),
]


def names_in(folder):
    return {re.sub(r"[-_.]", "-", found.name).lower() for found in distributions(path=[str(folder)])}


class PackagedSalt:
    def __init__(self, folder):
        self.top, self.clone = folder / "salt", folder / "clone"
        self.extras, self.bundled = self.top / "extras-3.10", self.top / "lib/python3.10/site-packages"
        subprocess.run([PACKAGED / "bin/python", "-m", "venv", "--without-pip", self.top], check=True)
        for entry in (PACKAGED / "lib/python3.10/site-packages").iterdir():
            (self.bundled / entry.name).symlink_to(entry)
        (self.bundled / "extras.pth").write_text(START_UP.format(top=str(self.top), extras=str(self.extras)))
        for name in ("salt-call", "salt-pip"):
            script = (PACKAGED / "bin" / name).read_text().partition("\n")[2]
            (self.top / "bin" / name).write_text(f"#!{self.top}/bin/python3\n{script}")
            (self.top / "bin" / name).chmod(0o755)
        shutil.copytree(ROOT, self.clone, ignore=shutil.ignore_patterns(".*", "tests", "build", "*.egg-info"))

    def run(self, program, *words):
        index = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(PACKAGED / "wheels"), "PIP_COMPILE": "0"}
        command = [self.top / "bin" / program, *words]
        done = subprocess.run(command, cwd=self.clone, env=os.environ | index, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def follow_the_manual(self, start):
        lines = (ROOT / "docs/install.md").read_text().replace("\\\n", "").splitlines()
        (line,) = (line for line in lines if line.startswith(f"{PYTHON} install.py {start}"))
        return self.run("python3", *shlex.split(line)[1:])

    def hidden(self):
        return names_in(self.extras) & names_in(self.bundled)


@pytest.fixture
def packaged(tmp_path, monkeypatch):
    monkeypatch.setenv("SALTINFRA_SALT_BIN", str(tmp_path / "salt" / "bin"))
    return PackagedSalt(tmp_path)


@pytest.mark.parametrize("start", ["'.[", "'netaddr"], ids=["the suite", "libraries for the file server"])
def test_the_manuals_install_hides_nothing_of_salts(packaged, start, maas, strict_aws, tmp_path):
    packaged.follow_the_manual(start)
    assert packaged.hidden() == set()
    packaged.run("python3", "-c", "import OpenSSL.crypto, keystoneauth1.session, openstack.config")
    settings = {"maas": maas.settings, "wafv2": strict_aws.settings}
    minion = Minion(tmp_path / "minion", settings, extension=False)
    if "saltext-infra" not in names_in(packaged.extras):
        minion.configure(file_roots={"base": [str(packaged.clone)]})
        minion.call("saltutil.sync_all")
    minion.configure(file_roots={"base": [str(packaged.extras / "share/saltext-infra"), str(packaged.clone)]})
    minion.set_pillar({"maas": {"region": {"zones": {"a": {}}}}, "wafv2": {"ip_sets": {"office": {}}}})
    applied = minion.call("state.apply", "maas,wafv2")
    assert applied.code == 0, applied
    assert "a" in [zone["name"] for zone in maas.get("zones/")]
    assert [held["Name"] for held in strict_aws.client().list_ip_sets(Scope="REGIONAL")["IPSets"]] == [
        "office"
    ]


def test_what_salt_pip_alone_has_hidden_is_named_with_a_cure(packaged):
    packaged.run("salt-pip", "install", "cryptography")
    assert "cryptography" in packaged.hidden()
    cure = re.search("salt-pip (uninstall .*)", packaged.run("python3", "install.py", "netaddr"))
    packaged.run("salt-pip", *cure[1].split(), "--yes")
    assert packaged.hidden() == set()
    packaged.run("python3", "-c", "import OpenSSL.crypto, netaddr")
