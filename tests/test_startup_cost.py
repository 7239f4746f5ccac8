"""What an unchanged run of one service loads, builds and searches. `make bench` times it."""

import gc
import json
from ipaddress import ip_network

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from saltinfra.boundary.garbage import OBJECTS_BETWEEN_SEARCHES, seldom_collected
from saltinfra.core.values import network

# It takes the place of the tests' own `sitecustomize`, so the run has Python's settings, as a user's has.
PROBE = """
import atexit, gc, json, sys
from pathlib import Path

seen = {"opened": [], "searches": 0, "threshold": gc.get_threshold()}

def on_search(phase, _):
    frame = sys._getframe()
    while frame and not frame.f_code.co_filename.endswith(("boundary/services.py", "core/operations.py")):
        frame = frame.f_back
    seen["searches"] += phase == "start" and frame is not None

def below(model):
    return {each for child in model.__subclasses__() for each in (child, *below(child))}

@atexit.register
def report():
    specs = below(sys.modules["saltinfra.core.spec"].Spec)
    seen["schemas"] = sorted(spec.__name__ for spec in specs if spec.__pydantic_complete__)
    seen["validators"] = [repr(spec.__pydantic_validator__) for spec in specs if spec.__pydantic_complete__]
    seen.update(modules=list(sys.modules), frozen=gc.get_freeze_count(), threshold_at_exit=gc.get_threshold())
    Path(__file__).with_name("seen.json").write_text(json.dumps(seen))

gc.callbacks.append(on_search)
sys.addaudithook(lambda event, details: event == "open" and seen["opened"].append(str(details[0])))
"""


@pytest.fixture
def unchanged_run(minion, tmp_path):
    def run(key, settings, tree):
        (tmp_path / "sitecustomize.py").write_text(PROBE)
        minion.configure(**{key: settings})
        minion.set_pillar({key: tree})
        assert minion.call("state.apply", key).code == 0
        again = minion.call("state.apply", key, env={"PYTHONPATH": str(tmp_path)})
        assert (again.code, [state for state in again.data.values() if state["changes"]]) == (0, [])
        return json.loads((tmp_path / "seen.json").read_text())

    return run


def loaded(seen, *packages):
    return [package for package in packages if package in seen["modules"]]


def test_a_maas_run_builds_the_schemas_of_its_pillar_and_seldom_searches_for_garbage(unchanged_run, maas):
    seen = unchanged_run("maas", maas.settings, {"region": {"zones": {"north": {}}}})
    assert seen["schemas"] == ["CheckedTree", "Zone"]
    assert not any("disk_layout" in validator for validator in seen["validators"])
    assert loaded(seen, "saltinfra.maas", "saltinfra.octavia", "saltinfra.waf") == ["saltinfra.maas"]
    assert loaded(seen, "botocore", "keystoneauth1") == []
    assert seen["searches"] < 10  # about 70 with Python's own threshold
    assert seen["threshold_at_exit"] == seen["threshold"]
    assert seen["frozen"] > OBJECTS_BETWEEN_SEARCHES


def test_a_wafv2_run_builds_the_schemas_of_its_pillar_and_reads_the_api_once(unchanged_run, strict_aws):
    seen = unchanged_run("wafv2", strict_aws.settings, {"ip_sets": {"office": {"addresses": "192.0.2.0/24"}}})
    assert seen["schemas"] == ["IpSet", "WafV2Tree"]
    assert loaded(seen, "saltinfra.maas", "saltinfra.octavia", "saltinfra.waf.classic", "boto3") == []
    assert sum("/wafv2/" in path and "/service-2.json" in path for path in seen["opened"]) == 1


@pytest.mark.parametrize("own", [0, 700, 10 * OBJECTS_BETWEEN_SEARCHES])
def test_calls_that_overlap_leave_the_process_its_own_threshold(own, request):
    before = gc.get_threshold()
    request.addfinalizer(lambda: gc.set_threshold(*before))
    gc.set_threshold(own)
    first, second = seldom_collected(), seldom_collected()
    first.__enter__()
    second.__enter__()
    assert gc.get_threshold()[0] == (OBJECTS_BETWEEN_SEARCHES if own == 700 else own)
    first.__exit__(None, None, None)
    second.__exit__(None, None, None)
    assert gc.get_threshold() == (own, *before[1:])


@given(
    st.lists(st.sampled_from(["0", "1", "128", "255", "256", "010", ""]), min_size=3, max_size=5),
    st.integers(0, 33),
)
@example(["128", "0", "0", "0"], 1)
@example(["128", "0", "0", "1"], 31)
@example(["010", "0", "0", "0"], 8)
def test_the_short_cut_for_ipv4_networks_agrees_with_the_standard_library(octets, prefix):
    text = f"{'.'.join(octets)}/{prefix}"
    try:
        expected = str(ip_network(text))
    except ValueError:
        with pytest.raises(ValueError, match=r"is not a network|has host bits set"):
            network(text)
    else:
        assert network(text) == expected
