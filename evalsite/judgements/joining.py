"""Several tables of judgements, or the parts of a wide one, as one table."""

from collections.abc import Sequence

import numpy as np

from evalsite.corpus.source import Source
from evalsite.errors import InputError
from evalsite.judgements import definitions
from evalsite.judgements.labels import Labels
from evalsite.judgements.table import TEXT_COLUMNS, Answers, Judgements, is_answered


def stacked_answers(
    parts: Sequence[dict[str, Answers]], sizes: Sequence[int], source: Source | None = None
) -> dict[str, Answers]:
    stacked = {}
    for name in dict.fromkeys(name for part in parts for name in part):
        given = [part[name] for part in parts if name in part and is_answered(part[name]).any()]
        if len(kinds := {column.dtype for column in given}) > 1:
            problem = f"'{name}' has numbers in some columns or files, and words in others."
            raise source.error(None, problem) if source else InputError(f"The criterion {problem}")
        blank = None if np.dtype(object) in kinds else np.nan
        columns = [
            part[name] if name in part and part[name].dtype in kinds else np.full(size, blank)
            for part, size in zip(parts, sizes, strict=True)
        ]
        stacked[name] = columns[0] if len(columns) == 1 else np.concatenate(columns)
    return stacked


def joined(tables: Sequence[Judgements]) -> Judgements:
    if len(tables) == 1:
        return tables[0]
    if any(table.standing for table in tables):
        raise InputError("An adaptive study's ratings can't be joined with others.")
    if len({table.has_preferences for table in tables}) > 1:
        raise InputError("Preferences can't be joined with ratings of single responses.")
    texts = {name: Labels.stacked([getattr(one, name) for one in tables]) for name in TEXT_COLUMNS}
    answers = stacked_answers([one.answers for one in tables], list(map(len, tables)))
    defined = definitions.the_same(table.definitions for table in tables)
    return Judgements.from_columns(answers=answers, definitions=defined, **texts)
