from datetime import timedelta

import pytest
from django.utils import timezone

from evalsite.corpus.model import Response
from evalsite.jobs import child, lifecycle
from evalsite.jobs.attempt import Attempt
from evalsite.jobs.models import Worker
from evalsite.runs import chunks
from evalsite.runs.responding import store
from evalsite.runs.variants import run_baseline, start_run
from tests.runs.test_variants import TRAINING, add
from tests.support.project import work_off_jobs


@pytest.fixture
def leading(split):
    """A run that a worker has begun, and that has a minute to go."""
    run = run_baseline(split, "echo")
    add_worker("first")
    attempt = Attempt(lifecycle.claim(run.job_id, "first"))
    attempt.update(device="CPU", ends_at=timezone.now() + timedelta(minutes=1))
    chunks.plan(attempt, run)
    return attempt


def add_worker(name, device="CPU"):
    Worker.objects.create(name=name, queue="cpu", device=device, seen_at=timezone.now())


def recruit(leading):
    add_worker("second")
    lifecycle.recruit_helper(leading.job, "help")
    return Attempt(lifecycle.claim(leading.job.helpers.get().pk, "second"))


def test_only_idle_workers_with_the_same_device_are_asked_to_help(leading):
    add_worker("unlike", device="Card A")
    lifecycle.recruit_helper(leading.job, "help")
    assert not leading.job.helpers.exists()

    add_worker("second")
    for _ in range(3):
        lifecycle.recruit_helper(leading.job, "help")
    assert leading.job.helpers.count() == 1


def test_a_dead_helpers_chunk_is_done_by_the_leader(leading, split):
    run, helper = leading.job.run, recruit(leading)
    chunks.take(helper, run)
    lifecycle.fail(helper.job, "It died.")
    child.work(leading)
    assert [r.text for r in run.read_responses()] == [
        e.last_user_text for e in split.read_examples()
    ]


def test_a_helper_leaves_the_leaders_chunk_alone(leading):
    run = leading.job.run
    kept = chunks.take(leading, run)
    child.work(recruit(leading))
    assert list(run.responses.values_list("position", flat=True)) == list(
        range(kept.stop, run.size)
    )


def test_cancelling_a_run_stops_its_helpers(leading):
    helper = recruit(leading)
    lifecycle.cancel(leading.job)
    assert not lifecycle.renew(helper.job)


@pytest.mark.parametrize(("device", "kept"), [("CPU", True), ("Card A", False)])
def test_a_run_resumes_only_on_the_kind_of_device_that_began_it(split, editor, device, kept):
    project = split.dataset.project
    small = {"architectures": "bilstm", "width": 16, "epochs": 1}
    add(editor, project, "train", **TRAINING | small, dataset=split.dataset_id)
    work_off_jobs()
    run = start_run(project.variants.get(), split, 32)
    attempt = Attempt(lifecycle.claim(run.job_id))
    attempt.update(device=device)
    chunks.plan(attempt, run)
    store(run, 0, [Response("from before")] * 16)
    run.chunks.filter(start=0).delete()
    lifecycle.release(attempt.job)

    work_off_jobs()
    texts = [response.text for response in run.read_responses()]
    assert (len(texts), texts.count("from before")) == (32, 16 * kept)


def test_the_status_page_names_only_ones_own_jobs(leading, browse_as):
    assert "Run echo" in browse_as("viewer").get("/workers/").text
    page = browse_as("outsider").get("/workers/").text
    assert "first" in page
    assert "Run echo" not in page


def test_a_waiting_job_says_what_for(project, leading):
    assert (
        "No worker serves the gpu"
        in lifecycle.enqueue(project.pk, "x", "", queue="gpu").queue_report()
    )
    assert "busy: 1 of 1" in lifecycle.enqueue(project.pk, "x", "").queue_report()
