"""The real settings, on a scratch data folder and a database that other processes can open.

With EVALSITE_TEST_TEAM=1 they run on a PostgreSQL and a Redis that are started here.
"""

import atexit
import os
import shutil
import tempfile
from contextlib import ExitStack

from tests.support.services import Postgres, Redis

os.environ["EVALSITE_DATA"] = tempfile.mkdtemp(prefix="evalsite-tests-")
atexit.register(shutil.rmtree, os.environ["EVALSITE_DATA"], ignore_errors=True)
for variable in [
    "DATABASE_URL",
    "BROKER_URL",
    "SITE_URL",
    "STORAGE_URL",
    "EMAIL_URL",
    "SECRET_KEY",
]:
    os.environ.pop(variable, None)  # never a real site's

if os.environ.get("EVALSITE_TEST_TEAM"):
    services = ExitStack()
    atexit.register(services.close)
    os.environ["DATABASE_URL"] = services.enter_context(Postgres()).url
    os.environ["BROKER_URL"] = services.enter_context(Redis()).url

from evalsite.settings import *  # noqa: E402, F403
from evalsite.settings import DATABASES  # noqa: E402

if "sqlite" in DATABASES["default"]["ENGINE"]:
    DATABASES["default"]["TEST"] = {"NAME": DATABASES["default"]["NAME"]}
else:  # the name that Django gives the tests' database, for the processes that they start
    os.environ["DATABASE_URL"] = os.environ["DATABASE_URL"].replace("/postgres", "/test_postgres")
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
