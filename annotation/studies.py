"""Making and changing studies. Pages and other callers share these functions."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from django.db import transaction
from msgspec.structs import replace

from annotation import adaptive, comparisons, exercises, sampling
from annotation.base_models import check_name
from annotation.batches import decode_rows, task_answers, task_rows
from annotation.models import Exercise, Item, Study, StudySystem
from annotation.schemas import Design, Options, Schedule, decode_credits, decode_plan, stored
from annotation.shown_questions import to_rate
from annotation.table import study_table
from evalsite.errors import InputError
from evalsite.judgements.zscores import check_raters_known
from evalsite.projects.bulk import insert_rows
from evalsite.runs.models import Run

MOST_EXAMPLES = 20_000
MOST_RUNS = 50
MOST_CRITERIA = 12
MOST_OVERLAP = 50
NOTHING_TO_RATE = "There is nothing to rate: every response is empty, or no criterion applies."
ITEM_COLUMNS = [
    *("study_id", "number", "position", "free", "skips"),
    *("example_id", "dialogue_id", "credits", "content"),
]


def create_study(
    name: str,
    runs: Sequence[Run],
    design: Design,
    options: Options | None = None,
    *,
    instructions: str = "",
    tutorial: bool = False,
) -> Study:
    design = checked(runs, design)
    rows = list(item_rows(runs, design))  # before the transaction, which stops other writers
    lessons = _default_lessons(runs, design, rows) if tutorial else []
    split = runs[0].split
    with transaction.atomic():
        check_name(split.dataset.project, name)
        study = split.dataset.project.studies.create(split=split, name=name)
        _fill(study, runs, design, rows, lessons)
        update_study(study, name, instructions, options or Options())
    return study


def redesign(study: Study, runs: Sequence[Run], design: Design, *, tutorial: bool = False) -> None:
    """Draw the study anew. Annotators keep their links, and the researcher's exercises stay."""
    design = checked(runs, design)
    rows = list(item_rows(runs, design))
    lessons = _default_lessons(runs, design, rows) if tutorial else []
    with study.locked():
        if study.count_ratings():
            raise InputError("The study has ratings, so its design and criteria can't change.")
        if (design, set(runs)) == (study.design, set(study.runs())):
            # The sample is the same, so annotators keep the examples that they are working on.
            exercises.set_default_lessons(study, lessons)
            return
        exercises.carry_over(study, runs[0].split, design)
        # Tasks go with their items, and their numbers are never used again: an open page can't
        # rate a response that it did not show.
        study.items.all().delete()
        study.systems.all().delete()
        study.annotators.update(resume_at=0)
        _fill(study, runs, design, rows, lessons)


def update_study(study: Study, name: str, instructions: str, options: Options) -> None:
    if options.z_scores and study.is_imported:
        check_raters_known(study_table(study))
    with study.locked():
        check_name(study.project, name, study)
        check_options(study.design, options)
        study.name, study.instructions, study.stored_options = name, instructions, stored(options)
        study.save()


def set_closed(study: Study, closed: bool) -> None:
    """Reopening lets the ratings count that arrived while the study was closed."""
    with study.locked():
        study.closed = closed
        study.save()
        if not closed:
            _count_late_ratings(study)
            adaptive.catch_up(study)


def _count_late_ratings(study: Study) -> None:
    for batch in study.batches.filter(has_late=True).select_related("task__item"):
        assert batch.task
        old, item = decode_rows(batch.rows), batch.task.item
        given = {at: replace(own, after_close=False) for at, own in task_answers(old).items()}
        credits, turn = decode_credits(item.credits), decode_plan(batch.task.plan).turn
        rows = task_rows(study.design, credits, item.number, old.rater[0], given, turn)
        study.batches.filter(pk=batch.pk).update(rows=stored(rows), has_late=False)


def check_options(design: Design, options: Options) -> None:
    if options.z_scores and (design.adaptive_on or design.imported_standing):
        raise InputError("An adaptive study can't use z-scores: each drop would shift them all.")


def checked(runs: Sequence[Run], design: Design) -> Design:
    """The design, with no more examples than all the runs cover."""
    limits = [
        ("runs", len(runs), MOST_RUNS),
        ("criteria", len(design.criteria), MOST_CRITERIA),
        ("examples", design.examples, MOST_EXAMPLES),
        ("ratings per response", design.overlap, MOST_OVERLAP),
    ]
    for noun, count, most in limits:
        if not 1 <= count <= most:
            raise InputError(f"A study takes from 1 to {most:,} {noun}, not {count:,}.")
    if len({run.split_id for run in runs}) > 1:
        raise InputError("The runs must all be on the same split.")
    if unfinished := [run for run in runs if not run.job.is_done]:
        raise InputError(f"Wait until {unfinished[0]} has finished.")
    for names in ([run.variant.name for run in runs], [one.key for one in design.criteria]):
        name, count = Counter(names).most_common(1)[0]
        if count > 1:
            raise InputError(f"'{name}' is in the study twice. Choose it once.")
    if design.with_reference and all(one.shows_reference for one in design.criteria):
        raise InputError("To rate the reference, add a criterion that doesn't show it.")
    comparisons.check_design(design, len(runs))
    if not (common := sampling.common_examples(runs)):
        raise InputError("No example has a response from every one of these runs.")
    needs_reference = design.with_reference or any(one.shows_reference for one in design.criteria)
    if needs_reference and runs[0].split.counts.get("without_reference") == runs[0].split.examples:
        raise InputError(f"{runs[0].split} has no references, so none can be shown or rated.")
    design = replace(design, examples=min(design.examples, common))
    if design.adaptive_on:
        adaptive.check_design(design, len(runs))
    return design


def item_rows(runs: Sequence[Run], design: Design) -> Iterator[tuple[Any, ...]]:
    schedule, work = Schedule(design.examples), 0
    drawn = sampling.prepared(runs, design, sampling.draw(runs, design))
    for number, (position, example, content, credits) in enumerate(drawn):
        free = design.overlap if to_rate(design, credits, schedule, number) else 0
        work += free
        ids = (example.id, example.dialogue_id)
        yield number, position, free, 0, *ids, stored(credits), stored(content)
    if not work:
        raise InputError(NOTHING_TO_RATE)


def _default_lessons(
    runs: Sequence[Run], design: Design, rows: list[tuple[Any, ...]]
) -> list[Exercise]:
    sampled = {position for _, position, *_ in rows}
    return exercises.draft_default_lessons(runs[0].split, design, sampled)


def _fill(
    study: Study,
    runs: Sequence[Run],
    design: Design,
    rows: list[tuple[Any, ...]],
    lessons: list[Exercise],
) -> None:
    study.split, study.stored_design = runs[0].split, stored(design)
    study.stored_schedule = stored(adaptive.first_schedule(design))
    study.save()
    numbered = [*([(0, None)] if design.with_reference else []), *enumerate(runs, 1)]
    StudySystem.objects.bulk_create(
        StudySystem(study=study, number=n, run=run) for n, run in numbered
    )
    insert_rows(Item, ITEM_COLUMNS, [(study.pk, *row) for row in rows])
    exercises.set_default_lessons(study, lessons)
