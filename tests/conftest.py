import gc
import logging
import os
import signal
import sys
from importlib import import_module
from pathlib import Path

import pytest

from sandbox.process import ROOT, bytecode_env, offline_environ

HERE = Path(__file__).parent

pytest_plugins = [f"tests.fixtures.{file.stem}" for file in sorted(HERE.glob("fixtures/*.py"))]

# These come ahead of the plugins' imports, which they speed up too.
sys.dont_write_bytecode, sys.pycache_prefix = False, bytecode_env()["PYTHONPYCACHEPREFIX"]
import_module("tests.fixtures.startup.sitecustomize")


def pytest_addoption(parser):
    parser.addoption("--whole-sweep", action="store_true", help="inject each fault at every request")


def pytest_configure():
    # A shell's background job ignores SIGINT, and the processes that the tests interrupt would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    offline = offline_environ()
    os.environ.clear()
    os.environ.update(offline | bytecode_env())
    os.environ["PYTHONPATH"] = os.pathsep.join(
        filter(None, [str(HERE / "fixtures" / "startup"), offline.get("PYTHONPATH")])
    )
    # Salt adds an import hook of the old kind, which pytest's importer trips over.
    import_module("salt")
    sys.meta_path[:] = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
    # It would also print every warning that was logged, after pytest's summary.
    import_module("salt._logging").shutdown_temp_handler()


def pytest_collection_finish():
    """What has been imported stays, so the garbage collector need not look at it again."""
    gc.freeze()


@pytest.fixture(autouse=True)
def _log_level(request):
    """Salt turns on every level, and pytest would format all of botocore's debug log, for nobody to read."""
    logging.getLogger().setLevel(logging.NOTSET if "caplog" in request.fixturenames else logging.WARNING)


@pytest.fixture(scope="session")
def shared_data():
    """Recordings and old pillars, which are other people's and are not in this repository."""
    folder = Path(os.environ.get("SALTINFRA_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no recorded data at {folder}: set SALTINFRA_DATA")
    return folder
