"""The simulator answers as a real MAAS 3.7.3 did.

maas_unmatched_*.yaml name every recording, and under it each line that differs, with the reason.
"""

from pathlib import Path

import pytest
import yaml

from tests.sandbox.maas_replay import Replay, read, report

UNMATCHED = {
    recording: reasons or {}
    for file in sorted(Path(__file__).parent.glob("maas_unmatched_*.yaml"))
    for recording, reasons in yaml.safe_load(file.read_text()).items()
}


@pytest.mark.parametrize("recording", UNMATCHED)
def test_only_the_listed_lines_differ(shared_data, recording):
    lines = read(shared_data / "maas-recordings" / f"{recording}.jsonl")
    differences = Replay().differences(lines)
    unexplained = {n: problems for n, problems in differences.items() if not UNMATCHED[recording].get(n)}
    assert not unexplained, report(lines, unexplained)
    assert not UNMATCHED[recording].keys() - differences.keys(), (
        "these lines match now: take them off the list"
    )


def test_every_recording_is_replayed(shared_data):
    assert {file.stem for file in (shared_data / "maas-recordings").glob("*.jsonl")} == set(UNMATCHED)
