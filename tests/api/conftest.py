import pytest

from tests.api.callers import Caller


@pytest.fixture
def api(project):
    return Caller(project)
