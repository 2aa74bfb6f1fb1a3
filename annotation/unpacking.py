"""The job that makes a dataset, its runs and a study of one table of rated responses."""

from collections.abc import Sequence
from itertools import count, pairwise
from pathlib import Path
from typing import Unpack

from django.contrib.auth.models import User
from django.db import transaction
from django.utils.text import slugify

from annotation import importing as ratings
from annotation.base_models import is_name_taken
from evalsite.corpus.choices import Choices
from evalsite.corpus.columns import names_in
from evalsite.corpus.output_checks import KEEP
from evalsite.corpus.outputs import system_name
from evalsite.errors import InputError
from evalsite.jobs.attempt import Attempt
from evalsite.jobs.lifecycle import enqueue
from evalsite.judgements.registry import questions_in
from evalsite.judgements.unpacking import Unpacked, unpack_table
from evalsite.projects import importing, uploads
from evalsite.projects.models import Dataset, Project, Upload
from evalsite.projects.questions import readings_result
from evalsite.runs.variants import add_outputs


@transaction.atomic
def start_unpacking(
    project: Project,
    files: Sequence[Upload],
    name: str,
    lower_is_better: str,
    higher_is_better: str = "",
    **choices: Unpack[Choices],
) -> Dataset:
    """The dataset and the study both get `name`, which by default is the file's."""
    if len(files) > 1:
        raise InputError("Choose one file. Each becomes a dataset and a study of its own.")
    name = importing.free_name(project, name or system_name(Path(files[0].name)))
    lower, higher = map(names_in, (lower_is_better, higher_is_better))
    job = enqueue(
        project.pk,
        "unpack",
        f"Import {name}",
        lower_is_better=lower,
        higher_is_better=higher,
        **choices,
    )
    uploads.hand_over(list(files), job)
    return project.datasets.create(name=name, job=job)


def unpack(
    attempt: Attempt,
    lower_is_better: Sequence[str],
    higher_is_better: Sequence[str] = (),
    **choices: Unpack[Choices],
) -> None:
    dataset = attempt.job.dataset
    if dataset.ready:
        return
    attempt.begin("Reading the table")
    importing.clear(attempt, dataset)
    with uploads.reading_uploads(attempt) as (path,):
        unpacked = unpack_table(path, **choices)
        # The study's own import comes too late to ask about this upload.
        with ratings.asking_directions(unpacked.table, lower_is_better, higher_is_better):
            questions_in(
                unpacked.ratings, lower_is_better=lower_is_better, higher_is_better=higher_is_better
            )
    summary = importing.store(attempt, dataset, unpacked.dialogues)
    with attempt.commit():
        importing.make_ready(dataset, summary)
        study = _start_runs_and_study(
            dataset, attempt.job.uploads.get().user, unpacked, lower_is_better, higher_is_better
        )
        unpacked.reading.notes.append(f"Its ratings are in the study '{study}'.")
        attempt.update(result=readings_result([unpacked.reading]))
        uploads.discard(attempt.job.uploads.all())


def _start_runs_and_study(
    dataset: Dataset, user: User, unpacked: Unpacked, lower: Sequence[str], higher: Sequence[str]
) -> str:
    """Each part goes the way of an uploaded file. Returns the study's name."""
    project, split = dataset.project, dataset.splits.get()

    def upload(name: str, content: bytes) -> Upload:
        return uploads.store_whole(
            project, user, f"{slugify(name)[:50] or 'system'}.jsonl", content
        )

    kept = {KEEP: "yes"}  # These are the texts that were rated, whatever they hold.
    runs = {
        system: add_outputs(
            split, system[:100], upload(system, unpacked.outputs_file(system)), columns=kept
        )
        for system in unpacked.outputs
    }
    # In a chain, so that the last one's end means that the study has all its runs.
    jobs = [run.job for run in runs.values()]
    for earlier, later in pairwise(jobs):
        project.jobs.filter(pk=later.pk).update(after=earlier)
    file = upload(
        "ratings", unpacked.ratings_file({s: run.variant.name for s, run in runs.items()})
    )
    names = (dataset.name if n == 1 else f"{dataset.name[:90]} ({n})" for n in count(1))
    name = next(name for name in names if not is_name_taken(project, name))
    ratings.start_import(
        split,
        name,
        file,
        lower_is_better=lower,
        higher_is_better=higher,
        after=jobs[-1],
        origin=unpacked.reading,
    )
    return name
