"""Metrics' agreement with people, from files or lists, with no database: `evalsite.correlate`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Unpack

import numpy as np
from msgspec.structs import replace

from evalsite.corpus.choices import Choices
from evalsite.corpus.reading import Reading, counted, some
from evalsite.errors import InputError
from evalsite.judgements.columns import rating_columns
from evalsite.judgements.joining import joined
from evalsite.judgements.judge_files import JudgeSource, read_judges
from evalsite.judgements.judged import apart
from evalsite.judgements.labels import Labels
from evalsite.judgements.reading import read_ratings_of_outputs
from evalsite.judgements.registry import AnyQuestion, questions_in
from evalsite.judgements.table import Judgement, Judgements
from evalsite.report.choices import choose
from evalsite.report.correlation_table import KINDS, CorrelationTable
from evalsite.report.correlations import correlation_table
from evalsite.report.inputs import DatasetLike, File, Outputs
from evalsite.report.measuring import Measurement, MeasurementChoices
from evalsite.report.slicing import places
from evalsite.stats.correlation import Kind
from evalsite.stats.method import Method

Ratings = File | Judgements | Iterable[Judgement]


def correlate(
    dataset: DatasetLike,
    outputs: Mapping[str, Outputs] | Iterable[File] | File,
    ratings: Ratings,
    *,
    judge: JudgeSource | Iterable[JudgeSource] = (),
    criteria: str | Sequence[str] = (),
    kind: Kind = "spearman",
    level: float = 0.05,
    ratings_columns: Mapping[str, str] | None = None,
    ratings_sheet: str = "",
    ratings_header_row: int | None = None,
    **choices: Unpack[MeasurementChoices],
) -> CorrelationTable:
    """Each metric against each criterion of people's `ratings`, per response and per system.

    Each judge's ratings, in `judge` or among `ratings`, are checked like a metric. The other
    arguments are those of `score`, and the two that say which way is better may name criteria too.
    """
    Method(level=level)  # which refuses a bad one
    if kind not in KINDS:
        raise InputError(f"There is no correlation '{kind}'. Choose from: {', '.join(KINDS)}.")
    encoding, readings = choices.get("encoding", ""), choices.get("readings")
    how = Choices(
        columns=ratings_columns or {},
        sheet=ratings_sheet,
        header_row=ratings_header_row,
        encoding=encoding,
    )
    people, judges = apart(_read(ratings, how, readings))
    if judges and not people.by_person.any():
        raise InputError("These ratings are a judge's. Give people's, and these as --judge.")
    sources = [judge] if isinstance(judge, JudgeSource) else judge
    judged = [*judges.values(), *read_judges(sources, encoding=encoding, readings=readings)]
    keys = {key.lower() for table in (people, *judged) for key in table.answers}
    lower = [name.strip().lower() for name in choices.get("lower_is_better", ())]
    choices["lower_is_better"] = [name for name in lower if name not in keys]
    higher = [name.strip().lower() for name in choices.get("higher_is_better", ())]
    choices["higher_is_better"] = [name for name in higher if name not in keys]

    def questions_of(table: Judgements) -> list[AnyQuestion]:
        less, more = (table.answers.keys() & names for names in (lower, higher))
        return questions_in(table, lower_is_better=less, higher_is_better=more)

    measurement = Measurement(dataset, outputs, **choices)
    positions = {example.id.strip(): at for at, example in enumerate(measurement.scored)}

    people, notes = _of_these_responses(people, measurement, positions, "ratings")
    questions = questions_of(people)
    typed = criteria.split(",") if isinstance(criteria, str) else criteria
    known = [question.key for question in questions]
    wanted = [choose("criterion", name, known) for name in typed if name.strip()] or known
    rated = rating_columns(people, [one for one in questions if one.key in wanted])

    empty = measurement.empty()
    # A model would take most of its time on responses that nobody has rated.
    metrics = measurement.columns(only={positions[unit] for unit in people.unit.distinct()})
    if judged:
        together = joined([one.counted() for one in judged])
        together, more = _of_these_responses(together, measurement, positions, "judge's ratings")
        own = questions_of(together)
        metrics += rating_columns(together, own)
        notes += more
    table = correlation_table(
        metrics, rated, lambda one: places(one, positions), empty, kind, level
    )
    return replace(table, notes=(*measurement.notes, *notes, *table.notes))


def _read(source: Ratings, how: Choices, readings: list[Reading] | None) -> Judgements:
    if isinstance(source, str | os.PathLike):
        source = read_ratings_of_outputs(Path(source), readings=readings, **how)
    return (source if isinstance(source, Judgements) else Judgements.of(source)).counted()


def _of_these_responses(
    table: Judgements, measurement: Measurement, positions: Mapping[str, int], what: str
) -> tuple[Judgements, list[str]]:
    """The rows that are of a scored response, with their dialogues, and notes on the others."""
    names = [system.name for system in measurement.systems]
    usual = {name.casefold(): name for name in names}
    systems = table.system.renamed(
        lambda one: one if one in names else usual.get(one.casefold(), one)
    )
    notes, kept = [], np.ones(len(table), bool)
    for labels, known, noun in (systems, names, "system"), (table.unit, positions, "example"):
        found = labels.among(known)
        others = some(labels[~found].distinct(), 3)
        if not (kept & found).any():
            raise InputError(
                f"The {what} are of no {noun} that is scored here. They have {others}, and here "
                f"are {some(list(known), 3)}."
            )
        if lost := int((kept & ~found).sum()):
            notes.append(
                f"Left out: {counted(lost, 'row')} of the {what}, for the {noun}s {others}."
            )
        kept &= found
    table = replace(table, system=systems, standing=None)[kept]
    examples = measurement.scored
    dialogues = (examples[positions.get(unit, 0)].dialogue_id for unit in table.unit.names)
    return replace(table, dialogue=Labels.coded(dialogues, table.unit.codes)), notes
