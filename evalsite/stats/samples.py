"""What statistics are computed from: additive rows for each system, summed by dialogue."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from itertools import count
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]
Mask = NDArray[np.bool_]
# Summed rows (..., statistics) to scores (...), with NaN where none is defined.
Score = Callable[[Floats], Floats]


class SingleRatings(Struct, frozen=True):
    """The ratings that one system's rows are the means of."""

    examples: Codes
    annotators: Codes  # -1 where unknown
    cells: Codes  # one number for each pair of a dialogue and an annotator, over all systems
    values: Floats


class Sample(Struct, frozen=True):
    """One system's numbers."""

    rows: Floats  # (examples, statistics)
    covered: Mask | None = None  # the examples that have a row; None for all
    ratings: SingleRatings | None = None
    # Lines that each begin with their example: what a metric knows beyond its rows.
    details: NDArray[np.int32] | None = None

    def on_rows(self, wanted: Mask) -> "Sample":
        """The wanted rows alone, of a sample without single ratings."""
        wanted, details = wanted[: len(self.rows)], self.details
        if details is not None:
            details = details[wanted[details[:, 0]]]
            details[:, 0] = (np.cumsum(wanted) - 1)[details[:, 0]]
        covered = None if self.covered is None else self.covered[wanted]
        return Sample(self.rows[wanted], covered, details=details)

    def totals(self) -> Floats:
        weights = np.ones(len(self.rows)) if self.covered is None else self.covered.astype(float)
        return weights @ self.rows


def covered_by_any(samples: Iterable[Sample]) -> Mask | None:
    masks = [sample.covered for sample in samples]
    known = [mask for mask in masks if mask is not None]
    return np.logical_or.reduce(known) if known and len(known) == len(masks) else None


def codes(labels: Iterable[Hashable]) -> Codes:
    """Number the labels from 0, in order of first appearance."""
    numbers: dict[Hashable, int] = defaultdict(count().__next__)
    return np.fromiter(map(numbers.__getitem__, labels), np.intp)


def renumber(numbers: Codes) -> tuple[Codes, Codes]:
    """As `np.unique` with its inverse, for numbers from 0. Counting is much faster than sorting."""
    size = int(numbers.max(initial=-1)) + 1
    if size > 16 * len(numbers):
        return np.unique(numbers, return_inverse=True)
    present = np.zeros(size, bool)
    present[numbers] = True
    distinct = np.flatnonzero(present)
    if len(distinct) == size:
        return distinct, numbers
    places = np.empty(size, np.intp)
    places[distinct] = np.arange(len(distinct))
    return distinct, places[numbers]


def pair_codes(first: Codes, second: Codes) -> Codes:
    """One code for each distinct pair of codes."""
    return renumber(first * (second.max(initial=0) + 1) + second)[1]


def mean_rows(values: Floats) -> Floats:
    return np.column_stack([values, np.ones(len(values))])


def mean_score(totals: Floats) -> Floats:
    with np.errstate(invalid="ignore", divide="ignore"):
        return totals[..., 0] / totals[..., 1]


def noise(a: Any, b: Any) -> Any:
    """Scores this close are equal: models compute in float32, whose rounding reaches this far."""
    return 1e-6 * np.maximum(np.abs(a), np.abs(b)) + 1e-12


class Selection:
    """Some of the examples, and the dialogues that they belong to."""

    def __init__(self, dialogues: Codes, examples: Mask | None = None) -> None:
        self.examples = examples
        self.dialogues = dialogues
        self._rows = None if examples is None else np.flatnonzero(examples)
        chosen = dialogues if self._rows is None else dialogues.take(self._rows)
        self.chosen_dialogues, self._units = renumber(chosen)
        self.size = len(chosen)
        self.dialogue_count = len(self.chosen_dialogues)
        self._one_each = np.array_equal(self._units, np.arange(self.size))

    @property
    def freedom(self) -> float:
        """One less than the dialogues, of which unequal ones count as fewer, by Kish's formula."""
        return max(1.0, self.size**2 / max(1, np.square(np.bincount(self._units)).sum()) - 1)

    def totals(self, rows: Floats) -> Floats:
        """(statistics, dialogues): scores are quickest where each statistic is contiguous."""
        columns = np.asarray(rows if self._rows is None else rows.take(self._rows, 0), float).T
        if self._one_each:
            return columns
        return np.array([np.bincount(self._units, column) for column in columns])
