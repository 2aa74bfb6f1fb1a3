"""Judges' columns beside people's: each checked against people, and one making theirs more precise.

A question never meets a judge. It makes columns of each judge's rows as it does of people's.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from evalsite.errors import InputError
from evalsite.judgements.design import RatingDesign, dialogue_names
from evalsite.judgements.labels import Labels
from evalsite.judgements.question import Question
from evalsite.judgements.scale import Scale
from evalsite.judgements.table import Judgements, RaterKind, Status, is_answered
from evalsite.stats.additive import Additive
from evalsite.stats.bradley_terry import BradleyTerry
from evalsite.stats.column import Column, Entry
from evalsite.stats.judge_check import JudgeCheck, check_judge, check_preferences, rescaling
from evalsite.stats.prediction_powered import PredictionPowered, values_of
from evalsite.stats.samples import Floats, Sample, SingleRatings, codes, mean_score

MOST_JUDGES = 20
CORRECTED = " (people + Judge)"
UNCHECKED = (
    "It rated no response that people rated, so nothing checks it. Both tables must have the same "
    "ids and names of systems."
)
RESCALED = (
    "Its scale is not people's, so it has no offset. For its checks and any correction, its "
    "ratings were given the mean and the spread of people's."
)
Lengths = Mapping[tuple[str, str], int]  # of the responses, by example and system


def judge_title(name: str) -> str:
    return "Judge" if name.casefold() in ("", "judge") else f"Judge {name}"


def people_alone(column: Column) -> Column:
    """For a reader of a column's rows, which are people's whether or not it is corrected."""
    return replace(column, title=column.title.removesuffix(CORRECTED))


def apart(table: Judgements) -> tuple[Judgements, dict[str, Judgements]]:
    """People's rows, and each judge's. Either side's rows may be those that name the dialogues."""
    by_judge = table.rater_kind.among([RaterKind.JUDGE])
    if not by_judge.any():
        return table, {}
    dialogues = dialogue_names(table)
    table = replace(table, dialogue=table.unit.renamed(lambda unit: dialogues.get(unit, "")))
    judged = replace(table[by_judge].counted(), standing=None)
    names = sorted(judged.rater.distinct())
    if len(names) > MOST_JUDGES:
        raise InputError(
            f"There are {len(names):,} judges, and the most is {MOST_JUDGES}. Each name in the "
            "annotator column of a judge's table is taken as a judge of its own."
        )
    return table[~by_judge], {name: judged[judged.rater.among([name])] for name in names}


def with_judges(
    shown: Sequence[Column],
    as_given: Sequence[Column],
    people: Judgements,
    judges: Mapping[str, Judgements],
    questions: Sequence[Question],
    lengths: Lengths | None = None,
) -> list[Column]:
    """`shown` are people's columns, which may hold z-scores. `as_given` are the same without."""
    columns = {column.key: column for column in shown}
    given = {column.key: column for column in as_given}
    scales = {question.key for question in questions if isinstance(question, Scale)}
    found: dict[str, list[tuple[Column, Column | None, JudgeCheck]]] = {}
    for name, table in judges.items():
        # An empty response got its point from a rule. People may not have it among their ratings.
        answered = table[~table.status.among([Status.EMPTY])]
        plain = _columns(table, questions)
        own = plain if answered is table else _columns(answered, questions)
        for key, column in plain.items():
            rescaled = _rescaled(own.get(key), given.get(key)) if key in scales else None
            answers = rescaled or own.get(key)
            check = _check(given.get(key), answers, lengths)
            if rescaled:
                check = replace(check, offset=None, is_rescaled=True)
            if table.has_preferences:
                check = _on_pairs(check, key, people, answered)
            check = replace(check, judge=judge_title(name), criterion=column.title)
            found.setdefault(key, []).append((column, answers, check))

    added = []
    for key, candidates in found.items():
        best = None
        if key in columns and not columns[key].entries:
            del columns[key]
        elif key in columns:
            best = _most_useful(columns[key], candidates)
        for column, own_column, check in candidates:
            if own_column and check is best:
                columns[key] = _corrected(columns[key], own_column, check.judge)
            is_unchecked = key in columns and _is_mean(column) and not check.responses
            note = UNCHECKED if is_unchecked else RESCALED * check.is_rescaled
            added.append(_as_judges(column, replace(check, corrects=check is best), note))
    return [*columns.values(), *added]


def _columns(table: Judgements, questions: Sequence[Question]) -> dict[str, Column]:
    kinds = Labels.filled(RaterKind.PERSON, len(table))
    kinds = kinds.replaced(table.status.among([Status.EMPTY]), RaterKind.RULE)
    design = RatingDesign(replace(table, rater_kind=kinds, rater=Labels.filled("", len(table))))
    columns = []
    for question in questions:
        try:
            question.check(design.table)
        except InputError as error:
            raise InputError(f"{judge_title(table.rater.distinct()[0])}: {error}") from None
        columns += question.columns(design)
    return {column.key: column for column in columns if column.entries}


def _is_mean(column: Column) -> bool:
    return column.score is mean_score


def _rescaled(judge: Column | None, people: Column | None) -> Column | None:
    """The judge's column on people's scale, if it is on another."""
    if not (people and judge):
        return None
    samples = {name: entry.sample for name, entry in people.entries.items()}
    if not (found := rescaling(samples, _predictions(judge, people.example_ids))):
        return None
    mapping = np.array([[found[0], 0], [found[1], 1]])  # A row is a sum and a count.
    entries = {
        name: replace(entry, sample=Sample(entry.sample.rows @ mapping, entry.sample.covered))
        for name, entry in judge.entries.items()
    }
    return replace(judge, entries=entries)


def _check(people: Column | None, judge: Column | None, lengths: Lengths | None) -> JudgeCheck:
    if not (people and judge and _is_mean(people)):
        return JudgeCheck()
    samples = {name: entry.sample for name, entry in people.entries.items()}
    predictions = _predictions(judge, people.example_ids)
    return check_judge(samples, predictions, people.dialogues, people.example_ids, lengths)


def _on_pairs(check: JudgeCheck, key: str, people: Judgements, judge: Judgements) -> JudgeCheck:
    pairs: dict[tuple[str, ...], int] = {}

    def outcomes(table: Judgements) -> SingleRatings:
        rows = [row for row in table if key in row.answers]
        named = ((row.unit, *sorted([row.system, row.opponent])) for row in rows)
        numbers = np.array([pairs.setdefault(pair, len(pairs)) for pair in named], np.intp)
        shares = [abs((row.system > row.opponent) - row.answers[key]) for row in rows]
        return SingleRatings(numbers, numbers, numbers, np.array(shares, float))

    people, judge = people[people.by_person].counted(), judge[is_answered(judge.answers[key])]
    design = RatingDesign(judge)
    given = design.dialogues[design.units], design.answers(key)
    return check_preferences(check, outcomes(people), outcomes(judge), *given)


def _predictions(judge: Column, ids: Sequence[str]) -> dict[str, Floats]:
    places = {unit: place for place, unit in enumerate(judge.example_ids)}
    rows = np.array([places.get(unit, -1) for unit in ids], np.intp)
    entries = judge.entries.items()
    return {name: np.append(values_of(entry.sample), np.nan)[rows] for name, entry in entries}


def _most_useful(
    people: Column, candidates: list[tuple[Column, Column | None, JudgeCheck]]
) -> JudgeCheck | None:
    """Only one judge corrects, so that nobody can choose among several sets of verdicts.

    An adaptive study has an estimator of its own, which allows for its looks.
    """
    if type(people.estimator) is not Additive:
        return None
    usable = [
        check
        for _, judge, check in candidates
        if judge and check.responses and any(_unrated(people, judge))
    ]
    return max(usable, key=lambda check: check.per_response.value or 0, default=None)


def _unrated(people: Column, judge: Column) -> Iterator[bool]:
    """For each system that both have, whether the judge rated responses that people did not."""
    predictions = _predictions(judge, people.example_ids)
    for name in people.entries.keys() & predictions.keys():
        both = ~np.isnan(predictions[name] + values_of(people.entries[name].sample))
        yield bool(both.sum() < np.isfinite(values_of(judge.entries[name].sample)).sum())


def _corrected(people: Column, judge: Column, title: str) -> Column:
    """People's column, with further rows for the examples that only the judge has."""
    # Both columns number their own dialogues. An example that both have joins the two numbers.
    rated = dict(zip(people.example_ids, people.dialogues.tolist(), strict=True))
    judged = dict(zip(judge.example_ids, judge.dialogues.tolist(), strict=True))
    joined = {judged[unit]: number for unit, number in rated.items() if unit in judged}
    dialogues = {unit: ("people", number) for unit, number in rated.items()}
    for unit, number in judged.items():
        own = ("people", joined[number]) if number in joined else ("judge", number)
        dialogues.setdefault(unit, own)
    ids, more = tuple(dialogues), len(dialogues) - len(rated)

    def longer(entry: Entry) -> Entry:
        rows, covered = entry.sample.rows, np.isfinite(values_of(entry.sample))
        rows, covered = np.pad(rows, ((0, more), (0, 0))), np.pad(covered, (0, more))
        sample = replace(entry.sample, rows=rows, covered=covered)
        return replace(entry, sample=sample, signature=f"PPI++ with {title}|{entry.signature}")

    return replace(
        people,
        title=people.title + CORRECTED,
        estimator=PredictionPowered(title, _predictions(judge, ids)),
        dialogues=codes(dialogues.values()),
        example_ids=ids,
        entries={name: longer(entry) for name, entry in people.entries.items()},
    )


def _as_judges(column: Column, check: JudgeCheck, note: str) -> Column:
    def entry(own: Entry) -> Entry:
        # Single ratings serve only to allow for annotators, and a judge has none.
        sample = Sample(own.sample.rows, own.sample.covered) if _is_mean(column) else own.sample
        return Entry(sample, f"{check.judge}|{own.signature}", f"{own.note} {note}".strip())

    if isinstance(column.estimator, BradleyTerry):
        column = replace(column, estimator=replace(column.estimator, has_annotators=False))
    key = f"{check.judge}: {column.key}"
    return replace(
        column,
        key=key,
        title=f"{check.judge}: {column.title}",
        kind="judge",
        entries={name: entry(own) for name, own in column.entries.items()},
        agreement=None,
        check=replace(check, key=key),
    )
