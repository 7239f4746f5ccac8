"""No test reaches a server process without the marks that keep it out of `make quick` and on one worker."""

import pytest

pytest_plugins = ["pytester"]

SAMPLE = """
import pytest

@pytest.fixture(scope="session")
def cloud():
    pass

def marks(request):
    return {(mark.name, *mark.args) for mark in request.node.iter_markers()}

def test_by_argument(cloud, request):
    assert marks(request) == {("openstack",), ("slow",), ("xdist_group", "openstack")}

@pytest.mark.openstack
def test_by_marker(request):
    request.getfixturevalue("cloud")
    assert marks(request) == {("openstack",), ("slow",), ("xdist_group", "openstack")}

def test_unmarked(request):
    request.getfixturevalue("cloud")
"""


@pytest.mark.slow
def test_a_server_that_is_asked_for_late_needs_its_marker(pytester, pytestconfig):
    sample = pytester.makepyfile(SAMPLE)
    result = pytester.runpytest_subprocess("-c", pytestconfig.inipath, "-p", "tests.fixtures.markers", sample)
    result.assert_outcomes(passed=3, errors=1)
    result.stdout.fnmatch_lines(["*teardown of test_unmarked*", "*mark it with `pytest.mark.openstack`*"])
