"""The real settings, on a scratch data folder and a database that other processes can open."""

import atexit
import os
import shutil
import tempfile

os.environ["EVALSITE_DATA"] = tempfile.mkdtemp(prefix="evalsite-tests-")
atexit.register(shutil.rmtree, os.environ["EVALSITE_DATA"], ignore_errors=True)
for variable in ["DATABASE_URL", "BROKER_URL", "SITE_URL"]:
    os.environ.pop(variable, None)  # never a real site's

from evalsite.settings import *  # noqa: E402, F403
from evalsite.settings import DATABASES  # noqa: E402

DATABASES["default"]["TEST"] = {"NAME": DATABASES["default"]["NAME"]}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
