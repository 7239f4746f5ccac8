"""The simulator answers as a real MAAS 3.7.3 did.

maas_unmatched_*.yaml name the recordings to replay, and under each the lines that differ, with the reason.
That is all of maas-recordings, and those of maas-recordings-2 that concern what the suite does.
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
    (file,) = shared_data.glob(f"maas-recordings*/{recording}.jsonl")
    lines = read(file)
    differences = Replay(file).differences(lines)
    unexplained = {n: problems for n, problems in differences.items() if not UNMATCHED[recording].get(n)}
    assert not unexplained, report(lines, unexplained)
    assert not UNMATCHED[recording].keys() - differences.keys(), (
        "these lines match now: take them off the list"
    )


def test_every_recording_of_the_first_set_is_replayed(shared_data):
    assert {file.stem for file in (shared_data / "maas-recordings").glob("*.jsonl")} <= set(UNMATCHED)
