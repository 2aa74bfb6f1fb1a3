import gc
import os
import random
import sys

import pytest
from hypothesis import HealthCheck, settings

from tests.support.hosts import NO_NAMESPACE
from tests.support.public_data import PUBLIC_DATA

pytest_plugins = ["tests.support.project", "tests.support.served", "tests.support.site"]

# No test may read what an earlier run of the tests has scored, or fill the user's own cache.
os.environ["EVALSITE_SCORE_CACHE"] = "off"

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile("long", settings.get_profile("seeded"), max_examples=1000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))

# A long file that started last would keep one core busy while the others had nothing to do.
LONG = ("tests/journeys/", "tests/test_access.py", "tests/stored/")
LONG += tuple(f"tests/integration/test_{name}" for name in ("faults", "dstc9", "backups", "second"))

gc.set_threshold(50_000)  # Importing the tests makes millions of objects, which all stay alive.


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not item.nodeid.startswith(LONG))
    gc.freeze()  # Otherwise every full collection would walk through torch's objects.


@pytest.fixture(scope="session")
def shared_data():
    if not PUBLIC_DATA.is_dir():
        pytest.skip("set EVALSITE_PUBLIC_DATA to the folder of public data; see CONTRIBUTING.md")
    return PUBLIC_DATA


@pytest.fixture(autouse=True)
def seeded_shuffles(monkeypatch):
    """A site shuffles by the system's randomness, which would let a test fail now and then."""
    seeded = random.Random(0)
    for name in ("annotation.shown_questions", "annotation.dialogues.assignment"):
        if module := sys.modules.get(name):
            monkeypatch.setattr(module.chance, "random", seeded.random)
            monkeypatch.setattr(module.chance, "getrandbits", seeded.getrandbits)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """In CI a skip would hide a missing tool. Only a GPU and namespaces may be missing."""
    report = yield
    may_skip = item.get_closest_marker("cuda") or NO_NAMESPACE in str(report.longrepr)
    if report.skipped and os.environ.get("CI") and not may_skip:
        report.outcome = "failed"
        report.longrepr = f"Skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def django_db_modify_db_settings_parallel_suffix():
    """Each test process has a database of its own already, which its children find by name."""
