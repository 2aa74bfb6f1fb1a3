"""The process that does one job's work: `python -m evalsite.jobs.child`, then "JOB ATTEMPT".

A process of its own, so that long work never starves the heartbeat, and killing it cancels any
work at once and gives all its memory back.
"""

import os
import shutil
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

import django
from django.db import InterfaceError, OperationalError

from evalsite.errors import in_plain_words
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
        "help": "evalsite.runs.responding:help_generate",
        "outputs": "evalsite.runs.responding:read_responses",
        "score": "evalsite.runs.scoring:score_run",
        "train": "evalsite.runs.training:train_checkpoint",
        "ratings": "annotation.importing:import_ratings",
        "demo-runs": "evalsite.demo.project:start_runs",
        "demo-study": "evalsite.demo.study:open_study",
    },
)


def work(attempt: "Attempt") -> None:
    from evalsite.jobs import lifecycle
    from evalsite.jobs.attempt import Superseded
    from evalsite.jobs.isolation import ModelCrashed

    job = attempt.job
    try:
        HANDLERS.load(job.kind)(attempt, **job.arguments)
    except Superseded:
        return
    except ModelCrashed as crash:
        lifecycle.recover(job, str(crash))
    except (OperationalError, InterfaceError):
        raise  # the database may come back, so this counts as a crash and the job resumes
    except Exception as error:
        lifecycle.fail(job, in_plain_words(error))
    else:
        lifecycle.finish(job)
        shutil.rmtree(job.work_folder, ignore_errors=True)


def main() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")  # the job's page shows progress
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
    os._exit(0)  # everything is committed, and a tidy exit would hold up the next job
