"""Sets of pairs of numbers, such as (example, entity), held as sorted arrays of integers."""

import numpy as np
from numpy.typing import NDArray

from evalsite.metrics.blocks import Integers

Mask = NDArray[np.bool]


def pair(first: NDArray, second: NDArray) -> Integers:
    """One integer for two, so that pairs can be sorted and looked up."""
    return np.left_shift(first, 32, dtype=np.int64) | second


def unpair(pairs: Integers) -> tuple[Integers, Integers]:
    return pairs >> 32, pairs & 0xFFFFFFFF


def distinct(values: Integers) -> Integers:
    """Sorted. `np.unique` hashes first, which takes several times as long."""
    values = np.sort(values)
    return values[np.diff(values, prepend=-1) != 0]


def look_up(known: Integers, wanted: Integers) -> tuple[Integers, Mask]:
    """Where each wanted value is among the sorted known ones, and whether it is there at all."""
    if not len(known):
        return np.zeros(len(wanted), np.int64), np.zeros(len(wanted), bool)
    places = np.minimum(np.searchsorted(known, wanted), len(known) - 1)
    return places, known[places] == wanted


def among(known: Integers, wanted: Integers) -> Mask:
    return look_up(known, wanted)[1]


def spans(starts: Integers, stops: Integers) -> tuple[Integers, Integers]:
    """Each (i, place) for which `starts[i] <= place < stops[i]`."""
    indices = np.repeat(np.arange(len(starts)), stops - starts)
    return indices, np.arange(len(indices)) - (np.cumsum(stops - starts) - stops)[indices]


def join(pairs: Integers, firsts: Integers) -> tuple[Integers, Integers]:
    """Each (index into `firsts`, second) for which the sorted `pairs` hold (first, second)."""
    indices, places = spans(*(np.searchsorted(pairs, (firsts + step) << 32) for step in (0, 1)))
    return indices, unpair(pairs[places])[1]


def occurrences(values: Integers, wanted: Integers) -> Integers:
    """How often each wanted value is among the values."""
    values = np.sort(values)
    return np.searchsorted(values, wanted, "right") - np.searchsorted(values, wanted)
