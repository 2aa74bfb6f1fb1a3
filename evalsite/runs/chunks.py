"""A run's examples in chunks, which any number of workers take in turn."""

from collections.abc import Iterator

from django.db.models import F, Sum

from evalsite.jobs.attempt import Attempt
from evalsite.jobs.models import State
from evalsite.runs.models import Chunk, Run
from generators.registry import BASELINES

SMALLEST, LARGEST = 16, 256
LARGEST_FOR_BASELINES = 2048  # They take less time for 256 examples than the database does.


def bounds(size: int, largest: int = LARGEST) -> Iterator[tuple[int, int]]:
    """Small at first, so that progress shows early; then large, so that batches pack well.

    They depend on position alone, so a resumed or shared run makes the same batches.
    """
    start = 0
    while start < size:
        stop = min(size, start + min(max(start, SMALLEST), largest))
        yield start, stop
        start = stop


def plan(attempt: Attempt, run: Run) -> None:
    largest = LARGEST_FOR_BASELINES if run.variant.generator in BASELINES else LARGEST
    with attempt.commit():
        if not run.chunks.exists() and not run.responses.exists():
            ranges = bounds(run.size, largest)
            Chunk.objects.bulk_create(Chunk(run=run, start=a, stop=b) for a, b in ranges)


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
