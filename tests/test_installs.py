"""Each way to install, outside the checkout, on a Salt that has neither the suite nor its extras."""

import os
import shutil
import subprocess
import sys
from configparser import ConfigParser

import pytest

from sandbox.process import ROOT
from sandbox.salt import Minion

REGION = {"subnets": {"apps": {"cidr": "10.30.0.0/24"}}}
POOL = {"cluster_networks": REGION["subnets"], "address_pool": {"apps": {"pool": {"db": "10.30.0.20"}}}}
OFFLINE = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--disable-pip-version-check"]

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("installs")]


def run(*words, cwd=None):
    done = subprocess.run(words, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installs") / "saltext-infra"
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".*", "__pycache__", "build", "*.egg-info"))
    run("git", "init", "--initial-branch=main", cwd=folder)
    run("git", "add", "--all", cwd=folder)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m", "All", cwd=folder)
    return folder


@pytest.fixture
def bare(tmp_path, monkeypatch):
    monkeypatch.setenv("SALTINFRA_SALT_BIN", str(ROOT / ".venv-bare" / "bin"))
    bare = Minion(tmp_path / "minion", {"autoload_dynamic_modules": True}, extension=False)
    bare.write_sls("top", "base: {'*': [maas, maas.address_pool]}")
    return bare


def pip_install(bare, source, monkeypatch):
    """Into a folder on Salt's path, as `salt-pip` does."""
    extras = bare.folder / "extras"
    run(sys.executable, "-m", "pip", "install", *OFFLINE, "--target", extras, source)
    monkeypatch.setenv("PYTHONPATH", str(extras), prepend=os.pathsep)
    bare.configure(file_roots={"base": [str(bare.states), str(extras / "share" / "saltext-infra")]})
    shipped = extras / "share" / "saltext-infra"
    assert {file.relative_to(shipped) for file in shipped.rglob("*.sls")} == {
        file.relative_to(ROOT) for file in (*ROOT.glob("*.sls"), *ROOT.glob("maas/**/*.sls"))
    }


def check_it_works(bare, maas):
    bare.set_pillar({"maas": maas.settings | {"region": REGION}} | POOL)
    applied = bare.call("state.apply")
    assert applied.code == 0, applied
    assert [address["ip"] for address in maas.get("ipaddresses/")] == ["10.30.0.20"]
    assert bare.printed("maasng.plan", "--out=plan").stdout.endswith("\nNothing to change\n")
    bare.configure(ext_pillar=[{"maas_address_pool": {"timeout": 120}}])
    assert bare.call("config.get", "maas_addresses").data == {"apps": {"db": "10.30.0.20"}}


def check_the_roster(bare, maas, ssh_master, *runners):
    """On a master that has the same file server, after those runners. It has our runner too."""
    maas.seed_machine("sandbox", "Deployed")
    served = ("file_roots", "disable_fileservers", "fileserver_backend", "gitfs_remotes", "gitfs_base")
    options = {key: bare.options[key] for key in served if key in bare.options}
    master = ssh_master(extension=False, maas=maas.settings, **options)
    for runner in runners:
        assert (done := master.run(runner)).code == 0, done
    found = master.targets(("*", "glob"))
    assert found.data == [{"sandbox": {"host": maas.get("machines/")[0]["ip_addresses"][0]}}], found
    unset = master.run("maasng.accept_minions")
    assert (unset.code, "`maas_minions:owner` is required" in unset.stdout) == (1, True), unset
    bare.configure(ext_pillar=[{"maas_machine": {"timeout": 120}}])
    assert bare.call("config.get", "maas_machine:fqdn").data == "sandbox.maas"


def test_a_wheel(bare, repository, maas, ssh_master, tmp_path, monkeypatch):
    run(sys.executable, "-m", "pip", "wheel", *OFFLINE, "--wheel-dir", tmp_path, repository)
    pip_install(bare, next(tmp_path.glob("*.whl")), monkeypatch)
    check_it_works(bare, maas)
    check_the_roster(bare, maas, ssh_master)
    others = bare.call("state.apply", "octavia,wafv2,waf_classic")
    comments = [state["comment"] for state in others.data.values()]
    assert others.code == 1
    for comment, extra in zip(comments, ("openstack", "aws", "aws"), strict=True):
        assert f"install saltext-infra[{extra}]" in comment


def test_a_git_url(bare, repository, maas, ssh_master, monkeypatch):
    pip_install(bare, f"git+{repository.as_uri()}", monkeypatch)
    check_it_works(bare, maas)
    check_the_roster(bare, maas, ssh_master)


def test_file_roots_and_a_sync(bare, repository, maas, ssh_master):
    bare.configure(file_roots={"base": [str(bare.states), str(repository)]})
    assert "pillar" in bare.call("saltutil.sync_all").data
    check_it_works(bare, maas)
    check_the_roster(bare, maas, ssh_master, "saltutil.sync_all")


def test_gitfs(bare, repository, maas, ssh_master):
    remotes = [repository.as_uri()]
    bare.configure(disable_fileservers=[])
    bare.configure(fileserver_backend=["roots", "gitfs"], gitfs_remotes=remotes, gitfs_base="main")
    assert "pillar" in bare.call("saltutil.sync_all").data
    check_it_works(bare, maas)
    check_the_roster(bare, maas, ssh_master, "fileserver.update", "saltutil.sync_all")


def test_the_wheel_has_every_package():
    setup = ConfigParser()
    setup.read(ROOT / "setup.cfg")
    library = ROOT / "_utils"
    found = {".".join(file.parent.relative_to(library).parts) for file in library.rglob("*.py")}
    assert found <= set(setup["options"]["packages"].split())
