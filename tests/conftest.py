import os
import signal
import sys
from importlib import import_module
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from sandbox.process import ROOT, offline_environ

pytest_plugins = [
    f"tests.fixtures.{file.stem}" for file in sorted(Path(__file__).parent.glob("fixtures/*.py"))
]

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--whole-sweep", action="store_true", help="inject each fault at every request")


def pytest_configure():
    # A shell's background job ignores SIGINT, and the processes that the tests interrupt would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    offline = offline_environ()
    os.environ.clear()
    os.environ.update(offline)
    # Salt adds an import hook of the old kind, which pytest's importer trips over.
    import_module("salt")
    sys.meta_path[:] = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"minion", "salt_master"} & set(item.fixturenames):
            item.add_marker("real_salt")
        if "cloud" in item.fixturenames:  # so that one worker starts it
            item.add_marker(pytest.mark.xdist_group("openstack"))


@pytest.fixture(scope="session")
def shared_data():
    """Recordings and old pillars, which are other people's and are not in this repository."""
    folder = Path(os.environ.get("SALTINFRA_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no recorded data at {folder}: set SALTINFRA_DATA")
    return folder
