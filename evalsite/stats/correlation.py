"""Correlations with intervals, which are made on Fisher's z scale."""

from typing import Literal

import numpy as np
import scipy
from msgspec import Struct

from evalsite.stats.jackknife import Fit, critical_t, fit
from evalsite.stats.samples import Codes, Floats, Selection

Kind = Literal["pearson", "spearman"]
MIN_POINTS = 3
# With fewer points off its commonest value, a side's correlation rests on those few alone.
MIN_VARYING = 3
NEARLY_ONE = 1 - 1e-12


class Correlation(Struct, frozen=True):
    n: int
    value: float | None = None  # None on too few points, or where one side never varies
    low: float | None = None
    high: float | None = None


def correlate(
    x: Floats, y: Floats, kind: Kind, level: float = 0.05, dialogues: Codes | None = None
) -> Correlation:
    """With `dialogues`, the interval leaves out one at a time; without, points are independent."""
    n = len(x)
    if n < MIN_POINTS or not np.ptp(x) or not np.ptp(y):
        return Correlation(n)
    x, y = _standardised(x, kind), _standardised(y, kind)
    value = float(np.clip(x @ y / n, -1, 1))
    if min(_varying(x, dialogues), _varying(y, dialogues)) < MIN_VARYING:
        return Correlation(n, value)
    # Spearman's varies more than Pearson's: Bonett and Wright's (2000) allowance.
    spread = 1 + value**2 / 2 if kind == "spearman" else 1
    margin = -scipy.special.ndtri(level / 2) * np.sqrt(spread / (n - 3))
    if dialogues is not None:
        selection = Selection(dialogues)
        shifts = fit(_moments(x, y, selection), _fisher_z).shifts
        # Where a few points hold all the variation, the jackknife's error can be far too small.
        # So the interval is never narrower than that of independent points.
        clustered = critical_t(selection.dialogue_count - 1, level) * np.sqrt(shifts @ shifts)
        margin = np.maximum(margin, clustered)
    if not np.isfinite(margin) or abs(value) > NEARLY_ONE:
        return Correlation(n, value)
    low, high = np.tanh(np.arctanh(value) + np.array([-margin, margin])).tolist()
    return Correlation(n, value, low, high)


def jackknifed(x: Floats, y: Floats, kind: Kind, selection: Selection) -> Fit | None:
    """The correlation with its shifts, by which two can be compared. None if it is undefined."""
    if min(_varying(x, selection.dialogues), _varying(y, selection.dialogues)) < MIN_VARYING:
        return None
    return fit(_moments(_standardised(x, kind), _standardised(y, kind), selection), _pearson)


def _standardised(values: Floats, kind: Kind) -> Floats:
    values = _ranks(values) if kind == "spearman" else values
    return (values - values.mean()) / values.std()


def _moments(x: Floats, y: Floats, selection: Selection) -> Floats:
    return selection.totals(np.array([np.ones(len(x)), x, y, x * x, y * y, x * y]).T)


def _varying(values: Floats, dialogues: Codes | None) -> int:
    """How many dialogues, or else points, differ from the commonest value."""
    points, counts = np.unique(values, return_counts=True)
    others = values != points[counts.argmax()]
    return int(others.sum()) if dialogues is None else len(np.unique(dialogues[others]))


def _ranks(values: Floats) -> Floats:
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2)[inverse]


def _pearson(totals: Floats) -> Floats:
    n, x, y, xx, yy, xy = np.moveaxis(totals, -1, 0)
    with np.errstate(invalid="ignore", divide="ignore"):
        return (n * xy - x * y) / np.sqrt((n * xx - x * x) * (n * yy - y * y))


def _fisher_z(totals: Floats) -> Floats:
    return np.arctanh(np.clip(_pearson(totals), -NEARLY_ONE, NEARLY_ONE))
