"""How far annotators agree, in time linear in the ratings whatever the scale."""

from typing import Literal

import numpy as np
from msgspec import Struct

from evalsite.stats.samples import Codes, Floats

Level = Literal["nominal", "ordinal", "interval"]


class Coefficients(Struct, frozen=True):
    alpha: float | None  # Krippendorff's
    kappa: float | None  # Fleiss'
    raw: float | None  # the chance that two ratings of one response are equal
    responses: int
    ratings: int
    reason: str = ""  # why something is None


def agreement(responses: Codes, values: Floats, level: Level) -> Coefficients:
    """`values[i]` is a rating of `responses[i]`. Responses that were rated once play no part."""
    repeated = np.bincount(responses)[responses] > 1
    if not repeated.any():
        return Coefficients(None, None, None, 0, 0, "No response was rated twice.")
    values = values[repeated]
    _, units, sizes = np.unique(responses[repeated], return_inverse=True, return_counts=True)
    points, categories, counts = np.unique(values, return_inverse=True, return_counts=True)
    n = len(values)
    if len(points) == 1:
        reason = f"Every rating is {points[0]:g}, so agreement can't be told from chance."
        return Coefficients(None, None, 1.0, len(sizes), n, reason)

    cells, cell_sizes = np.unique(units * len(points) + categories, return_counts=True)
    equal_pairs = np.bincount(cells // len(points), cell_sizes * (cell_sizes - 1))
    agreeing = equal_pairs / (sizes * (sizes - 1))
    raw = agreeing.mean()
    chance = np.square(counts / n).sum()
    kappa = (raw - chance) / (1 - chance)

    if level == "nominal":
        observed, expected = sizes @ (1 - agreeing), n * n * (1 - chance) / (n - 1)
    else:
        if level == "ordinal":  # Krippendorff's ordinal distance is that between mid-ranks
            values = (np.cumsum(counts) - counts / 2)[categories]
        means = np.bincount(units, values) / sizes
        within = np.bincount(units, np.square(values - means[units]))
        observed, expected = within @ (sizes / (sizes - 1)), n * values.var(ddof=1)
    return Coefficients(float(1 - observed / expected), float(kappa), float(raw), len(sizes), n)
