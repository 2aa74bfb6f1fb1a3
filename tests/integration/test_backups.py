import re
import shutil
import sqlite3
import subprocess
import threading
from contextlib import closing

import pytest

from tests.support.services import S3, Postgres, Redis
from tests.support.site import EVALSITE, NO_JOBS, Site, migrated, own_environment, wait_for
from tests.support.visitors import (
    MODEL_SETTINGS,
    SMALL_TRAINING,
    Researcher,
    fill,
    open_study,
    stored_ratings,
)


def evalsite(*arguments, **environment):
    command = [*EVALSITE, *arguments]
    return subprocess.run(command, env=own_environment(environment), capture_output=True, text=True)


def all_that_matters(site):
    researcher = Researcher(site)
    pages = ["leaderboard.json", "datasets/1/export/", "runs/3/export/", "studies/1/ratings.csv"]
    return [researcher.get(page).content for page in pages]


@pytest.fixture(scope="module")
def backed_up(tmp_path_factory):
    """A backup that was taken while somebody rated, and the ratings acknowledged before it."""
    folder = tmp_path_factory.mktemp("backups")
    with Site(migrated(folder / "site")) as site:
        researcher, _ = fill(site)
        [annotator] = open_study(site, 1)
        researcher.post(
            "variants/new/train/", **SMALL_TRAINING, dataset=1, run_on_test="on", limit=16
        )
        site.finish_jobs()
        for _ in range(10):
            annotator.rate_one()
        before, stopping = set(annotator.acknowledged), threading.Event()

        def keep_rating():
            while not stopping.wait(0.05):
                annotator.rate_one()

        rating = threading.Thread(target=keep_rating)
        rating.start()
        result = evalsite("backup", folder / "backup", "--data", site.folder)
        stopping.set()
        rating.join()
        assert result.returncode == 0, result.stderr
        assert len(annotator.acknowledged) > len(before)
    return folder / "backup", before


def test_a_site_moves_to_postgresql_and_s3_and_back(backed_up, tmp_path):
    backup, acknowledged = backed_up
    with Postgres() as database, Redis() as broker, S3() as bucket:
        team = {"DATABASE_URL": database.url, "BROKER_URL": broker.url, **bucket.environment}
        result = evalsite("restore", backup, "--data", tmp_path / "team", **team)
        assert result.returncode == 0, result.stderr
        with Site(tmp_path / "team", **team) as site:
            assert acknowledged <= dict(stored_ratings(site.query)).keys()

            # The checkpoint goes out of S3 as a download, back in as an upload, and to the cache.
            researcher = Researcher(site)
            archive = researcher.upload("again.zip", researcher.get("variants/3/export/").content)
            [(split,)] = site.query("SELECT id FROM projects_split WHERE name = 'test'")
            form = {"files": archive, "split": split, "limit": 16, **MODEL_SETTINGS}
            researcher.post("variants/new/checkpoint/", **form)
            site.finish_jobs()
            assert (
                researcher.get("runs/4/export/").content == researcher.get("runs/3/export/").content
            )
            assert len(list((site.folder / "cache").iterdir())) == 1
            assert not (site.folder / "files").exists()

            on_postgresql = all_that_matters(site)
            assert (
                evalsite("backup", tmp_path / "second", "--data", site.folder, **team).returncode
                == 0
            )

    assert evalsite("restore", tmp_path / "second", "--data", tmp_path / "laptop").returncode == 0
    with Site(tmp_path / "laptop", *NO_JOBS) as site:
        assert all_that_matters(site) == on_postgresql


def test_restoring_never_replaces_a_site_with_projects(backed_up, tmp_path):
    assert evalsite("restore", backed_up[0], "--data", tmp_path).returncode == 0
    assert "has projects" in evalsite("restore", backed_up[0], "--data", tmp_path).stderr


def test_a_lost_checkpoint_does_not_keep_the_ratings_from_being_backed_up(backed_up, tmp_path):
    evalsite("restore", backed_up[0], "--data", tmp_path / "site")
    shutil.rmtree(tmp_path / "site" / "files")
    result = evalsite("backup", tmp_path / "second", "--data", tmp_path / "site")
    assert result.returncode == 1
    assert re.search(r"lacks projects/\w+/checkpoints/", result.stderr)

    assert evalsite("restore", tmp_path / "second", "--data", tmp_path / "new").returncode == 0
    with closing(sqlite3.connect(tmp_path / "new" / "evalsite.sqlite3")) as database:
        assert backed_up[1] <= dict(stored_ratings(database.execute)).keys()


def test_a_database_is_copied_before_it_is_migrated(backed_up, tmp_path):
    evalsite("restore", backed_up[0], "--data", tmp_path / "site")
    with closing(sqlite3.connect(tmp_path / "site" / "evalsite.sqlite3")) as database:
        # As if a release had added this table.
        database.executescript(
            "DROP TABLE django_session; DELETE FROM django_migrations WHERE app = 'sessions'"
        )
    with Site(tmp_path / "site", *NO_JOBS) as site:
        assert site.query("SELECT count(*) FROM django_session") == [(0,)]
    [copy] = site.folder.glob("before-upgrade-*")
    with closing(sqlite3.connect(copy)) as database:
        assert not database.execute(
            "SELECT 1 FROM django_migrations WHERE app = 'sessions'"
        ).fetchall()
        assert database.execute("SELECT name FROM projects_project").fetchall() == [("Lab",)]


def test_a_later_releases_database_is_left_alone(backed_up, tmp_path):
    evalsite("restore", backed_up[0], "--data", tmp_path)
    with closing(sqlite3.connect(tmp_path / "evalsite.sqlite3")) as database, database:
        database.execute("INSERT INTO django_migrations VALUES (999, 'runs', '9999_later', 0)")
    assert "later release" in evalsite("up", "--port", "0", "--data", tmp_path).stderr


def test_a_restored_site_owns_none_of_the_first_sites_files(backed_up, tmp_path):
    storage = {"STORAGE_URL": str(tmp_path / "shared")}

    def stored():
        return {path for path in (tmp_path / "shared").rglob("*") if path.is_file()}

    evalsite("restore", backed_up[0], "--data", tmp_path / "a", **storage)
    of_a = stored()
    evalsite("backup", tmp_path / "of-a", "--data", tmp_path / "a", **storage)
    evalsite("restore", tmp_path / "of-a", "--data", tmp_path / "b", **storage)
    assert len(stored()) == 2 * len(of_a) > 0

    with Site(tmp_path / "b", "--queue", "cpu", **storage) as site:
        size = (site.folder / "evalsite.sqlite3").stat().st_size
        Researcher(site).post("delete/")
        wait_for(lambda: not site.query("SELECT 1 FROM projects_project"))
        assert stored() == of_a
        wait_for(lambda: (site.folder / "evalsite.sqlite3").stat().st_size < size - 200_000)
