"""The job that makes a study of ratings that were collected elsewhere."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from django.db import transaction
from django.db.models import F
from msgspec.structs import replace

from annotation import matching, quality, studies
from annotation.base_models import check_name
from annotation.batches import RULE, BatchRows
from annotation.deletions import StudyDeletion
from annotation.models import Annotator, Item, JudgementBatch, Study, StudySystem
from annotation.schemas import Design, stored
from evalsite.corpus.choices import Choices
from evalsite.corpus.columns import names_in
from evalsite.corpus.outputs import system_name
from evalsite.corpus.questions import asking
from evalsite.corpus.reading import Reading
from evalsite.corpus.table import Table
from evalsite.errors import InputError
from evalsite.jobs.attempt import Attempt
from evalsite.jobs.lifecycle import enqueue
from evalsite.jobs.models import Job, State
from evalsite.judgements.directions import DIRECTIONS, DirectionNeeded, assumptions
from evalsite.judgements.joining import joined
from evalsite.judgements.reading import questioned, read_rated_tables
from evalsite.judgements.registry import AnyQuestion, questions_in
from evalsite.judgements.table import Judgements, RaterKind, answer_list, is_answered
from evalsite.projects import uploads
from evalsite.projects.bulk import insert_rows
from evalsite.projects.models import Split, Upload
from evalsite.projects.questions import readings_result
from evalsite.runs.models import Run

BATCH = 50_000  # rows: few enough that a live study's saves never wait long for SQLite


def import_file(
    split: Split,
    files: Sequence[Upload],
    name: str,
    low: float | None,
    high: float | None,
    criteria: str,
    lower_is_better: str,
    higher_is_better: str = "",
    **choices: Unpack[Choices],
) -> Study:
    """`start_import` from what a page or the API was given. Lists of columns have commas."""
    if len(files) > 1:
        raise InputError(
            "Choose one file. To make one study of several, as of each person's, put them in a zip."
        )
    bounds = None
    if low is not None or high is not None:
        if low is None or high is None or low >= high:
            raise InputError("Give both ends of the scale, the lowest first, or neither.")
        bounds = low, high
    return start_import(
        split,
        name or system_name(Path(files[0].name))[:100],
        files[0],
        criteria=criteria,
        bounds=bounds,
        lower_is_better=names_in(lower_is_better),
        higher_is_better=names_in(higher_is_better),
        **choices,
    )


@transaction.atomic
def start_import(
    split: Split,
    name: str,
    file: Upload,
    *,
    criteria: str = "",
    bounds: tuple[float, float] | None = None,
    lower_is_better: Sequence[str] = (),
    higher_is_better: Sequence[str] = (),
    after: Job | None = None,
    origin: Reading | None = None,
    **choices: Unpack[Choices],
) -> Study:
    """`criteria` names the columns to use, between commas. A rating outside `bounds` is refused.

    Where Evalsite made the file from one of the user's, the study shows that one's reading.
    """
    project = split.dataset.project
    # A corrected file takes the place of one that was refused, unless that waits for an answer.
    for refused in split.studies.filter(name=name, job__kind="ratings", job__state=State.FAILED):
        if refused.job and not refused.job.result.get("question"):
            StudyDeletion(refused).carry_out()
    check_name(project, name)
    job = enqueue(
        project.pk,
        "ratings",
        f"Read {origin.file if origin else file.name}",
        origin=origin and readings_result([origin]),
        criteria=criteria,
        bounds=bounds,
        lower_is_better=list(lower_is_better),
        higher_is_better=list(higher_is_better),
        after=after,
        **choices,
    )
    uploads.hand_over([file], job)
    design = stored(Design(examples=0, criteria=()))
    return project.studies.create(split=split, name=name, job=job, stored_design=design)


def import_ratings(
    attempt: Attempt,
    criteria: str = "",
    bounds: Sequence[float] | None = None,
    lower_is_better: Sequence[str] = (),
    higher_is_better: Sequence[str] = (),
    origin: dict[str, Any] | None = None,
    **choices: Unpack[Choices],
) -> None:
    study = attempt.job.study
    if study.design.imported:
        return
    attempt.begin("Reading the ratings")
    if criteria:
        choices["columns"] = {"criteria": criteria, **(choices.get("columns") or {})}
    with uploads.reading_uploads(attempt) as (path,):
        split = study.split
        tables = read_rated_tables(path, has_bounds=bool(bounds), **choices)
        ratings = joined([one.judgements for one in tables])
        with asking_directions(tables[0].table, lower_is_better, higher_is_better):
            questions = _questions(ratings, bounds, lower_is_better, higher_is_better)
        said = [*lower_is_better, *higher_is_better]
        tables[-1].table.source.reading.notes += assumptions(questions, said)
        # The file is kept through these errors. Another column or a missing run may mend them.
        source = tables[0].table.source
        with asking(source, "ratings", questioned(source), [], always=True):
            tables = [matching.with_example_ids(one, split) for one in tables]
            ratings = _answered(joined([one.judgements for one in tables]))
            names = [*ratings.systems(), *_in_standing(ratings)]
            runs = matching.match_systems(split, names)
            places = matching.match_examples(split, ratings, runs)
        for one in tables:
            with asking(one.table.source, "ratings", questioned(source), [], always=True):
                matching.check_texts(one.each_side(), split, runs, places)
    attempt.begin("Storing the ratings")
    numbers = {run: number for number, run in enumerate(dict.fromkeys([None, *runs.values()]))}
    _store(
        attempt, study, ratings, {name: numbers[run] for name, run in runs.items()}, runs, places
    )
    numbered = {name: str(numbers[run]) for name, run in runs.items()}
    design = replace(
        study.design,
        examples=len(places),
        imported=questions,
        imported_standing=ratings.standing and ratings.standing.renamed(numbered),
        with_reference=None in runs.values(),
    )
    result = origin or readings_result(one.table.source.reading for one in tables)
    with attempt.commit(result=result):
        own = Study.objects.filter(pk=study.pk)
        own.update(stored_design=stored(design), version=F("version") + 1)
        uploads.discard(attempt.job.uploads.all())


@contextmanager
def asking_directions(table: Table, lower: Sequence[str], higher: Sequence[str]) -> Iterator[None]:
    """Keeps the upload, and asks in its preview, where a criterion's direction is in doubt."""
    try:
        yield
    except DirectionNeeded as error:
        with asking(table.source, "ratings", questioned(table.source), []):
            question = table.source.ask(error.problem, whole=True)
            question.about = question.decides = list(DIRECTIONS)
            keys = [*lower, *error.lower], [*higher, *error.higher]
            table.found |= dict(zip(DIRECTIONS, map(",".join, keys), strict=True))
            raise question from None


def _answered(table: Judgements) -> Judgements:
    if table.rater_kind.among([RaterKind.JUDGE]).any():
        raise InputError(
            "These are a judge's ratings, which can't be shown as people's. Add the file to a "
            "study, under Judges."
        )
    counted = table.counted()
    return counted[np.logical_or.reduce(list(map(is_answered, counted.answers.values())))]


def _questions(
    table: Judgements,
    bounds: Sequence[float] | None,
    lower_is_better: Sequence[str],
    higher_is_better: Sequence[str],
) -> tuple[AnyQuestion, ...]:
    ratings, ends = table.counted(), (bounds[0], bounds[1]) if bounds else None
    questions = questions_in(ratings, ends, "", lower_is_better, _title, higher_is_better)
    # These refuse now what would otherwise break the leaderboard.
    for question in questions:
        question.check(ratings)
    return tuple(questions)


def _title(key: str) -> str:
    return key.replace("_", " ").capitalize()


def _in_standing(ratings: Judgements) -> list[str]:
    standing = ratings.standing
    return [*standing.dropped, *standing.contenders] if standing else []


def _store(
    attempt: Attempt,
    study: Study,
    ratings: Judgements,
    systems: Mapping[str, int],
    runs: Mapping[str, Run | None],
    places: Mapping[str, tuple[int, str, str]],
) -> None:
    people = {name: n for n, name in enumerate(filter(None, ratings.rater.distinct()), 1)}
    distinct = {place[0]: place for place in places.values()}
    with attempt.commit():
        for own in (study.batches, study.items, study.annotators, study.systems):
            own.all().delete()  # An earlier attempt may have left some.
        StudySystem.objects.bulk_create(
            StudySystem(study=study, number=number, run=run)
            for number, run in {systems[name]: run for name, run in runs.items()}.items()
        )
        Annotator.objects.bulk_create(
            Annotator(study=study, number=number, name=name, token=None)
            for name, number in people.items()
        )
        numbered = enumerate(distinct.values())
        items = [(study.pk, n, at, 0, 0, *ids, "", "") for n, (at, *ids) in numbered]
        insert_rows(Item, studies.ITEM_COLUMNS, items)
    item_at = {position: number for number, position in enumerate(distinct)}
    columns = [
        matching.numbered(
            ratings.unit, {name: item_at[place[0]] for name, place in places.items()}
        ),
        matching.numbered(ratings.system, systems),
        np.where(ratings.by_person, matching.numbered(ratings.rater, people), RULE),
    ]
    opponents = matching.numbered(ratings.opponent, systems)
    firsts = quality.first_rows(ratings)  # A file may have a row for each criterion.
    has_ids = not ratings.response.among([""]).all()
    for start in range(0, len(ratings), BATCH):
        part = slice(start, start + BATCH)
        item, system, rater = (column[part].tolist() for column in columns)
        answers = {key: answer_list(own[part]) for key, own in ratings.answers.items()}
        ids = ratings.response[part].tolist() if has_ids else []
        others = opponents[part].tolist() if ratings.has_preferences else []
        rows = stored(BatchRows(item, system, rater, answers, response_id=ids, opponent=others))
        with attempt.commit(**attempt.progress_fields(start / len(ratings))):
            JudgementBatch.objects.create(study=study, rows=rows, ratings=int(firsts[part].sum()))
