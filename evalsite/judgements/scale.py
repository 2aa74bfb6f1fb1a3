"""A question whose answer is a number. A system's score is the mean of its responses' means."""

from math import inf
from typing import Literal

import numpy as np
from msgspec.structs import replace

from evalsite.errors import InputError
from evalsite.judgements.design import RatingDesign
from evalsite.judgements.question import NOT_RATED, Question
from evalsite.judgements.table import Judgements
from evalsite.judgements.zscores import z_scores
from evalsite.stats.agreement import Agreement, Level, agreement
from evalsite.stats.column import Column, Entry
from evalsite.stats.samples import Floats, Mask, Sample, SingleRatings, mean_rows, mean_score

MAX_ORDINAL_POINTS = 11


class Scale(Question, frozen=True):
    bounds: tuple[float, float] | None = None
    level: Level | Literal[""] = ""  # empty: ordinal for a few whole numbers, else interval
    higher_is_better: bool = True

    def check(self, table: Judgements) -> None:
        values = table.answers.get(self.key, np.empty(0))
        low, high = self.bounds or (-inf, inf)
        if len(outside := np.flatnonzero((values < low) | (values > high) | np.isinf(values))):
            (row,) = table[outside[:1]]
            raise InputError(
                f"{row.system} has {values[outside[0]]:g} for {self.title or self.key} on example "
                f"{row.unit}, but the scale is from {low:g} to {high:g}."
            )

    def columns(self, design: RatingDesign) -> list[Column]:
        values = design.answers(self.key)
        found = self.agreement(design, values)
        return [self.means(design, values, found.level, found)]

    def standardised(self, design: RatingDesign, everyone: Judgements) -> list[Column]:
        """Agreement is still that of the ratings as they were given."""
        scale = replace(self, title=f"{self.title or self.key} z-score", bounds=None)
        found = self.agreement(design, design.answers(self.key))
        return [scale.means(design, z_scores(self.key, design, everyone), "interval", found)]

    def agreement(self, design: RatingDesign, values: Floats) -> Agreement:
        given = ~np.isnan(values)
        counted = design.once_a_person(design.without_copies(given & design.by_person))
        rows = slice(None) if counted.all() else counted
        level = self.level or _usual_level(values[given])
        found = agreement(design.responses[rows], values[rows], level)
        raters = int(np.count_nonzero(np.bincount(design.raters[rows] + 1)[1:]))
        return replace(found, key=self.key, label=self.title or self.key, annotators=raters)

    def means(self, design: RatingDesign, values: Floats, level: str, found: Agreement) -> Column:
        signature = f"mean of each response's mean rating|level:{level}"
        if self.bounds:
            signature += f"|scale:{self.bounds[0]:g} to {self.bounds[1]:g}"
        entries, missing = {}, {}
        for name, rows in zip(design.system_names, design.system_rows, strict=True):
            if (given := ~np.isnan(values[rows])).any():
                entries[name] = _entry(design, values, rows, given, signature)
            else:
                missing[name] = NOT_RATED
        return Column(
            key=self.key,
            title=self.title or self.key,
            kind="rating",
            higher_is_better=self.higher_is_better,
            bounds=self.bounds or (-inf, inf),
            score=mean_score,
            dialogues=design.dialogues,
            example_ids=design.unit_ids,
            entries=entries,
            missing=missing,
            agreement=found,
        )


def _entry(design: RatingDesign, values: Floats, rows: slice, given: Mask, signature: str) -> Entry:
    own = rows if given.all() else rows.start + np.flatnonzero(given)
    ratings = SingleRatings(design.units[own], design.raters[own], design.cells[own], values[own])
    counts = np.bincount(ratings.examples, minlength=len(design.unit_ids))
    means = np.bincount(ratings.examples, ratings.values, len(counts)) / np.maximum(counts, 1)
    empty = len(np.unique(ratings.examples[~design.by_person[own]]))
    note = f"Empty responses ({empty:,}) got the lowest point, and were not shown." if empty else ""
    return Entry(Sample(mean_rows(means), counts > 0, ratings), signature, note)


def _usual_level(values: Floats) -> Level:
    few = not len(values) or np.ptp(values) < MAX_ORDINAL_POINTS
    return "ordinal" if few and (values == values.round()).all() else "interval"
