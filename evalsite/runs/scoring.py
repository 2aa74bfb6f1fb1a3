"""The job that turns a run's responses into stored per-example statistics."""

import msgspec
from django.conf import settings

from evalsite.jobs.attempt import Attempt
from evalsite.jobs.lifecycle import enqueue
from evalsite.jobs.models import Queue
from evalsite.metrics.base import Options, Statistics
from evalsite.metrics.measuring import Scorer
from evalsite.metrics.registry import METRICS
from evalsite.projects.models import Split
from evalsite.runs.models import Run, Score, ScoringPlan


def start_scoring(run: Run) -> None:
    plan = ScoringPlan.of(run.split)
    by_queue: dict[Queue, list[str]] = {}
    for name in plan.metrics:
        queue = Queue.GPU if METRICS.load(name).runs_model else Queue.CPU
        by_queue.setdefault(queue, []).append(name)
    run.scoring_jobs.all().delete()
    for queue, names in by_queue.items():
        titles = " and ".join(METRICS.load(name).title for name in names)
        job = enqueue(
            run.variant.project_id,
            "score",
            f"Score {run.variant}" + (f" with {titles}" if queue == Queue.GPU else ""),
            queue=queue,
            after=run.job,
            metrics=names,
            stored_options=plan.stored_options,
        )
        run.scoring_jobs.add(job)


def change_plan(split: Split, metrics: list[str], options: Options) -> None:
    stored_options = msgspec.json.encode(options).decode()
    ScoringPlan.objects.update_or_create(
        split=split, defaults={"metrics": metrics, "stored_options": stored_options}
    )
    for run in split.runs.select_related("variant", "job"):
        start_scoring(run)


def score_run(attempt: Attempt, metrics: list[str], stored_options: str) -> None:
    run = attempt.job.scored_runs.get()
    attempt.begin("Scoring")
    options = msgspec.json.decode(stored_options, type=Options)
    # From the settings alone: it may name a folder on the server.
    options = msgspec.structs.replace(options, bleurt_model=settings.BLEURT_MODEL)
    scorer = Scorer(run.split.read_examples(), metrics, options)
    results = scorer.measure(run.read_responses(), progress=attempt.progress)
    with attempt.commit():
        for name, result in results.items():
            fields = (
                {
                    "rows": Score.pack(result.rows),
                    "signature": result.signature,
                    "note": result.note,
                }
                if isinstance(result, Statistics)
                else {"rows": None, "signature": "", "note": str(result)}
            )
            run.scores.update_or_create(metric=name, stored_options=stored_options, defaults=fields)
