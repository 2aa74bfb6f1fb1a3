"""A column's numbers before any test, from stored rows and ratings alone."""

from collections.abc import Mapping, Sequence
from itertools import chain
from math import inf
from typing import Literal

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from evalsite.corpus.model import Rating
from evalsite.errors import InputError
from evalsite.metrics.base import NotApplicable, Statistics
from evalsite.metrics.registry import METRICS
from evalsite.report.model import Agreement
from evalsite.stats.agreement import Level, agreement
from evalsite.stats.samples import (
    Codes,
    Floats,
    Judgements,
    Mask,
    Sample,
    Score,
    codes,
    mean_rows,
    mean_score,
)
from evalsite.stats.sequential import Standing
from evalsite.stats.zscores import standardise

NOT_RATED = "Not rated."
MAX_ORDINAL_POINTS = 11
# In a table of ratings, the annotator of an empty response's lowest points.
AUTOMATIC = "(automatic)"


class Entry(Struct, frozen=True):
    sample: Sample
    signature: str
    note: str = ""


class Column(Struct, frozen=True, kw_only=True):
    key: str
    title: str
    kind: Literal["metric", "rating"]
    study: str = ""
    higher_is_better: bool = True
    bounds: tuple[float, float] = (-inf, inf)
    decimals: int = 2
    score: Score
    dialogues: Codes  # of each example
    entries: dict[str, Entry]
    missing: dict[str, str] = field(default_factory=dict)  # why a system has no entry
    agreement: Agreement | None = None
    standing: Standing | None = None  # an adaptive study's verdicts, in place of any test
    looks: int = 1  # at how many sizes the sample could have stopped; tests allow for each
    example_ids: tuple[str, ...] = ()  # of the rows, where those are not a split's first examples

    @property
    def label(self) -> str:
        return _label(self.title, self.study)


class Criterion(Struct, frozen=True):
    key: str
    title: str = ""
    bounds: tuple[float, float] | None = None
    level: Level | Literal[""] = ""  # empty: ordinal for a few whole numbers, else interval
    higher_is_better: bool = True


def metric_column(
    name: str,
    results: Mapping[str, Statistics | NotApplicable | str],
    dialogue_ids: Sequence[str] | Sequence[int] | Codes,
) -> Column:
    """`results` holds each system's rows, for the first so many examples, or why it has none."""
    metric = METRICS.load(name)
    entries, missing = {}, {}
    for system, result in results.items():
        if not isinstance(result, Statistics):
            missing[system] = str(result)
        elif len(result.rows) > len(dialogue_ids):
            raise ValueError(f"{system} has more rows of {name} than there are examples.")
        else:
            entries[system] = Entry(Sample(result.rows), result.signature, result.note)
    return Column(
        key=name,
        title=metric.title,
        kind="metric",
        higher_is_better=metric.higher_is_better,
        bounds=metric.bounds,
        decimals=metric.decimals,
        score=metric.score,
        dialogues=dialogue_ids if isinstance(dialogue_ids, np.ndarray) else codes(dialogue_ids),
        entries=entries,
        missing=missing,
    )


def rating_columns(
    ratings: Sequence[Rating],
    criteria: Sequence[Criterion] | None = None,
    *,
    study: str = "",
    automatic: Sequence[Rating] = (),
) -> list[Column]:
    """One study's columns. `automatic` ratings count in the means, but not in agreement."""
    table = _RatingTable([*ratings, *automatic], len(ratings))
    if criteria is None:
        keys = dict.fromkeys(chain.from_iterable(rating.values for rating in table.ratings))
        criteria = [Criterion(key) for key in keys]
    return [table.column(criterion, study) for criterion in criteria]


def z_score_columns(
    ratings: Sequence[Rating],
    criteria: Sequence[Criterion],
    *,
    study: str = "",
    automatic: Sequence[Rating] = (),
) -> list[Column]:
    """As `rating_columns`, in each annotator's z-scores. Agreement is on the raw ratings."""
    raw = rating_columns(ratings, criteria, study=study, automatic=automatic)
    scales = [
        replace(one, title=f"{one.title or one.key} z-score", bounds=None, level="interval")
        for one in criteria
    ]
    scores, lowest = standardise(ratings, automatic)
    columns = rating_columns(scores, scales, study=study, automatic=lowest)
    return [replace(z, agreement=one.agreement) for z, one in zip(columns, raw, strict=True)]


class _RatingTable:
    """A study's ratings as arrays. Those from `human_count` on are automatic."""

    def __init__(self, ratings: list[Rating], human_count: int) -> None:
        self.ratings = ratings
        self.human = np.arange(len(ratings)) < human_count
        self.names = list(dict.fromkeys(rating.system for rating in ratings))
        self.systems = codes(rating.system for rating in ratings)
        self.example_ids = tuple(dict.fromkeys(rating.example_id for rating in ratings))
        self.examples = codes(rating.example_id for rating in ratings)
        self.annotators = codes(chain([""], (rating.annotator for rating in ratings)))[1:] - 1
        self.dialogues = _dialogues(ratings)
        shared = codes(chain([""], (rating.response_id for rating in ratings)))[1:]
        self.responses = _pair(
            self.examples, np.where(shared, shared + len(self.names), self.systems)
        )

    def column(self, criterion: Criterion, study: str) -> Column:
        key = f"{study}: {criterion.key}" if study else criterion.key
        title = criterion.title or criterion.key
        values = np.array([r.values.get(criterion.key, np.nan) for r in self.ratings], float)
        given = ~np.isnan(values)
        low, high = criterion.bounds or (-inf, inf)
        if (outside := np.flatnonzero((values < low) | (values > high) | np.isinf(values))).size:
            rating = self.ratings[outside[0]]
            raise InputError(
                f"{rating.system} has {values[outside[0]]:g} for {title} on example "
                f"{rating.example_id}, but the scale is from {low:g} to {high:g}."
            )
        level = criterion.level or _level(values[given])
        signature = f"mean of each response's mean rating|level:{level}"
        if criterion.bounds:
            signature += f"|scale:{low:g} to {high:g}"

        entries, missing = {}, {}
        for system, name in enumerate(self.names):
            if (own := given & (self.systems == system)).any():
                entries[name] = Entry(self._sample(own, values), signature, self._note(own))
            else:
                missing[name] = NOT_RATED
        counted = self._judgements(given & self.human)
        found = agreement(self.responses[counted], values[counted], level)
        annotators = np.count_nonzero(np.unique(self.annotators[counted]) >= 0)
        return Column(
            key=key,
            title=title,
            kind="rating",
            study=study,
            higher_is_better=criterion.higher_is_better,
            bounds=(low, high),
            score=mean_score,
            dialogues=self.dialogues,
            example_ids=self.example_ids,
            entries=entries,
            missing=missing,
            agreement=Agreement(
                key,
                _label(title, study),
                level,
                found.alpha,
                found.kappa,
                found.raw,
                found.responses,
                found.ratings,
                int(annotators),
                found.reason,
            ),
        )

    def _sample(self, own: Mask, values: Floats) -> Sample:
        examples, size = self.examples[own], len(self.dialogues)
        counts = np.bincount(examples, minlength=size)
        means = np.bincount(examples, values[own], size) / np.maximum(counts, 1)
        return Sample(
            mean_rows(means), counts > 0, Judgements(examples, self.annotators[own], values[own])
        )

    def _note(self, own: Mask) -> str:
        count = len(np.unique(self.examples[own & ~self.human]))
        note = f"Empty responses ({count:,}) got the lowest point, and were not shown."
        return note if count else ""

    def _judgements(self, wanted: Mask) -> Codes:
        """The wanted ratings, without the copies that credit a judgement to further systems."""
        index = np.flatnonzero(wanted)
        judges = _pair(self.responses[index], self.annotators[index] + 1)
        # Unnamed annotators can't be told apart, so keep all that one system has: the fullest.
        copies = _pair(judges, self.systems[index])
        order = np.lexsort((copies, -np.bincount(copies)[copies], judges))
        _, firsts = np.unique(judges[order], return_index=True)
        return index[copies == copies[order[firsts]][judges]]


def _label(title: str, study: str) -> str:
    return f"{title} ({study})" if study else title


def _pair(first: Codes, second: Codes) -> Codes:
    """One code for each distinct pair of codes."""
    return np.unique(first * (second.max(initial=0) + 1) + second, return_inverse=True)[1]


def _dialogues(ratings: Sequence[Rating]) -> Codes:
    """The dialogue of each example. One that names none is a dialogue of its own."""
    found: dict[str, str] = {}
    for rating in ratings:
        known = found.get(rating.example_id)
        if not known:
            found[rating.example_id] = rating.dialogue_id
        elif rating.dialogue_id and rating.dialogue_id != known:
            raise InputError(
                f"Example {rating.example_id} is in two dialogues, {known} and "
                f"{rating.dialogue_id}. Give every example an id of its own."
            )
    return codes(dialogue or (example,) for example, dialogue in found.items())


def _level(values: Floats) -> Level:
    points = np.unique(values)
    whole = bool((points == points.round()).all())
    return (
        "ordinal" if whole and (points <= points[:1] + MAX_ORDINAL_POINTS - 1).all() else "interval"
    )
