"""A real `evalsite up` on a scratch folder, and a real browser."""

import hashlib
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
from filelock import FileLock

EVALSITE = [sys.executable, "-m", "evalsite"]
NO_JOBS = ["--queue", "served"]  # For a site that needs no worker. This one costs the least.
CHECKOUT = Path(__file__).resolve().parents[2]


def wait_for(condition, seconds=120, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s: {condition}"
        time.sleep(pause)
    return result


def own_environment(added):
    """Without the settings that belong to the tests' own process."""
    ours = ["DJANGO_SETTINGS_MODULE", "DATABASE_URL", "BROKER_URL", "STORAGE_URL", "SITE_URL"]
    return {name: value for name, value in os.environ.items() if name not in ours} | added


def migrated(folder):
    """A new site's folder that has its tables already. Making them takes three seconds."""
    sources = [CHECKOUT / "constraints.txt", CHECKOUT / "evalsite" / "backups" / "upgrading.py"]
    for package in "evalsite", "annotation":
        sources += sorted(CHECKOUT.glob(f"{package}/**/migrations/*.py"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    template = CHECKOUT / ".pytest_cache" / "sites" / f"{digest[:16]}.sqlite3"
    template.parent.mkdir(parents=True, exist_ok=True)
    folder.mkdir(mode=0o700)
    with FileLock(template.with_suffix(".lock")):
        if template.exists():
            shutil.copyfile(template, folder / "evalsite.sqlite3")
        else:
            code = f"""
from evalsite.backups import databases, upgrading
upgrading.migrate_safely()
databases.snapshot({str(template.with_suffix(".draft"))!r})"""
            run_on_site(code, own_environment({"EVALSITE_DATA": str(folder)}))
            template.with_suffix(".draft").rename(template)
    return folder


def run_on_site(code, environment):
    """Runs code with Django opened on the environment's site, and gives what it prints."""
    opening = "from evalsite.cli.site import open_site; open_site(None)\n"
    command = [sys.executable, "-c", opening + code]
    return subprocess.check_output(command, text=True, env=environment)


class Site:
    def __init__(self, folder, *options, command=EVALSITE, port=0, stderr=None, **environment):
        self.folder = folder
        self.environment = own_environment(environment | {"EVALSITE_DATA": str(folder)})
        self.command = command
        self.process = subprocess.Popen(
            [*command, "up", "--port", str(port), "--data", folder, *options],
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
            env=self.environment,
            cwd=folder.parent,
        )
        found = next(
            filter(None, (re.search(r"http\S+", line) for line in self.process.stdout)), None
        )
        assert found, "evalsite up ended without printing a link"
        self.first_link = found[0]
        self.address = self.first_link.split("/sign-in")[0]

    def new_link(self):
        command = [*self.command, "link", "--data", self.folder]
        return subprocess.check_output(command, text=True, env=self.environment).strip()

    def python(self, code):
        return run_on_site(code, self.environment)

    def open_jobs(self, kind=""):
        unfinished = "state != 'done' AND queue != 'chat'"
        jobs = self.query(f"SELECT kind, state, error FROM jobs_job WHERE {unfinished}")
        assert not [job for job in jobs if job[1] == "failed"]
        return [job for job in jobs if job[1] != "cancelled" and kind in ("", job[0])]

    def finish_jobs(self):
        wait_for(lambda: not self.open_jobs(), 600, pause=0.03)

    def query(self, sql, *values):
        if url := self.environment.get("DATABASE_URL"):
            import psycopg

            with psycopg.connect(url) as database:
                return database.execute(sql.replace("?", "%s"), values or None).fetchall()
        with closing(sqlite3.connect(self.folder / "evalsite.sqlite3", timeout=30)) as database:
            return database.execute(sql, values).fetchall()

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        self.process.communicate(timeout=60)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


@pytest.fixture
def site(tmp_path):
    with Site(migrated(tmp_path / "site")) as running:
        yield running


@pytest.fixture
def site_without_models(tmp_path):
    with Site(migrated(tmp_path / "site"), "--queue", "cpu") as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    """For one module only: while Playwright's event loop runs, Django's ORM refuses to."""
    from playwright.sync_api import expect, sync_playwright

    names = [
        os.environ.get("EVALSITE_CHROMIUM", ""),
        "chromium",
        "chromium-browser",
        "google-chrome",
    ]
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        pytest.skip("no Chromium on PATH or in EVALSITE_CHROMIUM")
    expect.set_options(timeout=60_000)
    with (
        sync_playwright() as playwright,
        # An emulated GPU would take a whole core to draw a progress bar.
        playwright.chromium.launch(executable_path=program, args=["--disable-gpu"]) as it,
    ):
        yield it


@pytest.fixture
def new_page(browser):
    """Each call is another person's browser. A script error or blocked resource fails the test."""
    contexts, errors = [], []

    def note_policy_breach(message):
        if "Content Security Policy" in message.text:
            errors.append(message.text)

    def open_page(**options):
        contexts.append(
            browser.new_context(**{"viewport": {"width": 1366, "height": 768}} | options)
        )
        page = contexts[-1].new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", note_policy_breach)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not errors


def serious_accessibility_faults(page):
    from axe_playwright_python.sync_playwright import Axe

    violations = Axe().run(page).response["violations"]
    return [
        (violation["id"], violation["nodes"][0]["html"][:200])
        for violation in violations
        if violation["impact"] in ("serious", "critical")
    ]
