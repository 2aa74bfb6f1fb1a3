"""Whether one factor of a design helps, with the training run as the unit.

A test between two runs speaks only of those two checkpoints. A claim about copying, say, needs
several pairs of training runs that differ in nothing else.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import Struct

from evalsite.errors import InputError
from evalsite.stats.comparing import Panel
from evalsite.stats.jackknife import t_test
from evalsite.stats.method import Method
from evalsite.stats.resampling import MIN_SAMPLES
from evalsite.stats.samples import Sample, mean_rows, mean_score, noise

MIN_PAIRS = 3


class Effect(Struct, frozen=True):
    pairs: int
    difference: float  # the mean of (with - without)
    low: float
    high: float
    p: float  # by the paired t-test, which takes the differences to be normal
    p_exact: float  # by flipping signs, which doesn't; never below 2 / 2^pairs
    higher: int  # the pairs that score higher with the factor
    lower: int


def matched_pairs(
    variants: Mapping[str, Mapping[str, object]], factor: str, without: object, with_: object
) -> list[tuple[str, str]]:
    """Names (without, with) of variants whose other factors are equal. Each is used once."""
    waiting = [name for name, factors in variants.items() if factors.get(factor) == with_]
    pairs = []
    for name, factors in variants.items():
        if factors.get(factor) == without:
            wanted = {**factors, factor: with_}
            match = next((other for other in waiting if variants[other] == wanted), None)
            if match is not None:
                waiting.remove(match)
                pairs.append((name, match))
    return pairs


def factor_effect(without: Sequence[float], with_: Sequence[float], level: float = 0.05) -> Effect:
    """`without[i]` and `with_[i]` are the scores of a matched pair."""
    if len(without) != len(with_):
        raise InputError(f"The scores don't pair up: {len(without)} against {len(with_)}.")
    if len(without) < MIN_PAIRS:
        raise InputError(
            f"A claim about a factor needs {MIN_PAIRS} or more matched pairs of training runs, "
            f"not {len(without)}. Add seeds or architectures."
        )
    after, before = scores = np.array([with_, without], float)
    if not np.isfinite(scores).all():
        raise InputError("Every training run in a matched pair needs a score.")
    panel = Panel([Sample(mean_rows(side)) for side in scores], np.arange(len(after)), mean_score)
    [pair] = panel.differences(Method("permutation", level), MIN_SAMPLES)
    p = pair.p if pair.no_variance else float(t_test(pair.value, pair.error, pair.freedom))
    floor = noise(after, before)
    higher, lower = (int(np.sum(gaps > floor)) for gaps in (after - before, before - after))
    low, high = pair.value - pair.margin, pair.value + pair.margin
    return Effect(len(after), pair.value, low, high, p, pair.p, higher, lower)
