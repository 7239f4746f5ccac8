from contextlib import ExitStack

import pytest

from saltinfra.core import clock
from saltinfra.maas.images import transfer
from tests.sweep.stages import stage_class


@pytest.fixture(scope="module")
def stages():
    with ExitStack() as stack:
        yield stack, {}


@pytest.fixture
def stage(scenario, stages, salt, one_session, request, monkeypatch, tmp_path_factory):
    """The scenario's server, set up once, with the suite on its clock."""
    stack, prepared = stages
    stage = prepared.get(scenario)
    if stage is None:
        stage = stack.enter_context(stage_class(scenario)(scenario, salt, tmp_path_factory.mktemp(scenario)))
    monkeypatch.setattr(clock, "now", stage.clock)
    monkeypatch.setattr(clock, "wall", stage.clock)
    monkeypatch.setattr(clock, "sleep", stage.sleep)
    monkeypatch.setattr(transfer, "CHUNK", 1000)
    if scenario not in prepared:
        stage.start(request)
        stage.prepare()
        prepared[scenario] = stage
    yield stage
    stage.tap.clear()
