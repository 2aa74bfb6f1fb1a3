"""Standard errors of any score, by leaving out one dialogue at a time.

This is the jackknife of Quenouille and Tukey, as in chapter 11 of Efron and Tibshirani's
"An Introduction to the Bootstrap" (1993).
"""

from typing import Any

import numpy as np
import scipy
from msgspec import Struct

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


def paired_variances(shifts: Floats, a: Codes, b: Codes) -> Floats:
    """The variance of system `a[i]` less system `b[i]`, from `shifts` (systems, dialogues)."""
    products = shifts @ shifts.T
    apart = products[a, a] + products[b, b]
    variances = apart - 2 * products[a, b]
    # For nearly equal systems that subtraction leaves mostly rounding error.
    for pair in np.flatnonzero(variances < 1e-6 * apart):
        variances[pair] = np.square(shifts[a[pair]] - shifts[b[pair]]).sum()
    return variances


def critical_t(freedom: Any, level: float) -> Any:
    """The two-sided critical value of Student's t."""
    return -scipy.special.stdtrit(freedom, level / 2)


def t_test(difference: Any, error: Any, freedom: Any) -> Any:
    """The two-sided p-value."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return 2 * scipy.special.stdtr(freedom, -np.abs(np.divide(difference, error)))
