"""A judge's ratings in a table of their own: reading one beside people's, and writing one."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from evalsite.corpus.choices import Choices
from evalsite.corpus.reading import Reading, some
from evalsite.errors import InputError
from evalsite.judgements.definitions import defined_in, in_words_of
from evalsite.judgements.joining import joined
from evalsite.judgements.label import Label
from evalsite.judgements.labels import Labels
from evalsite.judgements.preference import Preference
from evalsite.judgements.question import Question
from evalsite.judgements.reading import read_ratings
from evalsite.judgements.repeats import REPEATS
from evalsite.judgements.scale import Scale
from evalsite.judgements.table import Answers, Judgement, Judgements, RaterKind, is_answered

JudgeSource = str | os.PathLike | Judgements


def as_judges(table: Judgements, name: str) -> Judgements:
    """Whatever the table says of its raters, they are judges. An unnamed one is called `name`."""
    kinds = Labels.filled(RaterKind.JUDGE, len(table))
    raters = table.rater.renamed(lambda rater: rater or name)
    return replace(table, rater=raters, rater_kind=kinds, standing=None)


def read_judges(
    sources: Iterable[JudgeSource],
    *,
    has_bounds: bool = False,
    encoding: str = "",
    readings: list[Reading] | None = None,
) -> list[Judgements]:
    """A file's judge is named by its annotator column, or else after the file."""
    tables = []
    for source in sources:
        if isinstance(source, Judgements):
            table = as_judges(source, "")
        else:
            path = Path(source)
            # A model may be sampled several times, and its columns are never different people's.
            choices = Choices(encoding=encoding, columns={REPEATS: "all", "wide": ""})
            read = read_ratings(path, has_bounds=has_bounds, readings=readings, **choices)
            table = as_judges(
                read, path.name.partition(".")[0] if path.suffix == ".gz" else path.stem
            )
        tables.append(table)
    _refuse_namesakes(tables)
    return tables


def _refuse_namesakes(tables: Sequence[Judgements]) -> None:
    """One judge's ratings may fill several tables. Two judges of one name would be averaged."""
    earlier: set[tuple[str, ...]] = set()
    for table in tables if len(tables) > 1 else ():
        own = {
            (row.rater, row.unit, row.system, row.opponent, _plain(key))
            for row in table
            for key in row.answers
        }
        if repeated := own & earlier:
            name, unit, system, *_ = min(repeated)
            raise InputError(
                f"Two tables have a judge named '{name}' that rates {system} on example {unit}. "
                "Give each judge a name of its own, in an annotator column or as its file's name."
            )
        earlier |= own


def beside_people(people: Judgements, judges: Sequence[Judgements]) -> Judgements:
    """One table of both. The judges' names for systems and criteria become people's spelling."""
    if not judges:
        return people
    criteria = [key for key, answers in people.answers.items() if is_answered(answers).any()]
    tables = [in_spelling_of(table, criteria, people.systems()) for table in judges]
    tables = [in_words_of(table, defined_in(people.definitions).values()) for table in tables]
    for table in tables:
        for key in table.answers.keys() & criteria:
            _check_alike(key, table.answers[key], people.answers[key].dtype == float)
        if len(people) and table.has_preferences != people.has_preferences:
            raise InputError(
                "One table has preferences, and the other ratings of single responses."
            )
    return replace(joined([replace(people, standing=None), *tables]), standing=people.standing)


def in_spelling_of(
    table: Judgements, criteria: Sequence[str], systems: Sequence[str]
) -> Judgements:
    keys, spelt = ({_plain(name): name for name in names} for names in (criteria, systems))
    answers = {keys.get(_plain(key), key): own for key, own in table.answers.items()}
    if criteria and answers.keys().isdisjoint(criteria):
        raise InputError(
            f"The judge rated {some(list(answers))}, and people rated {some(criteria)}. Give "
            "the same criterion the same name in both tables."
        )
    own = set(table.systems())

    def respelt(name: str) -> str:
        other = spelt.get(_plain(name), name)
        return name if other in own else other

    system, opponent = table.system.renamed(respelt), table.opponent.renamed(respelt)
    return replace(table, answers=answers, system=system, opponent=opponent)


def check_answers(question: Question, table: Judgements) -> None:
    """For a judge's table that will be shown under a study's question."""
    if table.has_preferences != isinstance(question, Preference):
        raise InputError("One side has preferences, and the other ratings of single responses.")
    answers = table.answers[question.key]
    _check_alike(question.key, answers, isinstance(question, Scale | Preference))
    if isinstance(question, Label) and not question.several:
        if unknown := set(answers[is_answered(answers)].tolist()) - set(question.words):
            raise InputError(
                f"The study has no label '{min(map(str, unknown))}' for {question.key}."
            )
    elif not isinstance(question, Scale | Preference):
        raise InputError(f"A judge can't answer '{question.key}'. Leave that column out.")
    question.check(table)


def _check_alike(key: str, answers: Answers, in_numbers: bool) -> None:
    if is_answered(answers).any() and (answers.dtype == float) != in_numbers:
        theirs = "numbers" if in_numbers else "words"
        raise InputError(f"People answered '{key}' in {theirs}, and the judge did not.")


def _plain(name: str) -> str:
    """An export puts an apostrophe before a name that a spreadsheet would run."""
    return " ".join(name.removeprefix("'").casefold().replace("_", " ").split())


def table_of(rows: Iterable[Judgement], keys: Sequence[str]) -> Judgements:
    """With a column for each of `keys`, even if no answer to it could be read."""
    table = Judgements.of(rows)
    nothing = np.full(len(table), np.nan)
    return replace(table, answers={key: table.answers.get(key, nothing) for key in keys})
