import pytest


@pytest.fixture
def octavia(runs, project):
    return runs("octavia", "octavia", project)
