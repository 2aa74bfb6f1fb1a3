"""A run's examples in chunks, which any number of workers take in turn."""

from collections.abc import Iterator

from django.db.models import F, Sum

from evalsite.jobs.attempt import Attempt
from evalsite.jobs.models import State
from evalsite.runs.models import Chunk, Run

SMALLEST, LARGEST = 16, 256


def bounds(size: int) -> Iterator[tuple[int, int]]:
    """Small at first, so that progress shows early; then large, so that batches pack well.

    They depend on position alone, so a resumed or shared run makes the same batches.
    """
    start = 0
    while start < size:
        stop = min(size, start + min(max(start, SMALLEST), LARGEST))
        yield start, stop
        start = stop


def plan(attempt: Attempt, run: Run) -> None:
    with attempt.commit():
        if not run.chunks.exists() and not run.responses.exists():
            Chunk.objects.bulk_create(Chunk(run=run, start=a, stop=b) for a, b in bounds(run.size))


def examples_left(run: Run) -> int:
    return run.chunks.aggregate(left=Sum(F("stop") - F("start"), default=0))["left"]


def take(attempt: Attempt, run: Run) -> Chunk | None:
    """A chunk that nobody has, or whose holder's attempt has ended."""
    job = attempt.job
    while True:
        taken = run.chunks.exclude(job=None).select_related("job")
        dropped = (
            chunk
            for chunk in taken
            if chunk.job and (chunk.job.state, chunk.job.attempt) != (State.RUNNING, chunk.attempt)
        )
        chunk = next(dropped, None) or run.chunks.filter(job=None).order_by("start").first()
        if chunk is None:
            return None
        with attempt.commit():
            unchanged = run.chunks.filter(pk=chunk.pk, job=chunk.job_id, attempt=chunk.attempt)
            if unchanged.update(job=job, attempt=job.attempt):
                return chunk
