from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.db import connection
from django.utils import timezone

from evalsite.errors import in_plain_words
from evalsite.jobs import heartbeat, lifecycle
from evalsite.jobs.attempt import Attempt, Superseded
from evalsite.jobs.models import Job, Worker


@pytest.fixture
def job(project):
    return lifecycle.enqueue(project.pk, "score", "A job")


def fresh(job):
    return Job.objects.get(pk=job.pk)


def expire(job):
    Job.objects.filter(pk=job.pk).update(due_at=timezone.now() - timedelta(seconds=1))


@pytest.mark.django_db(transaction=True)
def test_of_many_workers_one_gets_the_job(job):
    def claim(_):
        try:
            return lifecycle.claim(job.pk)
        finally:
            connection.close()

    with ThreadPoolExecutor(16) as pool:
        assert len([won for won in pool.map(claim, range(16)) if won]) == 1


def test_a_worker_that_lost_its_lease_writes_nothing(job, project):
    late = Attempt(lifecycle.claim(job.pk))
    expire(job)
    lifecycle.sweep()
    lifecycle.claim(job.pk)

    with pytest.raises(Superseded), late.commit():
        project.invitations.create()
    lifecycle.finish(late.job)

    assert not project.invitations.exists()
    assert not lifecycle.renew(late.job)
    assert fresh(job).state == "running"


def test_a_job_that_had_to_wait_goes_before_later_ones(job, project):
    follower = lifecycle.enqueue(project.pk, "score", "Follows", after=job)
    later = lifecycle.enqueue(project.pk, "score", "Later")
    assert lifecycle.claim_oldest("gpu", "w") is None
    lifecycle.finish(lifecycle.claim_oldest("cpu", "w"))
    assert [lifecycle.claim_oldest("cpu", "w") for _ in range(3)] == [follower, later, None]


def test_a_live_lease_is_left_alone(job):
    claimed = lifecycle.claim(job.pk)
    expire(job)
    lifecycle.renew(claimed)
    lifecycle.sweep()
    assert fresh(job).state == "running"


def test_on_postgresql_a_host_whose_clock_is_behind_keeps_its_lease(job, monkeypatch):
    behind = timezone.now() - timedelta(hours=1)
    with monkeypatch.context() as its_clock:
        its_clock.setattr(timezone, "now", lambda: behind)
        lifecycle.renew(lifecycle.claim(job.pk))
    lifecycle.sweep()
    # SQLite serves one host, where a lease that is an hour old has simply ended.
    assert fresh(job).state == ("running" if connection.vendor == "postgresql" else "queued")


def test_a_lost_message_is_sent_again_after_ever_longer_pauses(job):
    heartbeat.sign_on("cpu", "CPU")
    pauses = []
    for _ in range(3):
        expire(job)
        before = timezone.now()
        lifecycle.sweep()
        pauses.append(round((fresh(job).due_at - before).total_seconds() / 5))
    assert pauses == [1, 2, 4]


def test_nothing_is_sent_again_while_no_worker_could_take_it(job, project):
    heartbeat.sign_on("cpu", "CPU")
    long = lifecycle.claim(
        lifecycle.enqueue(project.pk, "score", "Long").pk, heartbeat.worker_name()
    )
    expire(job)
    lifecycle.sweep()
    assert fresh(job).sends == 0
    lifecycle.finish(long)
    lifecycle.sweep()
    assert fresh(job).sends == 1


def test_a_job_that_keeps_crashing_fails_with_the_reason(job):
    for _ in range(3):
        lifecycle.recover(lifecycle.claim(job.pk), "It was killed.")
    assert fresh(job).state == "failed"
    assert fresh(job).error.startswith("It was killed. That happened 3 times")


def test_a_job_that_gets_further_each_time_is_never_given_up(job):
    for tenth in range(1, 8):
        claimed = lifecycle.claim(job.pk)
        Attempt(claimed).update(progress=tenth / 10)
        lifecycle.recover(claimed, "It was killed.")
    assert fresh(job).state == "queued"


def test_a_cancelled_job_stays_cancelled_until_it_is_retried(job):
    claimed = lifecycle.claim(job.pk)
    lifecycle.cancel(job)
    lifecycle.finish(claimed)
    lifecycle.recover(claimed, "It was killed.")
    assert fresh(job).state == "cancelled"

    lifecycle.retry(job)
    assert lifecycle.claim(job.pk).attempt == 2


def test_a_follower_waits_even_through_a_failure(job, project):
    follower = lifecycle.enqueue(project.pk, "score", "Later", after=job)
    lifecycle.fail(lifecycle.claim(job.pk), "No.")
    assert lifecycle.claim(follower.pk) is None
    assert fresh(follower).held_by == job

    lifecycle.retry(job)
    lifecycle.finish(lifecycle.claim(job.pk))
    assert lifecycle.claim(follower.pk)


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (MemoryError(), "out of memory"),
        (OSError(28, "No space left on device"), "disk is full"),
        (RuntimeError("I/O error: No space left on device (os error 28)"), "disk is full"),
    ],
)
def test_a_failure_is_told_in_plain_words(error, words):
    assert words in in_plain_words(error)


def test_a_reason_that_quotes_unstorable_characters_is_still_told(job):
    lifecycle.fail(lifecycle.claim(job.pk), "caf\udce9.txt has a \0 in it.")
    assert fresh(job).error == "caf?.txt has a \ufffd in it."


def test_jobs_go_on_after_the_clock_was_set_back(job, project, settings):
    running = lifecycle.claim(lifecycle.enqueue(project.pk, "score", "Running").pk, "dead worker")
    heartbeat.sign_on("cpu", "CPU")
    next_year = timezone.now() + timedelta(days=365)
    Job.objects.update(due_at=next_year)
    Worker.objects.update(seen_at=next_year)
    lifecycle.sweep()
    assert fresh(job).sends == 1
    assert fresh(running).state == "running"  # Its worker may be alive, with a clock that is ahead.
    assert fresh(running).due_at <= timezone.now() + settings.JOB_LEASE
    assert Worker.objects.get().seen_at <= timezone.now()


def test_a_training_of_release_0_1_0_keeps_its_saved_state(project, settings, tmp_path):
    settings.DATA_FOLDER = tmp_path
    job = lifecycle.enqueue(project.pk, "train", "Train")
    (tmp_path / "work" / str(job.pk) / "model").mkdir(parents=True)
    migration = import_module("evalsite.jobs.migrations.0003_work_folders")
    migration.rename_work_folders(apps, connection.schema_editor())
    assert (job.work_folder / "model").is_dir()
