"""Estimators that sum up several splits: the mean of their scores, and the mean of their ranks.

The splits are fixed, and each is an independent sample of dialogues. So a verdict is about these
datasets, and not about others like them. A split's errors are those of the jackknife.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from msgspec import Struct

from evalsite.stats.comparing import MIN_DIALOGUES, Difference, Estimate
from evalsite.stats.estimator import Analysis, Estimator, Scores
from evalsite.stats.intervals import interval
from evalsite.stats.jackknife import critical_t, fit, paired_variances, t_test
from evalsite.stats.method import Method
from evalsite.stats.rare_counts import unseen_variance
from evalsite.stats.samples import Floats, Selection, covered_by_any, noise

MEAN_TEST = "stratified paired t-test"
RANK_TEST = "parametric bootstrap of ranks"
RANK_DRAWS = 10_000
TOO_FEW = f"A split has fewer than {MIN_DIALOGUES} dialogues to go on, so no difference is tested."


class Stratum(Struct, frozen=True):
    """One split's scores on some metrics, for the same systems in each."""

    values: Floats  # (metrics, systems)
    shifts: Floats  # (metrics, systems, dialogues), as in `jackknife.Fit`
    unseen: Floats  # (metrics, systems): the variance that rare counts add to that of the shifts
    signs: Floats  # for each metric: 1 where more is better, else -1
    examples: int
    dialogues: int  # that count as evidence
    freedom: float

    @classmethod
    def of(cls, metrics: Sequence[Scores]) -> "Stratum":
        covered = covered_by_any(sample for one in metrics for sample in one.samples)
        selection = Selection(metrics[0].dialogues, covered)
        fits = [[fit(selection.totals(s.rows), one.score) for s in one.samples] for one in metrics]
        # A dialogue with nothing to count, such as no entities, is no evidence.
        evidence = [
            np.count_nonzero(one.totals.any(axis=0)) if np.isfinite(one.shifts).all() else 0
            for own in fits
            for one in own
        ]
        unseen = [
            [unseen_variance(one, metric.score, metric.rare_counts) for one in own]
            for metric, own in zip(metrics, fits, strict=True)
        ]
        return cls(
            np.array([[one.value for one in own] for own in fits]),
            np.array([[one.shifts for one in own] for own in fits]),
            np.array(unseen),
            np.array([1.0 if one.higher_is_better else -1.0 for one in metrics]),
            selection.size,
            int(min(evidence)),
            selection.freedom,
        )


class SuiteMean(Estimator, frozen=True):
    """The unweighted mean of one metric. The splits' variances add up, and their degrees of
    freedom are joined by Satterthwaite's formula (1946)."""

    strata: Sequence[Stratum]
    dependence: str = ""  # why the splits are not independent samples, if they are not

    def analyse(self, scores: Scores, method: Method, samples: int, max_draws: int) -> Analysis:
        values = np.mean([one.values[0] for one in self.strata], axis=0)
        seen = [np.square(one.shifts[0]).sum(axis=1) for one in self.strata]
        errors, freedom = self._joined(seen)
        errors = np.full(len(values), np.nan) if self.dependence else errors
        unseen = sum(one.unseen[0] for one in self.strata) / len(self.strata) ** 2
        # Wilson's interval would stretch what rare counts add far too much, so that stays even.
        widened = np.where(unseen > 0, np.sqrt(errors**2 + unseen), 0)
        numbers = np.column_stack([values, errors, widened, critical_t(freedom, method.level)])
        size, estimates = _examples(self.strata), []
        for value, error, wide, critical in numbers.tolist():
            low, high = interval(value, error, critical, scores.bounds, size)
            low, high = min(low, value - critical * wide), max(high, value + critical * wide)
            estimates.append(Estimate(value, low, high, size))
        pairs, (a, b) = _pairs(values, self.strata), np.triu_indices(len(values), 1)
        if not (obstacle := self.dependence or _too_few(self.strata)):
            by_split = [
                paired_variances(one.shifts[0], a, b) + one.unseen[0, a] + one.unseen[0, b]
                for one in self.strata
            ]
            errors, freedom = self._joined(by_split)
            gaps = np.array([pair.value for pair in pairs])
            p = np.where(gaps == 0, 1, t_test(gaps, errors, freedom))
            numbers = np.column_stack([errors, freedom, critical_t(freedom, method.level), p])
            for pair, (error, own_freedom, critical, own_p) in zip(
                pairs, numbers.tolist(), strict=True
            ):
                pair.error, pair.freedom, pair.margin = error, own_freedom, critical * error
                pair.p, pair.test, pair.name = own_p, "t", MEAN_TEST
        merits = values * self.strata[0].signs[0]
        remarks = [obstacle] if obstacle else []
        return Analysis(estimates=estimates, differences=pairs, merits=merits, remarks=remarks)

    def _joined(self, by_split: Sequence[Floats]) -> tuple[Floats, Floats]:
        variances = np.array(by_split) / len(by_split) ** 2
        own = np.array([[one.freedom] for one in self.strata])
        total = variances.sum(axis=0)
        with np.errstate(invalid="ignore", divide="ignore"):
            freedom = total**2 / (variances**2 / own).sum(axis=0)
        return np.sqrt(total), np.where(total > 0, freedom, own.min())


class MeanRank(Estimator, frozen=True):
    """The mean of a system's ranks over every split and metric. Equal scores share their ranks.

    A rank jumps, so it has no standard error to compute. Instead all of a split's scores are drawn
    many times from the t distribution with their joint covariance, and ranked again.
    """

    strata: Sequence[Stratum]
    dependence: str = ""  # as in `SuiteMean`

    def analyse(self, scores: Scores, method: Method, samples: int, max_draws: int) -> Analysis:
        values = self._mean_ranks([one.values[None] for one in self.strata])[0]
        pairs, size = _pairs(values, self.strata), _examples(self.strata)
        ends = np.full((2, len(values)), np.nan)
        if not (obstacle := self.dependence or _too_few(self.strata)):
            random = np.random.default_rng(method.seed)
            drawn = self._mean_ranks([_draw(one, random) for one in self.strata])
            ends = np.quantile(drawn, [method.level / 2, 1 - method.level / 2], axis=0)
            _test_ranks(pairs, drawn, method.level)
        lows, highs = np.minimum(ends[0], values), np.maximum(ends[1], values)
        numbers = np.column_stack([values, lows, highs]).tolist()
        return Analysis(
            estimates=[Estimate(value, low, high, size) for value, low, high in numbers],
            differences=pairs,
            merits=-values,
            remarks=[obstacle] if obstacle else [],
        )

    def _mean_ranks(self, by_split: Sequence[Floats]) -> Floats:
        """From scores as (draws, metrics, systems) to mean ranks as (draws, systems)."""
        ranks = (
            _ranks(-scores * stratum.signs[:, None]).sum(axis=1)
            for stratum, scores in zip(self.strata, by_split, strict=True)
        )
        return np.asarray(sum(ranks)) / sum(len(stratum.signs) for stratum in self.strata)


def _ranks(costs: Floats) -> Floats:
    """Along the last axis, from 1 for the lowest. Those that differ only by rounding are tied."""
    flat = costs.reshape(-1, costs.shape[-1])
    order, places = np.argsort(flat), np.arange(flat.shape[1])
    ordered = np.take_along_axis(flat, order, 1)
    apart = np.diff(ordered) > noise(ordered[:, 1:], ordered[:, :-1])
    in_order = np.tile(1.0 + places, (len(flat), 1))
    # In the few rows that have a tie, each run of equal costs shares its first and last place.
    tied = ~apart.all(axis=1)
    opens, closes = (
        np.pad(apart[tied], [(0, 0), pad], constant_values=True) for pad in [(1, 0), (0, 1)]
    )
    first = np.maximum.accumulate(np.where(opens, places, 0), 1)
    last = np.minimum.accumulate(np.where(closes, places, places[-1])[:, ::-1], 1)[:, ::-1]
    in_order[tied] = 1 + (first + last) / 2
    ranks = np.empty(flat.shape)
    np.put_along_axis(ranks, order, in_order, 1)
    return ranks.reshape(costs.shape)


def _draw(stratum: Stratum, random: np.random.Generator) -> Floats:
    shifts = stratum.shifts.reshape(stratum.values.size, -1)
    variances, directions = np.linalg.eigh(shifts @ shifts.T + np.diag(stratum.unseen.ravel()))
    variances[variances < 1e-12 * variances.max()] = 0  # so that equal systems stay equal
    normal = random.standard_normal((RANK_DRAWS, len(shifts))) @ (directions * variances**0.5).T
    scale = np.sqrt(stratum.freedom / random.chisquare(stratum.freedom, (RANK_DRAWS, 1)))
    return stratum.values + (normal * scale).reshape(-1, *stratum.values.shape)


def _test_ranks(pairs: Sequence[Difference], drawn: Floats, level: float) -> None:
    """The p-value is twice the share of draws in which the difference vanishes or turns.

    Draws can't show the small p-values that a correction needs. So the normal curve's p-value
    is computed too, and the larger one is taken.
    """
    by_system, (a, b) = np.ascontiguousarray(drawn.T), np.triu_indices(drawn.shape[1], 1)
    below = np.array([np.count_nonzero(own < by_system, axis=1) for own in by_system])
    gaps = np.array([pair.value for pair in pairs])
    turned = 1 - np.where(gaps < 0, below[a, b], below[b, a]) / len(drawn)
    means = by_system.mean(axis=1)
    errors = np.sqrt(paired_variances(by_system - means[:, None], a, b) / len(drawn))
    by_curve = t_test(means[a] - means[b], errors, np.inf)
    p = np.where(gaps == 0, 1, np.minimum(1, np.fmax(2 * turned, by_curve)))
    critical = float(critical_t(np.inf, level))
    for pair, error, own_p in zip(pairs, errors.tolist(), p.tolist(), strict=True):
        pair.margin, pair.p, pair.test, pair.name = critical * error, own_p, "t", RANK_TEST


def _pairs(values: Floats, strata: Sequence[Stratum]) -> list[Difference]:
    gaps = np.subtract.outer(values, values)
    gaps[np.abs(gaps) <= noise(values[:, None], values)] = 0
    size, dialogues = _examples(strata), sum(one.dialogues for one in strata)
    return [
        Difference(a, b, size, dialogues, float(gaps[a, b]))
        for a, b in combinations(range(len(values)), 2)
    ]


def _examples(strata: Sequence[Stratum]) -> int:
    return sum(one.examples for one in strata)


def _too_few(strata: Sequence[Stratum]) -> str:
    return TOO_FEW if any(one.dialogues < MIN_DIALOGUES for one in strata) else ""
