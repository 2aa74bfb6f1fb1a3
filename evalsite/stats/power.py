"""What a test set is able to show."""

import numpy as np
import scipy

from evalsite.stats.jackknife import critical_t
from evalsite.stats.samples import Floats

POWER = 0.8


def detectable_difference(
    errors: Floats, freedom: Floats, level: float, flipped: Floats | None = None
) -> float:
    """The true difference that a typical pair's test finds four times in five. NaN if unknown.

    `flipped` holds the dialogues of each pair that gets the permutation test, and 0 for the others.
    """
    usable = errors > 0
    if not usable.any():
        return np.nan
    reach = critical_t(freedom[usable], level) + scipy.special.stdtrit(freedom[usable], POWER)
    if flipped is not None and (own := flipped[usable] > 0).any():
        reach[own] = _reach_of_sign_flips(reach[own], flipped[usable][own], level)
    return float(np.median(reach * errors[usable]))


def _reach_of_sign_flips(by_t: Floats, dialogues: Floats, level: float) -> Floats:
    """In standard errors. On few dialogues the permutation test needs more than the t-test.

    Where only the most extreme pattern of signs is significant, every dialogue must favour the
    same system. With k such patterns, about 1 / k of that excess remains, as simulation shows.
    """
    patterns = np.floor(level * 2 ** (np.minimum(dialogues, 60) - 1))
    unanimous = scipy.special.ndtri(POWER ** (1 / dialogues)) * np.sqrt(dialogues)
    excess = np.maximum(0, unanimous - by_t) / np.maximum(1, patterns)
    return np.where(patterns > 0, by_t + excess, np.inf)


def dialogues_needed(level: float) -> int:
    """The fewest dialogues with which a permutation test, whose least p is 2 / 2^n, can reject."""
    return int(np.ceil(np.log2(2 / level)))
