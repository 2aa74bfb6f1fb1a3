"""The process that does one job's work: `python -m evalsite.jobs.child`, then "JOB ATTEMPT".

A process of its own, because CUDA does not survive a fork, a model that holds the GIL would
starve the heartbeat, and killing it cancels any work at once and gives all its memory back.
"""

import errno
import logging
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

import django
from django.db import InterfaceError, OperationalError

from evalsite.errors import InputError
from evalsite.plugins import Registry
from evalsite.processes import when_parent_ends

if TYPE_CHECKING:
    from evalsite.jobs.attempt import Attempt

HANDLERS: Registry[Callable[..., None]] = Registry(
    "job",
    {
        "import": "evalsite.projects.importing:import_dataset",
        "checkpoint": "evalsite.runs.intake:take_in_checkpoint",
        "generate": "evalsite.runs.responding:generate_responses",
        "outputs": "evalsite.runs.responding:read_responses",
        "score": "evalsite.runs.scoring:score_run",
        "train": "evalsite.runs.training:train_checkpoint",
        "demo-runs": "evalsite.demo.project:start_runs",
        "demo-study": "evalsite.demo.study:open_study",
    },
)


def in_plain_words(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    logging.getLogger(__name__).error("A job failed", exc_info=error)
    if isinstance(error, MemoryError):
        return "The worker ran out of memory. Try a smaller model or file, or a larger machine."
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return "The disk is full. Free some space, then retry."
    return (
        f"Something unexpected went wrong ({type(error).__name__}: {str(error)[:300]}). "
        "The worker's console has the details."
    )


def work(attempt: "Attempt") -> None:
    from evalsite.jobs import lifecycle
    from evalsite.jobs.attempt import Superseded

    job = attempt.job
    try:
        HANDLERS.load(job.kind)(attempt, **job.arguments)
    except Superseded:
        return
    except (OperationalError, InterfaceError):
        raise  # the database may come back, so this counts as a crash and the job resumes
    except Exception as error:
        lifecycle.fail(job, in_plain_words(error))
    else:
        lifecycle.finish(job)


def main() -> None:
    django.setup()
    from evalsite.jobs.attempt import Attempt
    from evalsite.jobs.models import Job

    order = sys.stdin.readline().split()
    if not order:
        return
    when_parent_ends(lambda: os._exit(1))
    job = Job.objects.filter(pk=order[0], attempt=order[1]).first()
    if job:
        work(Attempt(job))


if __name__ == "__main__":
    main()
    os._exit(0)  # everything is committed, and tearing torch down would hold up the next job
