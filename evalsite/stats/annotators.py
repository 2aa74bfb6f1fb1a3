"""The part of a standard error that comes from who happened to do the rating.

This is two-way clustering (Cameron, Gelbach and Miller, 2011) by the jackknife: the variance over
dialogues, plus that over annotators, less that over (dialogue, annotator) cells, which both of the
others include.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evalsite.stats.samples import Codes, Floats, Mask, Selection, SingleRatings

MIN_ANNOTATORS = 5
NOBODY = -1  # in place of a second system, for the variance of one system's own mean
BLOCK = 2**22  # numbers in any one array, so that memory doesn't grow with systems times cells


class _Side(NamedTuple):
    """One system's ratings by known annotators."""

    annotators: Codes
    cells: Codes
    weights: Floats  # of each rating in the system's mean
    pulls: Floats  # how far each rating moves that mean


class AnnotatorVariance:
    """For several systems' means, each on its own selection of examples."""

    def __init__(self, ratings: Sequence[SingleRatings | None], chosen: Sequence[Selection]):
        sides = [_side(own, selection) for own, selection in zip(ratings, chosen, strict=True)]
        sides.append(None)  # `NOBODY` indexes this last one
        self._known = np.array([side is not None for side in sides])
        self._known[NOBODY] = True
        if self._known[:NOBODY].any():
            self._by_annotator, self._workloads = _jackknife(sides, "annotators")
            self._by_cell, _ = _jackknife(sides, "cells")

    def widen(
        self, a: Codes, b: Codes, variances: Floats, freedom: Floats
    ) -> tuple[Floats, Floats, Mask]:
        """The variance and degrees of freedom of each mean `a[i]` less mean `b[i]`.

        `variances` and `freedom` are those over dialogues alone. They stay as they are where too
        few annotators are known; the mask tells where enough are.
        """
        known = self._known[a] & self._known[b]
        if not known.any():
            return variances, freedom, known
        at, variances, freedom = (a[known], b[known]), variances.copy(), freedom.copy()
        parts = self._by_annotator[at], self._by_cell[at], self._workloads[at]
        variances[known], freedom[known] = two_way(variances[known], freedom[known], *parts)
        return variances, freedom, known


def two_way(
    variance: Floats, freedom: Floats, by_annotator: Floats, by_cell: Floats, workloads: Floats
) -> tuple[Floats, Floats]:
    """The variance over dialogues and annotators, and its freedom, from those over dialogues."""
    # Annotators who did unequal shares of the work count as fewer.
    annotator_freedom = np.maximum(1.0, workloads - 1)
    dialogue_freedom = np.maximum(1.0, freedom)
    # Centring hides part of what annotators share through a dialogue. The factor restores it.
    by_dialogue = np.fmax(0.0, variance - by_cell) * (1 + 1 / annotator_freedom)
    total = np.maximum(variance, by_annotator + by_dialogue)
    # The two degrees of freedom are weighted by their shares of the variance, as in Cochran and
    # Cox's test. Satterthwaite's squared shares gave 8% false positives with five annotators.
    share = 1 - np.divide(by_dialogue, total, out=np.ones(total.shape), where=total > 0)
    mixed = 1 / (share / annotator_freedom + (1 - share) / dialogue_freedom)
    return total, np.minimum(mixed, dialogue_freedom)


def _side(ratings: SingleRatings | None, selection: Selection) -> _Side | None:
    """None where too few annotators are known."""
    if ratings is None or np.max(ratings.annotators, initial=-1) + 1 < MIN_ANNOTATORS:
        return None
    examples = ratings.examples
    each = np.bincount(examples, minlength=len(selection.dialogues)) * selection.size
    chosen = each > 0 if selection.examples is None else (each > 0) & selection.examples
    weights = np.divide(1, each, out=np.zeros(len(each)), where=chosen)[examples]
    pulls = weights * (ratings.values - weights @ ratings.values)
    side = _Side(ratings.annotators, ratings.cells, weights, pulls)
    if ratings.annotators.min() < 0:
        known = ratings.annotators >= 0
        side = _Side(ratings.annotators[known], ratings.cells[known], weights[known], pulls[known])
    annotators = np.count_nonzero(np.bincount(side.annotators, side.weights))
    return side if annotators >= MIN_ANNOTATORS else None


def _jackknife(sides: Sequence[_Side | None], cluster: str) -> tuple[Floats, Floats]:
    """For each pair of sides: the variance of their difference when one cluster at a time is left
    out, and how many equal clusters theirs are worth, by Kish's formula."""
    count, present = len(sides), [index for index, side in enumerate(sides) if side]
    clusters = 1 + max(getattr(side, cluster).max() for side in sides if side)
    products = np.zeros((3, len(present), len(present)))
    step = max(1, BLOCK // count)
    for start in range(0, clusters, step):
        size = min(step, clusters - start)
        shifts, shares = np.empty((2, len(present), size))
        for index, side in enumerate(filter(None, sides)):
            labels, weights, pulls = getattr(side, cluster), side.weights, side.pulls
            if size < clusters:
                inside = (labels >= start) & (labels < start + size)
                labels, weights, pulls = labels[inside] - start, weights[inside], pulls[inside]
            shares[index] = np.bincount(labels, weights, size)
            np.divide(np.bincount(labels, pulls, size), 1 - shares[index], out=shifts[index])
        products += [_products(rows) for rows in (shifts, shares, (shares > 0).astype(float))]
    shift_products, share_products, in_both = whole = np.zeros((3, count, count))
    whole[np.ix_(range(3), present, present)] = products
    squares = np.maximum(0.0, _both(shift_products) - 2 * shift_products)
    in_either = np.maximum(1.0, _both(in_both) - in_both)
    work = np.array([side.weights.sum() if side else 0.0 for side in sides])
    with np.errstate(invalid="ignore"):
        workloads = np.add.outer(work, work) ** 2 / (_both(share_products) + 2 * share_products)
    return squares * (in_either - 1) / in_either, workloads


def _products(rows: Floats) -> Floats:
    """For just two long rows, a matrix product takes several times as long as their dots."""
    return np.array([[a @ b for b in rows] for a in rows]) if len(rows) == 2 else rows @ rows.T


def _both(products: Floats) -> Floats:
    return np.add.outer(products.diagonal(), products.diagonal())
