"""What cloud-init makes of a minion's user data, and what its script does."""

import json
import os
import re
import shutil
import subprocess
import sys
from base64 import b64decode
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from pathlib import Path

import pytest
import yaml
from salt import version

from sandbox.process import ROOT
from tests.maas.minions.helpers import boot, given_key, minion_entry, private_key_in, run_script, script_in

CLOUD_INIT = ROOT / ".venv-cloud-init/usr/lib/python3/dist-packages"
# The sorts of key that MAAS sends, as for `enable_hw_sync` or an Open vSwitch bridge.
VENDOR = {
    "ntp": {"servers": ["192.0.2.1"]},
    "packages": ["openvswitch-switch"],
    "runcmd": ["echo vendor"],
    "write_files": [{"path": "/etc/vendor", "content": "vendor"}],
}
OWN = "#cloud-config\ntimezone: Europe/Zürich\nbootcmd: [echo own]\n"
OWN_SCRIPT = "#!/bin/sh\necho 'grüezi'\n--\nFrom here\n"
OFFERED = ["3009.0", "3008.10", "3008.4", "3008.3", "3007.2", "3006.10", "3006.9", "3004.1+dfsg-2"]

needs_dpkg = pytest.mark.skipif(not shutil.which("dpkg"), reason="the script compares versions with dpkg")


def mime(*parts):
    return MIMEMultipart(_subparts=[MIMEText(text, sort, "utf-8") for sort, text in parts]).as_string()


@pytest.mark.slow
@pytest.mark.skipif(
    not CLOUD_INIT.is_dir(), reason="cloud-init's code is absent; `make cloud-init` fetches it"
)
def test_cloud_init_finds_the_same_configuration_and_scripts_and_then_ours(region, maas, tmp_path):
    (included := tmp_path / "included").write_text(OWN, encoding="utf-8")
    # Each form of user data, with the keys and the number of scripts that it stands for.
    keys = {"timezone", "bootcmd"}
    forms = [
        ("", set(), 0),
        ({"runcmd": ["echo own"], "timezone": "UTC"}, {"timezone"}, 0),
        (OWN, keys, 0),
        (OWN.replace("\n", "\r\n"), keys, 0),
        (OWN_SCRIPT, set(), 1),
        ("## template: jinja\n#cloud-config\nhostname: {{ v1.local_hostname }}\n", {"hostname"}, 0),
        (f"#include\nfile://{included}\n", keys, 0),
        (
            "#cloud-config-archive\n" + yaml.safe_dump(["#cloud-config\ntimezone: UTC", "#!/bin/sh"]),
            {"timezone"},
            1,
        ),
        (mime(("cloud-config", OWN), ("x-shellscript", OWN_SCRIPT)), keys, 1),
        (MIMEText(OWN, "cloud-config", "utf-8").as_string(), keys, 0),
    ]
    machines = {}
    for number, (text, _, _) in enumerate(forms):
        machines[f"plain{number}"] = {"status": "deployed", "user_data": text}
        machines[f"minion{number}"] = minion_entry() | {"user_data": text}
    for name in machines:
        maas.seed_machine(name)
    assert region.apply({"region": {"machines": machines}})["errors"] == []
    sent = [maas.machine(name).user_data or "" for name in machines]
    done = subprocess.run(
        [sys.executable, Path(__file__).with_name("cloud_init_driver.py"), tmp_path / "boots"],
        input=json.dumps(
            {
                "vendor": "#cloud-config\n" + yaml.safe_dump(VENDOR),
                "cases": [b64decode(it).decode() for it in sent],
            }
        ),
        env=os.environ | {"PYTHONPATH": str(CLOUD_INIT)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    boots = json.loads(done.stdout)
    for (form, keys, scripts), plain, minion, ours in zip(
        forms, boots[::2], boots[1::2], sent[1::2], strict=True
    ):
        assert (plain["config"].keys(), len(plain["scripts"])) == (VENDOR.keys() | keys, scripts), form
        assert minion["config"] == plain["config"], form
        assert minion["scripts"] == [*plain["scripts"], ["zz-salt-minion", script_in(ours)]], form


@pytest.fixture
def booted(region, maas, tmp_path, monkeypatch):
    """Deploys a minion from Salt 3008.4, and runs its script in `tmp_path`."""
    monkeypatch.setattr(version.__saltstack_version__, "major", 3008)
    monkeypatch.setattr(version.__saltstack_version__, "minor", 4)

    def deploy(offered=OFFERED, hostname="web", **keys):
        maas.seed_machine(hostname)
        region.converge({"region": {"machines": {hostname: minion_entry(**keys)}}})
        return boot(maas.machine(hostname).user_data, tmp_path, offered)

    return deploy


def test_the_files_hold_what_was_declared_whatever_its_characters(booted, maas, tmp_path):
    grains = {"note": "it's $(touch x) `touch x` \\ %s\nü", "racks": [1, "02"], "on": True}
    finger = ":".join(["AB"] * 32)
    keys = {"master": "a, b", "master_finger": finger, "config": {"saltenv": "prod"}}
    done, salt = booted(hostname="010", install=False, grains=grains, **keys), tmp_path / "etc/salt"
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert done.commands == ["systemctl enable salt-minion", "systemctl restart salt-minion"]
    assert yaml.safe_load((salt / "grains").read_text()) == grains
    assert yaml.safe_load((salt / "minion.d/saltext-infra.conf").read_text()) == {
        "id": "010",
        "master": ["a", "b"],
        "master_finger": finger.lower(),
        "master_tries": -1,
        "rejected_retry": True,
        "saltenv": "prod",
    }
    private = salt / "pki/minion/minion.pem"
    assert private.read_text() == private_key_in(maas.machine("010").user_data)
    assert private.stat().st_mode & 0o777 == 0o600
    assert private.with_suffix(".pub").read_text() == given_key(maas, "010")


def test_the_highstate_runs_once_when_the_key_is_accepted_and_not_at_each_start(booted, tmp_path):
    done = booted(install=False, highstate="yes")
    assert (done.returncode, done.commands[-1]) == (
        0,
        "systemctl enable --now --no-block salt-first-highstate",
    )
    assert "startup_states" not in (tmp_path / "etc/salt/minion.d/saltext-infra.conf").read_text()
    unit = (tmp_path / "etc/systemd/system/salt-first-highstate.service").read_text()
    service = run_script(tmp_path / re.search("^ExecStart=/bin/sh /(.+)", unit, re.MULTILINE)[1], tmp_path)
    assert service.returncode == 1  # so systemd shows that a state failed
    assert service.commands == [
        *["salt-call test.ping", "sleep 10"] * 2,
        "salt-call test.ping",
        "salt-call --state-output=terse state.highstate queue=True",
        "systemctl disable salt-first-highstate",
    ]


@needs_dpkg
@pytest.mark.parametrize(
    ("keys", "offered", "installed"),
    [
        ({}, OFFERED, "3008.4"),
        ({}, ["3008.2", "3008.3-1", "3008.5~rc1"], "3008.3-1"),
        ({"version": 3008}, OFFERED, "3008.4"),
        ({"version": 3006}, OFFERED, "3006.10"),
        ({"version": "3006.9"}, OFFERED, "3006.9"),
    ],
)
def test_the_newest_salt_that_is_not_too_new_is_installed_and_pinned(
    booted, tmp_path, keys, offered, installed
):
    done = booted(offered, **keys)
    assert (done.returncode, done.commands[-1]) == (0, "systemctl restart salt-minion")
    assert done.commands[-3].endswith(f" salt-minion={installed} salt-common={installed}")
    assert f"Pin: version {installed}\n" in (tmp_path / "etc/apt/preferences.d/saltext-infra").read_text()


@needs_dpkg
def test_without_such_a_version_nothing_is_installed(booted):
    done = booted(["3009.0", "3004.1+dfsg-2"])
    assert (done.returncode, "apt has no Salt >= 3008, < 3008.5~" in done.stderr) == (1, True)
    assert [
        command for command in done.commands if "install" in command.split() or "restart" in command
    ] == []


@needs_dpkg
def test_a_mirror_with_its_key_in_the_pillar(booted, tmp_path):
    key = "-----BEGIN PGP PUBLIC KEY BLOCK-----\n\nabc\n-----END PGP PUBLIC KEY BLOCK-----\n"
    done = booted(repository="http://apt.example.org/salt", repository_suite="noble", repository_key=key)
    keyring = tmp_path / "etc/apt/keyrings/saltext-infra.asc"
    assert (done.returncode, done.commands[0], keyring.read_text()) == (0, "apt-get update", key)
    listed = (tmp_path / "etc/apt/sources.list.d/saltext-infra.list").read_text()
    assert listed == f"deb [signed-by={keyring}] http://apt.example.org/salt noble main\n"


@needs_dpkg
def test_a_repository_that_apt_has_already_is_not_listed_twice(booted, tmp_path):
    (sources := tmp_path / "etc/apt/sources.list.d").mkdir(parents=True)
    (sources / "own.sources").write_text("URIs: http://apt.example.org/salt\n")
    assert booted(repository="http://apt.example.org/salt/").returncode == 0
    assert [file.name for file in sources.iterdir()] == ["own.sources"]


@needs_dpkg
@pytest.mark.parametrize(
    ("file", "line"),
    [
        ("own.list", "deb http://apt.example.org/salt-formulas noble main"),
        ("own.list", "# deb http://apt.example.org/salt stable main"),
        ("own.list.disabled", "deb http://apt.example.org/salt stable main"),
    ],
)
def test_a_longer_url_or_one_that_apt_ignores_is_not_taken_for_the_repository(booted, tmp_path, file, line):
    (sources := tmp_path / "etc/apt/sources.list.d").mkdir(parents=True)
    (sources / file).write_text(line + "\n")
    assert booted(repository="http://apt.example.org/salt").returncode == 0
    assert " http://apt.example.org/salt stable main" in (sources / "saltext-infra.list").read_text()
