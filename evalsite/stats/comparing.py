"""Estimates with intervals, and paired tests, for systems scored on the same examples."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from msgspec import Struct

from evalsite.stats import resampling
from evalsite.stats.annotators import allow_for_annotators
from evalsite.stats.intervals import UNBOUNDED, Interval, interval
from evalsite.stats.jackknife import Fit, critical_t, fit, paired_variances, t_test
from evalsite.stats.method import Method
from evalsite.stats.samples import Codes, Floats, Mask, Sample, Score, Selection, noise

MIN_DIALOGUES = 20  # below this, neither the t-test nor the bootstrap keeps its level


class Estimate(Struct, frozen=True):
    """NaN stands for what is undefined, here and in `Difference`."""

    value: float
    low: float
    high: float
    n: int


class Difference(Struct, gc=False):
    """System `a` less system `b`, on the `n` examples that both have."""

    a: int
    b: int
    n: int = 0
    dialogues: int = 0
    value: float = np.nan
    error: float = np.nan
    freedom: float = np.nan
    margin: float = np.nan
    p: float = np.nan
    test: str = ""  # a key of `TESTS`; empty where none could be made
    exact: bool = False
    few_dialogues: bool = False
    no_variance: bool = False
    annotators: bool = False  # the result allows for who did the rating


class Panel:
    """Systems whose scores can be compared. Row i of each belongs to `dialogues[i]`."""

    def __init__(self, samples: Sequence[Sample], dialogues: Codes, score: Score) -> None:
        self.samples = samples
        self.dialogues = dialogues
        self.score = score
        self.affordable: int | None = None  # samples, where `differences` had to limit them
        # Systems that cover the same examples share a selection, and are tested in one go.
        keys = [b"" if s.covered is None else s.covered.tobytes() for s in samples]
        self._coverage = [keys.index(key) for key in keys]
        self._selections = {
            i: Selection(dialogues, samples[i].covered) for i in set(self._coverage)
        }
        self._fits = [self._fit(i, self._selections[c]) for i, c in enumerate(self._coverage)]

    def estimates(self, level: float, bounds: Interval = UNBOUNDED) -> list[Estimate]:
        estimates = []
        for sample, coverage, own in zip(self.samples, self._coverage, self._fits, strict=True):
            selection = self._selections[coverage]
            variance = float(own.shifts @ own.shifts)
            widened = allow_for_annotators([sample.judgements], selection, variance)
            variance, freedom = widened or (variance, np.inf)
            critical = float(critical_t(min(freedom, selection.freedom), level))
            counted = np.count_nonzero(sample.rows.any(axis=1)) if variance == 0 else selection.size
            ends = interval(own.value, float(np.sqrt(variance)), critical, bounds, int(counted))
            estimates.append(Estimate(own.value, *ends, selection.size))
        return estimates

    def common(self) -> tuple[int, list[float]] | None:
        """How many examples all have, and the scores on them; None if all have the same."""
        if len(self._selections) == 1:
            return None
        shared = self._shared(list(self._selections))
        values = [float(self.score(sample.rows[shared].sum(axis=0))) for sample in self.samples]
        return int(shared.sum()), values

    def differences(
        self, method: Method, samples: int, max_draws: int | None = None
    ) -> list[Difference]:
        """Every pair, uncorrected. `samples` is for whichever pairs are resampled.

        Nobody chose the permutation tests that the data forces, so they can't be refused. They
        take as many samples as `max_draws` allows.
        """
        pairs = [Difference(a, b) for a, b in combinations(range(len(self.samples)), 2)]
        batches: dict[frozenset[int], list[Difference]] = {}
        for pair in pairs:
            coverages = frozenset((self._coverage[pair.a], self._coverage[pair.b]))
            batches.setdefault(coverages, []).append(pair)
        uneven = _UnevenBootstrap(self.dialogues, self.score, samples, method.seed)
        forced: dict[frozenset[int], list[Difference]] = {}
        for coverages, batch in batches.items():
            selection, fits = self._fitted(coverages, batch)
            self._measure(batch, fits, selection, method.level)
            if selection.dialogue_count > 1:
                for test, waiting in self._test(batch, method).items():
                    if test == "bootstrap" and len(self._selections) > 1:
                        uneven.add(waiting, fits, selection)
                    elif all(pair.few_dialogues or pair.no_variance for pair in waiting):
                        forced[coverages] = waiting
                    else:
                        self._resample(test, waiting, fits, samples, method.seed)
        uneven.run()
        if forced and max_draws is not None:
            draws = sum(map(self._pattern_draws, forced.values()))
            self.affordable = max(resampling.FEWEST_SAMPLES, max_draws // draws)
        for coverages, waiting in forced.items():
            _, fits = self._fitted(coverages, waiting)
            self._resample("permutation", waiting, fits, samples, method.seed, self.affordable)
        return pairs

    def _fitted(
        self, coverages: frozenset[int], pairs: list[Difference]
    ) -> tuple[Selection, dict[int, Fit]]:
        systems = {system for pair in pairs for system in (pair.a, pair.b)}
        if len(coverages) == 1:
            return self._selections[min(coverages)], {one: self._fits[one] for one in systems}
        selection = Selection(self.dialogues, self._shared(list(coverages)))
        return selection, {one: self._fit(one, selection) for one in systems}

    def _pattern_draws(self, pairs: list[Difference]) -> int:
        systems = {system for pair in pairs for system in (pair.a, pair.b)}
        width = self.samples[0].rows.shape[1]
        return resampling.permutation_draws(len(systems), width, pairs[0].dialogues, len(pairs))

    def _fit(self, system: int, selection: Selection) -> Fit:
        return fit(selection.totals(self.samples[system].rows), self.score)

    def _shared(self, systems: Sequence[int]) -> Mask:
        masks = [self.samples[system].covered for system in systems]
        return np.logical_and.reduce([mask for mask in masks if mask is not None])

    def _measure(
        self, pairs: list[Difference], fits: dict[int, Fit], selection: Selection, level: float
    ) -> None:
        """Fill in each pair's difference and its standard error."""
        members, first, second = _members(pairs, fits)
        values = np.array([member.value for member in members])
        floor = noise(values[first], values[second])
        gaps = values[first] - values[second]
        gaps[np.abs(gaps) <= floor] = 0
        variances = paired_variances(np.array([m.shifts for m in members]), first, second)
        flat = ~(np.sqrt(variances) > floor * 1e-3)
        freedom = np.full(len(pairs), selection.dialogue_count - 1.0)
        for i, pair in enumerate(pairs):
            sides = [self.samples[pair.a].judgements, self.samples[pair.b].judgements]
            if widened := allow_for_annotators(sides, selection, variances[i]):
                variances[i], freedom[i] = widened
                pair.annotators = True
        errors = np.sqrt(variances)
        margins = critical_t(freedom, level) * errors
        # Dialogues with nothing to count, such as no entities, are no evidence.
        evidence = np.array([_dialogues_with_rows(member.totals) for member in members])
        few = np.minimum(evidence[first], evidence[second]) < MIN_DIALOGUES
        columns = (column.tolist() for column in (gaps, errors, freedom, margins, few, flat))
        for pair, *numbers, is_few, is_flat in zip(pairs, *columns, strict=True):
            pair.value, pair.error, pair.freedom, pair.margin = numbers
            pair.few_dialogues, pair.no_variance = is_few, is_flat
            pair.n, pair.dialogues = selection.size, selection.dialogue_count

    def _test(self, pairs: list[Difference], method: Method) -> dict[str, list[Difference]]:
        """Fill in each pair's p-value, and give those that must be resampled too, by test."""
        by_t = t_test(*np.array([(pair.value, pair.error, pair.freedom) for pair in pairs]).T)
        resampled: dict[str, list[Difference]] = {}
        for pair, p in zip(pairs, by_t.tolist(), strict=True):
            forced = pair.few_dialogues or (pair.no_variance and pair.value != 0)
            pair.test = "permutation" if forced else method.test
            if pair.value == 0:
                pair.p, pair.exact = 1.0, pair.few_dialogues
            elif pair.test == "t":
                pair.p = p
            else:
                # Resampling dialogues is blind to annotators, so their t-test must agree with it.
                pair.p = p if pair.annotators else 0.0
                resampled.setdefault(pair.test, []).append(pair)
        return resampled

    def _resample(
        self,
        test: str,
        pairs: list[Difference],
        fits: dict[int, Fit],
        samples: int,
        seed: int,
        most: int | None = None,
    ) -> None:
        members, first, second = _members(pairs, fits)
        totals = np.ascontiguousarray([member.totals for member in members])
        arguments = (totals, self.score, first, second, samples, seed)
        if test == "bootstrap":
            found, exact = resampling.bootstrap(*arguments), False
        else:
            found, exact = resampling.permutation(*arguments, most)
        for pair, p in zip(pairs, found.tolist(), strict=True):
            pair.p, pair.exact = max(p, pair.p), exact


class _UnevenBootstrap:
    """Pairs that share different examples, on one draw of all the dialogues.

    A dialogue that a pair doesn't share counts nothing for it. Drawing for each pair in turn
    would take twenty times as long.
    """

    def __init__(self, dialogues: Codes, score: Score, samples: int, seed: int) -> None:
        self.dialogues, self.score, self.samples, self.seed = dialogues, score, samples, seed
        self.pairs: list[Difference] = []
        self.sides: list[Floats] = []

    def add(self, pairs: list[Difference], fits: dict[int, Fit], selection: Selection) -> None:
        known = np.unique(self.dialogues)
        places = np.searchsorted(known, selection.chosen_dialogues)
        for pair in pairs:
            self.pairs.append(pair)
            for totals in fits[pair.a].totals, fits[pair.b].totals:
                self.sides.append(np.zeros((len(totals), len(known))))
                self.sides[-1][:, places] = totals
            if len(self.sides) * self.sides[0].size > 4 * resampling.BLOCK:
                self.run()

    def run(self) -> None:
        if self.pairs:
            first, totals = 2 * np.arange(len(self.pairs)), np.array(self.sides)
            found = resampling.bootstrap(
                totals, self.score, first, first + 1, self.samples, self.seed
            )
            for pair, p in zip(self.pairs, found.tolist(), strict=True):
                pair.p = max(p, pair.p)
        self.pairs, self.sides = [], []


def _members(pairs: list[Difference], fits: dict[int, Fit]) -> tuple[list[Fit], Codes, Codes]:
    """The systems in these pairs, and each pair's two places in that list."""
    systems, places = np.unique([(pair.a, pair.b) for pair in pairs], return_inverse=True)
    return [fits[system] for system in systems], places[:, 0], places[:, 1]


def _dialogues_with_rows(totals: Floats) -> int:
    """Counts no further than it must to show that there are enough."""
    opening = np.count_nonzero(totals[:, : 10 * MIN_DIALOGUES].any(axis=0))
    return int(opening if opening >= MIN_DIALOGUES else np.count_nonzero(totals.any(axis=0)))
