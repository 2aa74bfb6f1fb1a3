"""Fitting the model of Bradley and Terry (1952), with a tie as half a win.

System a beats system b with the chance expit(strength[a] - strength[b]).
"""

import numpy as np
import scipy
from msgspec import Struct

from evalsite.stats.samples import Codes, Floats, Mask

MOST_STEPS = 100


class Strengths(Struct, frozen=True):
    values: Floats  # centred on 0 within each group
    information: Floats  # Fisher's, (systems, systems)
    covariance: Floats  # its pseudo-inverse
    groups: Codes  # Systems that never meet, even through others, are in different groups.
    tiers: Codes  # Between two tiers of one group, every comparison went the same way.

    @property
    def is_separated(self) -> bool:
        return bool(self.tiers.max() > self.groups.max())


def win_matrix(first: Codes, second: Codes, outcomes: Floats, systems: int) -> Floats:
    """How often the row's system beat the column's. `outcomes` are the first one's shares."""
    cells = np.concatenate([first * systems + second, second * systems + first])
    wins = np.bincount(cells, np.concatenate([outcomes, 1 - outcomes]), systems**2)
    return wins.reshape(systems, systems).astype(float)


def groups_of(wins: Floats, connection: str = "weak") -> Codes:
    # It is slow to import, and only preferences need it.
    from scipy.sparse.csgraph import connected_components

    return connected_components(wins > 0, connection=connection)[1]


def fit_strengths(wins: Floats) -> Strengths:
    """The maximum of the likelihood, by Newton's method.

    That maximum is finite only if no set of systems wins all its comparisons with the rest (Ford,
    1957). Where one does, a single tie is added between each two tiers that met.
    """
    groups, tiers = groups_of(wins), groups_of(wins, "strong")
    met = wins + wins.T
    across: Mask = tiers[:, None] != tiers
    members = np.eye(tiers.max() + 1)[tiers]
    between = (members.T @ met @ members)[tiers][:, tiers]
    wins = wins + across * met / np.maximum(between, 1) / 2
    met = wins + wins.T
    # Adding this to the information makes it invertible, and keeps each group's mean at 0.
    centring = (groups[:, None] == groups) / np.bincount(groups)[groups]

    def likelihood(values: Floats) -> float:
        return float((wins * scipy.special.log_expit(np.subtract.outer(values, values))).sum())

    values = np.zeros(len(wins))
    for _ in range(MOST_STEPS):
        chances = scipy.special.expit(np.subtract.outer(values, values))
        weights = met * chances * chances.T
        information = np.diag(weights.sum(axis=1)) - weights
        step = np.linalg.solve(information + centring, (wins - met * chances).sum(axis=1))
        if np.abs(step).max() < 1e-10:
            break
        before = likelihood(values)
        while np.abs(step).max() > 1e-3 and likelihood(values + step) < before:
            step /= 2
        values = values + step
    covariance = np.linalg.inv(information + centring) - centring
    return Strengths(values, information, covariance, groups, tiers)


def pair_variances(covariance: Floats) -> Floats:
    """The variance of each row's system less each column's."""
    own = covariance.diagonal()
    return np.maximum(0.0, np.add.outer(own, own) - 2 * covariance)
