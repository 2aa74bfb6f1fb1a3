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


class Judgements(Struct, frozen=True):
    """The single ratings behind one system's rows."""

    examples: Codes
    annotators: Codes  # -1 where unknown
    values: Floats


class Sample(Struct, frozen=True):
    """One system's numbers."""

    rows: Floats  # (examples, statistics)
    covered: Mask | None = None  # the examples that have a row; None for all
    judgements: Judgements | None = None


def codes(labels: Iterable[Hashable]) -> Codes:
    """Number the labels from 0, in order of first appearance."""
    numbers: dict[Hashable, int] = defaultdict(count().__next__)
    return np.fromiter(map(numbers.__getitem__, labels), np.intp)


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
        chosen = dialogues if examples is None else dialogues[examples]
        self.chosen_dialogues, self._units = np.unique(chosen, return_inverse=True)
        self.size = len(chosen)
        self.dialogue_count = len(self.chosen_dialogues)
        self._one_each = np.array_equal(self._units, np.arange(self.size))

    @property
    def freedom(self) -> float:
        """One less than the dialogues, of which unequal ones count as fewer, by Kish's formula."""
        return max(1.0, self.size**2 / max(1, np.square(np.bincount(self._units)).sum()) - 1)

    def totals(self, rows: Floats) -> Floats:
        """(statistics, dialogues): scores are quickest where each statistic is contiguous."""
        columns = np.asarray(rows if self.examples is None else rows[self.examples], float).T
        if self._one_each:
            return columns
        return np.array([np.bincount(self._units, column) for column in columns])
