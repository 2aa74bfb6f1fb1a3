"""What a test set is able to show."""

import numpy as np
from scipy.special import stdtrit

from evalsite.stats.jackknife import critical_t
from evalsite.stats.samples import Floats

POWER = 0.8


def detectable_difference(errors: Floats, freedom: Floats, level: float) -> float:
    """The true difference that a typical pair's test finds four times in five. NaN if unknown."""
    usable = errors > 0
    if not usable.any():
        return np.nan
    reach = critical_t(freedom[usable], level) + stdtrit(freedom[usable], POWER)
    return float(np.median(reach * errors[usable]))


def dialogues_needed(level: float) -> int:
    """The fewest dialogues with which a permutation test, whose least p is 2 / 2^n, can reject."""
    return int(np.ceil(np.log2(2 / level)))
