"""Every type of question. Studies store a question as JSON, with its class's name as `type`."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, Literal

from msgspec import UNSET
from msgspec.structs import replace

from evalsite.errors import InputError
from evalsite.judgements.definitions import defined_in
from evalsite.judgements.directions import (
    DirectionNeeded,
    directions,
    is_lower,
    is_wanted,
    names_faults,
    refuse_contradicted,
)
from evalsite.judgements.label import Label
from evalsite.judgements.preference import Preference
from evalsite.judgements.scale import Scale
from evalsite.judgements.spans import Spans, as_spans
from evalsite.judgements.table import Answers, Judgements, is_answered
from evalsite.stats.agreement import Level

# Join a new type to this with `|`.
AnyQuestion = Scale | Label | Preference | Spans


def questions_in(
    table: Judgements,
    bounds: tuple[float, float] | None = None,
    level: Level | Literal[""] = "",
    lower_is_better: Iterable[str] = (),
    title: Callable[[str], str] = str,
    higher_is_better: Iterable[str] = (),
) -> list[AnyQuestion]:
    """The questions that a table's answers imply, such as a scale for numbers."""
    lower, higher = directions(lower_is_better, higher_is_better, table.answers)
    questions: list[AnyQuestion] = []
    known, defined = [], defined_in(table.definitions)
    for key, answers in table.answers.items():
        if not (given := is_answered(answers)).any():
            continue
        if table.has_preferences:
            questions.append(Preference(key, title(key)))
        elif answers.dtype == float:
            is_count = names_faults(key) and answers[given].min() == 0 and key.lower() not in higher
            is_less = is_count or is_lower(key, lower, higher)
            questions.append(Scale(key, title(key), bounds, level, not is_less))
            known.append(key)
        elif isinstance(stated := defined.get(key), Spans) or any(
            isinstance(part, dict) for part in _parts(answers[given])
        ):
            spans = stated if isinstance(stated, Spans) else Spans(key, title(key))
            found = (span.category for one in answers[given].tolist() for span in as_spans(one))
            questions.append(replace(spans, categories=_extended(spans.categories, found)))
        else:
            label = _label(stated or Label(key, title(key)), answers[given], lower, higher)
            questions.append(label)
            known += map(label.column_key, label.words)
    if not questions:
        raise InputError("There are no ratings.")
    if unknown := (lower | higher) - {key.lower() for key in known}:
        advice = (
            f"Choose from: {', '.join(known)}." if known else "These answers need no direction."
        )
        raise DirectionNeeded(f"There is no criterion '{min(unknown)}'. {advice}")
    refuse_contradicted(table, [one for one in questions if isinstance(one, Scale)], lower | higher)
    return questions


def _label(
    stated: Label, answers: Answers, lower: Collection[str], higher: Collection[str]
) -> Label:
    """A word's direction is taken from the word only where the table doesn't define it."""
    words = _extended(stated.words, _parts(answers))
    wanted: dict[str, bool | None] = {}
    for word in words:
        if (key := stated.column_key(word).lower()) in lower or key in higher:
            wanted[word] = key in higher
        elif word in stated.words:
            wanted[word] = None if word in (stated.unranked or ()) else word not in stated.unwanted
        else:
            wanted[word] = is_wanted(word, words, stated.key)
    return replace(
        stated,
        words=words,
        unwanted=tuple(word for word in words if wanted[word] is False),
        unranked=tuple(word for word in words if wanted[word] is None) or UNSET,
        several=any(isinstance(answer, list | tuple) for answer in answers.tolist()),
    )


def _extended(listed: tuple[str, ...], found: Iterable[str]) -> tuple[str, ...]:
    return (*listed, *sorted(set(found) - set(listed)))


def _parts(answers: Answers) -> Iterator[Any]:
    for answer in answers.tolist():
        yield from answer if isinstance(answer, list | tuple) else [answer]
