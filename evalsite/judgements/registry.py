"""Every type of question. Studies store a question as JSON, with its class's name as `type`."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, Literal

from msgspec.structs import replace

from evalsite.corpus.columns import words_in
from evalsite.errors import InputError
from evalsite.judgements.definitions import defined_in
from evalsite.judgements.label import Label
from evalsite.judgements.preference import Preference
from evalsite.judgements.scale import Scale
from evalsite.judgements.spans import Spans, as_spans
from evalsite.judgements.table import Answers, Judgements, is_answered
from evalsite.judgements.worded_scales import DEGREE, NEGATION
from evalsite.stats.agreement import Level

# Join a new type to this with `|`.
AnyQuestion = Scale | Label | Preference | Spans

_FAULTS = re.compile(
    r"(error|mistake|hallucinat(ion|ed)|omission|contradict(ion|ory)|toxic(ity)?|offensive|harmful"
    r"|unsafe|unfaithful|ungrammatical|in(correct|consistent|coherent|appropriate)|irrelevant)"
    r"s?( count| label| flag)?$"
)


def questions_in(
    table: Judgements,
    bounds: tuple[float, float] | None = None,
    level: Level | Literal[""] = "",
    lower_is_better: Iterable[str] = (),
    title: Callable[[str], str] = str,
    higher_is_better: Iterable[str] = (),
) -> list[AnyQuestion]:
    """The questions that a table's answers imply, such as a scale for numbers."""
    lower, higher = directions(lower_is_better, higher_is_better)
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
        raise InputError(
            f"There is no criterion '{min(unknown)}'. Choose from: {', '.join(known)}."
        )
    return questions


def directions(
    lower_is_better: Iterable[str], higher_is_better: Iterable[str]
) -> tuple[set[str], set[str]]:
    lower = {name.strip().lower() for name in lower_is_better}
    higher = {name.strip().lower() for name in higher_is_better}
    if both := lower & higher:
        raise InputError(f"On '{min(both)}', either more or less is better. Choose one.")
    return lower, higher


def is_lower(key: str, lower: Collection[str], higher: Collection[str]) -> bool:
    return key.lower() in lower or (is_rank(key) and key.lower() not in higher)


def is_rank(key: str) -> bool:
    """The first rank is the best, unless the user says otherwise."""
    return words_in(key)[-1:] in (["rank"], ["ranking"])


def names_faults(key: str) -> bool:
    """Such as `omissions` or `has_error`. Where it starts at 0, it counts or marks them."""
    words = words_in(key)
    is_denied = not {"no", "not", "non", "without", "avoids", "free"}.isdisjoint(words)
    return bool(_FAULTS.search(" ".join(words))) and not is_denied


def _label(
    stated: Label, answers: Answers, lower: Collection[str], higher: Collection[str]
) -> Label:
    """Whether a word is unwanted is guessed only where the table doesn't define it."""
    words = _extended(stated.words, _parts(answers))
    faults = {*stated.unwanted, *(w for w in words[len(stated.words) :] if _is_fault(w, words))}
    faults = {word for word in faults if stated.column_key(word).lower() not in higher}
    unwanted = tuple(w for w in words if w in faults or stated.column_key(w).lower() in lower)
    several = any(isinstance(answer, list | tuple) for answer in answers.tolist())
    return replace(stated, words=words, unwanted=unwanted, several=several)


def _extended(listed: tuple[str, ...], found: Iterable[str]) -> tuple[str, ...]:
    return (*listed, *sorted(set(found) - set(listed)))


def _parts(answers: Answers) -> Iterator[Any]:
    for answer in answers.tolist():
        yield from answer if isinstance(answer, list | tuple) else [answer]


def _is_fault(word: str, words: Collection[str]) -> bool:
    """Such as `bad`, or `not supported` beside `supported`. No system may win on its share."""
    word, words = DEGREE.sub("", word), {DEGREE.sub("", one) for one in words}
    negation = NEGATION.fullmatch(word)
    is_no = word == "no" and "yes" in words
    return (
        is_no
        or word in ("bad", "poor", "wrong", "lose", "loss", "worse")
        or bool(negation and negation[1] in words)
    )
