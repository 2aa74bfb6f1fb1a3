"""How the values of some columns depend on those of others. Each column is given as codes."""

from functools import reduce

import numpy as np

from evalsite.stats.samples import Codes, pair_codes, renumber


def combined(*columns: Codes) -> Codes:
    return reduce(pair_codes, columns)


def count(*columns: Codes) -> int:
    """How many different rows the columns have."""
    return len(renumber(combined(*columns))[0])


def determines(key: Codes, column: Codes) -> bool:
    """Whether rows with the same key always have the same value in the column."""
    return count(key, column) == count(key)


def sharing(values: Codes, sharers: Codes) -> float:
    """How many systems or annotators have each value, on average."""
    return count(values, sharers) / count(values)


def places(groups: Codes) -> Codes:
    """Each row's place among the rows of its group, from 0."""
    order, sizes = np.argsort(groups, kind="stable"), np.bincount(groups)
    found = np.empty(len(groups), np.intp)
    found[order] = np.arange(len(groups)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return found
