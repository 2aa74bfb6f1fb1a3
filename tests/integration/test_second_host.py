"""A worker that shares only PostgreSQL, Redis and S3 with the site, over a link that can be cut."""

import random
import subprocess
from contextlib import ExitStack, contextmanager

import psycopg

from tests.support.hosts import SecondHost
from tests.support.services import S3, Postgres, Redis
from tests.support.site import EVALSITE, Site, wait_for
from tests.support.visitors import MODEL_SETTINGS, SMALL_TRAINING, fill


@contextmanager
def model_worker(site, folder, command=EVALSITE):
    environment = site.environment | {"EVALSITE_DATA": str(folder)}
    with subprocess.Popen([*command, "worker", "--queue", "gpu"], env=environment) as process:
        try:
            yield
        finally:
            process.terminate()


def test_a_second_host_trains_runs_is_cut_off_and_comes_back(tmp_path):
    with ExitStack() as stack:
        host = stack.enter_context(SecondHost())
        database, broker, storage = (
            stack.enter_context(kind(host=host.near)) for kind in (Postgres, Redis, S3)
        )
        settings = {"DATABASE_URL": database.url, "BROKER_URL": broker.url, **storage.environment}
        settings |= {"EVALSITE_LEASE_SECONDS": "6"}
        site = stack.enter_context(Site(tmp_path / "site", "--queue", "cpu", **settings))
        far_folder, bucket = tmp_path / "far", storage.bucket()
        researcher, split = fill(site)

        def run_again():
            researcher.post("variants/3/copy/", **MODEL_SETTINGS, split=split, limit=40)

        def latest_run():
            """Its responses, the worker that finished it, and how many attempts that took."""
            site.finish_jobs()
            [(run, *rest)] = site.query("""
                SELECT run.id, worker, attempt FROM runs_run run
                JOIN jobs_job job ON job.id = run.job_id ORDER BY run.id DESC LIMIT 1""")
            return researcher.get(f"runs/{run}/export/").content, *rest

        with model_worker(site, far_folder, host.command(*EVALSITE)):
            training = SMALL_TRAINING | {"dataset": 1, "run_on_test": "on", "limit": 40}
            researcher.post("variants/new/train/", **training)
            responses, far_worker, _ = latest_run()
            assert responses.count(b"\n") == 40
            assert len(list((far_folder / "cache").iterdir())) == 1

            # The worst moment for a cut is inside a transaction, while the job holds its locks.
            with psycopg.connect(database.url) as blocker:
                blocker.execute("LOCK TABLE runs_response IN SHARE MODE")
                run_again()
                waiting = "FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND client_addr = ?"
                wait_for(lambda: site.query(f"SELECT 1 {waiting}", host.far))
                host.set_link("down")
            with model_worker(site, tmp_path / "near"):
                wait_for(lambda: not site.open_jobs(), 120, pause=0.2)
                again, worker, attempts = latest_run()
            assert (again, attempts) == (responses, 2) and worker != far_worker

            host.set_link("up")
            run_again()
            assert latest_run() == (responses, far_worker, 1)

        # As a job that was killed while it stored a large file would leave it.
        [(home,)] = site.query("SELECT key FROM runs_checkpoint")
        bucket.Object(f"evalsite/{home}/half-stored").initiate_multipart_upload()
        bucket.put_object(Key="evalsite/projects/of-another-site/file", Body=b"stays")
        researcher.upload("unused.zip", random.Random(0).randbytes(9 * 2**20))
        assert len(list(bucket.objects.all())) > 3

        researcher.post("delete/")
        wait_for(lambda: not site.query("SELECT 1 FROM projects_project"), pause=0.2)
        assert [one.key for one in bucket.objects.all()] == [
            "evalsite/projects/of-another-site/file"
        ]
        assert not list(bucket.multipart_uploads.all())
        assert not (site.folder / "files").exists() and not (far_folder / "files").exists()
        with model_worker(site, far_folder, host.command(*EVALSITE)):  # It cleans up as it starts.
            wait_for(lambda: not list((far_folder / "cache").iterdir()))
