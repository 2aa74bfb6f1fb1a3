"""A study's labels and categories, as its download lists them in a column of their own.

Answers alone can't show which labels nobody chose, or of which a smaller share is better.
"""

from collections.abc import Iterable
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from evalsite.corpus.numbers import plain_text
from evalsite.errors import InputError
from evalsite.judgements.label import Label
from evalsite.judgements.question import Question
from evalsite.judgements.spans import Spans
from evalsite.judgements.table import Judgements

COLUMN = "label_definitions"
LONGEST = 32_767  # characters, which is the most that a cell of Excel holds

_Defined: Any = Annotated[list[Label | Spans], Meta(max_length=50)]


def with_definitions(table: Judgements, questions: Iterable[Question]) -> Judgements:
    listed = [one for one in questions if isinstance(one, Label | Spans)]
    return replace(table, definitions=msgspec.json.encode(listed).decode() if listed else "")


def defined_in(text: str) -> dict[str, Label | Spans]:
    """The questions that a cell of the column defines, by key."""
    advice = "Download the ratings again, or delete that column."
    if len(text) > LONGEST:
        raise InputError(f"A cell of {COLUMN} has over {LONGEST:,} characters. {advice}")
    try:
        return {one.key: one for one in msgspec.json.decode(text or "[]", type=_Defined)}
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"The column {COLUMN} is damaged: {error}. {advice}") from error


def the_same(defined: Iterable[str]) -> str:
    """The one text that all the rows or files have in the column."""
    if len(texts := set(filter(None, defined))) > 1:
        raise InputError(
            f"These ratings differ in the column {COLUMN}, so they answer different "
            "questions. Read each study's alone, or delete that column."
        )
    return min(texts, default="")


def spelt_as(question: Label, cell: str) -> str:
    """The label that a cell names. A download puts an apostrophe before one such as `+1`."""
    words, text = {plain_text(word): word for word in question.words}, plain_text(cell)
    return cell if cell in question.words else words.get(text) or words.get(text.lstrip("'"), text)


def in_words_of(table: Judgements, questions: Iterable[Question]) -> Judgements:
    """A file's labels are read in lower case. This gives them the questions' own spelling."""
    answers = dict(table.answers)
    for question in questions:
        if isinstance(question, Label) and not question.several and question.key in answers:
            given = answers[question.key].tolist()
            words = {one for one in given if isinstance(one, str)}
            if spelt := {word: spelt_as(question, word) for word in words}:
                respelt = (spelt[one] if isinstance(one, str) else one for one in given)
                answers[question.key] = np.fromiter(respelt, object, len(given))
    return replace(table, answers=answers)
