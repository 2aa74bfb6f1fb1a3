"""Standard errors of any score, by leaving out one dialogue at a time."""

from typing import Any

import numpy as np
from msgspec import Struct
from scipy.special import stdtr, stdtrit

from evalsite.stats.samples import Codes, Floats, Score


class Fit(Struct, frozen=True):
    value: float
    totals: Floats  # (statistics, dialogues)
    # How far the score moves without each dialogue, scaled so that the squares sum to its variance.
    shifts: Floats


def fit(totals: Floats, score: Score) -> Fit:
    count = totals.shape[1]
    whole = totals @ np.ones(count)
    value = float(score(whole))
    if count < 2:
        return Fit(value, totals, np.full(1, np.nan))
    without = score(np.subtract(whole[:, None], totals, order="C").T)
    with np.errstate(invalid="ignore"):
        return Fit(value, totals, (without - without.mean()) * np.sqrt((count - 1) / count))


def paired_variances(shifts: Floats, first: Codes, second: Codes) -> Floats:
    """The variance of each pair's difference, from `shifts` (systems, dialogues)."""
    products = shifts @ shifts.T
    apart = products[first, first] + products[second, second]
    variances = apart - 2 * products[first, second]
    # For nearly equal systems that subtraction leaves mostly rounding error.
    for pair in np.flatnonzero(variances < 1e-6 * apart):
        variances[pair] = np.square(shifts[first[pair]] - shifts[second[pair]]).sum()
    return variances


def critical_t(freedom: Any, level: float) -> Any:
    """The two-sided critical value of Student's t."""
    return -stdtrit(freedom, level / 2)


def t_test(difference: Any, error: Any, freedom: Any) -> Any:
    """The two-sided p-value."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return 2 * stdtr(freedom, -np.abs(np.divide(difference, error)))
