"""Which systems to compare next, and on which sides."""

import random
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import scipy

from evalsite.stats.samples import Floats
from evalsite.stats.strengths import fit_strengths, pair_variances

# Each system is taken to have tied this often with all the others together, before any comparison.
PRIOR_TIES = 2.0
# This share of the pairs is still drawn evenly, so that a system's early bad luck is found out.
EVEN_SHARE = 0.15
# Two systems' order is in doubt until they are about this many standard errors apart.
SETTLED = 3.0


def even_groups(systems: Sequence[int], size: int, chance: random.Random) -> Iterator[list[int]]:
    """Endless groups, in rounds. A round has each pair once, or each system once in each place."""
    ways: dict[tuple[int, int], list[int]] = {pair: [] for pair in combinations(systems, 2)}
    while size == 2:
        for pair in chance.sample(list(ways), len(ways)):
            # Twice on each side in four rounds, so that one showing doesn't give away the next.
            ways[pair] = ways[pair] or chance.sample([1, 1, -1, -1], 4)
            yield list(pair[:: ways[pair].pop()])
    while True:
        order = chance.sample(systems, len(systems))
        for start in chance.sample(range(len(order)), len(order)):
            yield (order[start:] + order[:start])[:size]


def informative_pairs(wins: Floats, count: int, chance: random.Random) -> list[list[int]]:
    """The pairs whose comparison most shrinks the variances of the differences still in doubt.

    All those count alike. Favouring the closest would stop measuring equal systems whenever chance
    had parted them, which tripled the false positives. Each pair is chosen as if those before it
    had been compared.
    """
    size = len(wins)
    fit = fit_strengths(wins + PRIOR_TIES / 2 / (size - 1) * (1 - np.eye(size)))
    gaps, covariance = np.subtract.outer(fit.values, fit.values), fit.covariance
    weights, (first, second) = (
        scipy.special.expit(gaps) * scipy.special.expit(-gaps),
        np.triu_indices(size, 1),
    )
    shown = wins + wins.T
    # This counts how much more often the row's system has been put first in this batch.
    lead = np.zeros((size, size))
    pairs = []
    for _ in range(count):
        variances = pair_variances(covariance) + np.eye(size)
        doubts = scipy.special.expit(4 * (SETTLED - np.abs(gaps) / np.sqrt(variances))) * (
            1 - np.eye(size)
        )
        spread = covariance @ (np.diag(doubts.sum(axis=1)) - doubts) @ covariance
        gains = (weights * pair_variances(spread) / (1 + weights * variances))[first, second]
        if chance.random() < EVEN_SHARE or not gains.max() > 0:
            best = chance.randrange(len(first))
        else:
            # Among pairs that gain nearly the same, those that have met least come first.
            close = np.flatnonzero(gains >= 0.9 * gains.max())
            fewest = shown[first[close], second[close]]
            best = chance.choice(close[fewest == fewest.min()].tolist())
        a, b = int(first[best]), int(second[best])
        moved = covariance[a] - covariance[b]
        covariance = covariance - np.outer(moved, moved) / (1 / weights[a, b] + variances[a, b])
        if lead[a, b] + chance.uniform(-1.5, 1.5) > 0:
            a, b = b, a
        lead[a, b], lead[b, a] = lead[a, b] + 1, lead[b, a] - 1
        shown[a, b] = shown[b, a] = shown[a, b] + 1
        pairs.append([a, b])
    chance.shuffle(pairs)
    return pairs
