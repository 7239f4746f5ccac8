"""SIGINT and SIGTERM during a real salt-call."""

import json
import signal
import subprocess
import threading

import pytest

from sandbox import tap

ZONES = {"maas": {"concurrency": 1, "region": {"zones": {name: {} for name in "abcd"}}}}


def interrupted(minion, maas, number, *command, at, skip=0):
    """Sends the signal while the server holds a request back, and answers it only when the run has ended."""
    minion.configure(maas=maas.settings)
    ended = threading.Event()
    maas.tap.inject(tap.before(lambda: (process.send_signal(number), ended.wait(120))), when=at, skip=skip)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    process = subprocess.Popen(minion.command("--out=json", *command), env=minion.environ, **pipes)
    try:
        stdout, stderr = process.communicate(timeout=100)
        return process.returncode, stdout, stderr, list(maas.tap.writes)
    finally:
        process.kill()
        ended.set()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_function_reports_what_was_done_and_what_is_in_doubt(minion, maas, number):
    minion.set_pillar(ZONES)
    code, stdout, _, writes = interrupted(
        minion, maas, number, "maasng.apply", at=lambda r: r.is_write, skip=1
    )
    report = json.loads(stdout)["local"]
    assert (code, [write.form["name"] for write in writes]) == (1, [["a"], ["b"]])
    assert [change["path"] for change in report["changes"]] == ["maas:region:zones:a"]
    in_doubt = {error["path"][-1]: "not known" in error["comment"] for error in report["errors"]}
    assert in_doubt == {"b": True, "c": False, "d": False}


def test_a_state_run_stops_there_and_logs_what_was_done(minion, maas, tmp_path):
    minion.set_pillar(ZONES)
    minion.write_sls("site", f"maas: maasng.managed\n{tmp_path}/later: file.touch\n")
    command = ("state.apply", "site")
    code, _, stderr, writes = interrupted(
        minion, maas, signal.SIGINT, *command, at=lambda r: r.is_write, skip=1
    )
    assert (code != 0, len(writes), (tmp_path / "later").exists()) == (True, 2, False)
    assert "Done: create maas:region:zones:a. In doubt: maas:region:zones:b" in stderr


def test_no_write_follows_a_signal_during_a_read(minion, maas):
    minion.set_pillar(ZONES)
    code, stdout, _, writes = interrupted(minion, maas, signal.SIGINT, "maasng.apply", at=lambda r: True)
    assert (code, writes, "interrupted by SIGINT" in stdout) == (1, [], True)
