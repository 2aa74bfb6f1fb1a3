"""Scores from another tool, stored beside a run's own. Call what changes them in a transaction."""

from collections.abc import Collection, Mapping

import numpy as np
from django.db.models import QuerySet
from django.utils import timezone

from evalsite.corpus.questions import ColumnsNeeded
from evalsite.corpus.reading import Reading
from evalsite.corpus.scores import MOST_SCORES, Scores, read_scores
from evalsite.errors import InputError
from evalsite.jobs.attempt import Attempt
from evalsite.jobs.lifecycle import enqueue
from evalsite.jobs.models import Job, State
from evalsite.projects import uploads
from evalsite.projects.models import Split, Upload
from evalsite.projects.questions import readings_result
from evalsite.report.imported import Direction, direction_by_name
from evalsite.runs.measuring import pack
from evalsite.runs.models import Run, Score

# It stands where a metric's score has its options. The signature holds a chosen direction, if any.
IMPORTED = "imported"


def imported_on(split: Split) -> QuerySet[Score]:
    return Score.objects.filter(run__in=split.runs.all(), stored_options=IMPORTED)


def chosen_directions(split: Split) -> dict[str, str]:
    return dict(imported_on(split).exclude(signature="").values_list("metric", "signature"))


def directions(split: Split) -> dict[str, str]:
    """Whether higher, lower or neither is better, for every imported score."""
    names = sorted(set(imported_on(split).values_list("metric", flat=True)))
    implied: dict[str, str] = {name: direction_by_name(name) for name in names}
    return implied | chosen_directions(split)


def store_scores(run: Run, scores: Scores) -> None:
    """They replace the run's earlier ones of the same names."""
    if not scores:
        return
    if len(directions(run.split).keys() | scores.keys()) > MOST_SCORES:
        raise InputError(f"A split may have {MOST_SCORES} imported scores at most. Delete some.")
    chosen = chosen_directions(run.split)
    for name, values in scores.items():
        fields = {"rows": pack(np.array(values[: run.size])), "signature": chosen.get(name, "")}
        run.scores.update_or_create(metric=name, stored_options=IMPORTED, defaults=fields)


def change_scores(split: Split, better: Mapping[str, Direction], delete: Collection[str]) -> None:
    if unknown := {*better, *delete} - directions(split).keys():
        raise InputError(f"This split has no imported score '{min(unknown)[:100]}'.")
    imported_on(split).filter(metric__in=delete).delete()
    for name, direction in better.items():
        imported_on(split).filter(metric=name).update(signature=direction, scored_at=timezone.now())


def start_import(split: Split, files: list[Upload]) -> Job:
    if not split.runs.exists():
        raise InputError(f"Add the systems' outputs to {split} first. A score is of a response.")
    title = f"Read scores from {files[0].name}"
    job = enqueue(split.dataset.project_id, "scores", title, split=split.pk)
    uploads.hand_over(files, job)
    return job


def import_scores(attempt: Attempt, split: int) -> None:
    attempt.begin("Reading the scores")
    readings: list[Reading] = []
    with uploads.reading_uploads(attempt) as paths:
        runs = list(Run.objects.filter(split=split, job__state=State.DONE).order_by("size", "pk"))
        if not runs:
            raise InputError(
                "No run on this split has finished. Upload the file again when one has."
            )
        # Of a variant's runs the longest is taken, since the board shows that one by default.
        named = {run.variant.name: run for run in runs}
        examples = runs[0].split.read_examples()
        try:
            tables = [read_scores(path, examples, named, readings=readings) for path in paths]
        except ColumnsNeeded as needed:
            raise InputError(f"{needed.problem} Save it as a plain CSV file in UTF-8.") from None
        with attempt.commit(result=readings_result(readings)):
            for table in tables:
                for name, scores in table.items():
                    store_scores(named[name], scores)
            uploads.discard(attempt.job.uploads.all())
