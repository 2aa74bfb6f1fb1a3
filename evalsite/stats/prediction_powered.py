"""People's mean ratings, made more precise by a judge's ratings of many more responses.

This is PPI++ (Angelopoulos, Duchi and Zrnic, 2023). To people's mean it adds a share of the gap
between the judge's mean on the responses that people did not rate and on those that they did.
If people rated a random sample, that gap is 0 on average, however biased the judge is.
"""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from evalsite.stats.additive import Additive, head_to_head, name_test, on_tests
from evalsite.stats.annotators import NOBODY, AnnotatorVariance
from evalsite.stats.comparing import MIN_DIALOGUES, Difference, Estimate
from evalsite.stats.estimator import Analysis, Estimator, Scores
from evalsite.stats.jackknife import critical_t, fit, t_test
from evalsite.stats.method import Method
from evalsite.stats.samples import (
    Codes,
    Floats,
    Mask,
    Sample,
    Selection,
    mean_rows,
    mean_score,
    noise,
)

NAME = "prediction-powered t-test"
# A random sample differs from the rest by this much so rarely that the board doubts it was one.
RARE = 1e-4


class Mean(Struct, frozen=True):
    value: float
    # For each dialogue, how far the mean moves without it. The squares sum to the variance.
    shifts: Floats

    @classmethod
    def of(cls, values: Floats, dialogues: Codes, chosen: Mask) -> "Mean":
        selection = Selection(dialogues, chosen)
        found = fit(selection.totals(mean_rows(values)), mean_score)
        shifts = np.zeros(int(dialogues.max()) + 1)
        shifts[selection.chosen_dialogues] = found.shifts
        return cls(found.value, shifts)

    def plus(self, other: "Mean", weight: float) -> "Mean":
        return Mean(self.value + weight * other.value, self.shifts + weight * other.shifts)

    @property
    def variance(self) -> float:
        return float(self.shifts @ self.shifts)


class Corrected(Struct, frozen=True):
    mean: Mean
    selection: Selection  # what people rated
    weight: float = 0  # the paper's lambda
    gain: float = 1  # the variance of people's mean alone, over this one's
    chance: float = 1  # that a random sample differs from the rest as much as this one does


def corrected(people: Floats, judge: Floats, dialogues: Codes) -> Corrected:
    """Both have a number for each example, or NaN.

    Where the judge has no rating, people's still counts. So the score is of the same thing with
    or without a judge.
    """
    rated, judged = ~np.isnan(people), ~np.isnan(judge)
    both, rest = rated & judged, judged & ~rated
    alone = Corrected(Mean.of(people, dialogues, rated), Selection(dialogues, rated))
    count = Selection(dialogues, both).dialogue_count
    if count < MIN_DIALOGUES or Selection(dialogues, rest).dialogue_count < 2:
        return alone
    gap = Mean.of(judge, dialogues, rest).plus(Mean.of(judge, dialogues, both), -1)
    if not gap.variance > 1e-24:
        return alone
    # The paper pools the judge's variance over both parts. The ratio carries over what the
    # dialogues add to it, and is 1 where each example is a dialogue.
    apart = sum(judge[part].var(ddof=1) / part.sum() for part in (both, rest))
    pooled = judge[judged].var(ddof=1) * (1 / both.sum() + 1 / rest.sum())
    spread = pooled * gap.variance / apart
    alone = replace(alone, chance=float(t_test(gap.value, np.sqrt(spread), count - 1)))
    covariance = -(alone.mean.shifts @ gap.shifts) * (count - 1) / count
    weight = float(np.clip(covariance / spread, 0, 1))
    mean = alone.mean.plus(gap, weight)
    # The weight was fitted to the same ratings, which costs a degree of freedom.
    mean = replace(mean, shifts=mean.shifts * np.sqrt((count - 1) / (count - 2)))
    if not 0 < mean.variance < alone.mean.variance:
        return alone
    return replace(alone, mean=mean, weight=weight, gain=alone.mean.variance / mean.variance)


class PredictionPowered(Estimator, frozen=True, eq=False):
    """Wherever the judge doesn't help, the numbers are those of people's ratings alone."""

    judge: str  # as sentences name it
    predictions: dict[str, Floats]  # for each system, the judge's rating of each row, or NaN

    def on_slice(self, wanted: Mask) -> Estimator:
        kept = {name: np.where(wanted, own, np.nan) for name, own in self.predictions.items()}
        return replace(self, predictions=kept)

    def analyse(self, scores: Scores, method: Method, samples: int, max_draws: int) -> Analysis:
        analysis = Additive().analyse(scores, replace(method, test="t"), samples, max_draws)
        nothing = np.full(len(scores.dialogues), np.nan)
        judge = [self.predictions.get(name, nothing) for name in scores.names]
        panel = _Panel(scores, judge, method.level)
        if doubt := self._not_random(scores, panel.systems):
            analysis.remarks.append(doubt)
            return analysis
        estimates = [panel.estimate(*numbered) for numbered in enumerate(analysis.estimates)]
        gains = [panel.compare(pair) for pair in analysis.differences]
        on_test = ["With a judge, the t-test is used in place of resampling."] * (
            method.test != "t"
        )
        if max([*gains, *(one.gain for one in panel.systems)]) == 1:
            remark = (
                f"These are people's ratings alone. {self.judge} adds nothing: to help, it must "
                f"agree with people on {MIN_DIALOGUES} or more dialogues, and rate others too."
            )
            analysis.remarks += [remark, *on_test]
            return analysis

        merits = np.array([estimate.value for estimate in estimates])
        remarks = [self._worth(scores.samples, panel.systems, gains), *on_test]
        if analysis.common:
            merits = head_to_head(merits, analysis.differences)
            remarks.append(
                "The systems were not all rated on the same examples, so each pair is compared on "
                "those rated for both, or unpaired if those are few. The differences within pairs "
                "decide the order."
            )
        return replace(
            analysis,
            estimates=estimates,
            merits=merits if scores.higher_is_better else -merits,
            common=None,
            remarks=[*remarks, *on_tests(analysis.differences, scores)],
        )

    def _worth(
        self, samples: Sequence[Sample], systems: list[Corrected], gains: list[float]
    ) -> str:
        given = np.array([_ratings(sample) for sample in samples])
        more = given @ np.array([one.gain - 1 for one in systems])
        pairs = f" For differences, it multiplies them by {np.mean(gains):.2f}." if gains else ""
        return (
            f"Scores are people's, made more precise by {self.judge} (prediction-powered), which "
            f"is fair only if people rated a random sample. Beside their {given.sum():,} ratings, "
            f"it was worth about {more:,.0f} more.{pairs}"
        )

    def _not_random(self, scores: Scores, systems: list[Corrected]) -> str:
        """The correction is then biased by an unknown amount, so none is made."""
        pairs = zip(scores.names, systems, strict=True)
        if not (odd := [name for name, one in pairs if one.chance < RARE / len(systems)]):
            return ""
        return (
            f"What people rated does not look like a random sample: {self.judge} rates it unlike "
            f"the other responses of {', '.join(odd)}. So these are people's ratings alone, and "
            "they hold only for the examples that were rated."
        )


class _Panel:
    def __init__(self, scores: Scores, judge: list[Floats], level: float) -> None:
        self.scores, self.judge, self.level = scores, judge, level
        self.people = [values_of(sample) for sample in scores.samples]
        self.systems = [
            corrected(*both, scores.dialogues) for both in zip(self.people, judge, strict=True)
        ]

    def estimate(self, system: int, alone: Estimate) -> Estimate:
        own = self.systems[system]
        if not own.weight:
            return alone
        freedom = own.selection.dialogue_count - 1.0
        error, freedom = self._error(own.mean, freedom, [(system, own)])
        margin = float(critical_t(min(freedom, own.selection.freedom), self.level)) * error
        value = float(np.clip(own.mean.value, *self.scores.bounds))
        return Estimate(value, value - margin, value + margin, alone.n)

    def compare(self, pair: Difference) -> float:
        """Replaces the pair's test if the judge helps, and gives the gain."""
        a, b = pair.a, pair.b
        if pair.test != "t" or pair.few_dialogues or pair.no_variance:
            return 1
        if pair.paired:
            # Pairing already cancels what makes an example hard, so a pair has its own weight.
            gaps = (self.people[a] - self.people[b], self.judge[a] - self.judge[b])
            first = second = corrected(*gaps, self.scores.dialogues)
            mean, gain, freedom = first.mean, first.gain, pair.dialogues - 1.0
        else:
            first, second = self.systems[a], self.systems[b]
            mean, freedom = first.mean.plus(second.mean, -1), pair.freedom
            own = np.array([first.mean.variance, second.mean.variance])
            gain = float(own @ [first.gain, second.gain] / own.sum())
        if not (first.weight or second.weight):
            return 1
        floor = noise(self.systems[a].mean.value, self.systems[b].mean.value)
        pair.value = mean.value if abs(mean.value) > floor else 0.0
        pair.error, pair.freedom = self._error(mean, freedom, [(a, first), (b, second)])
        pair.margin = float(critical_t(pair.freedom, self.level)) * pair.error
        pair.p = max(pair.least_p, float(t_test(pair.value, pair.error, pair.freedom)))
        name_test(pair, NAME if pair.paired else f"unpaired {NAME}", self.scores)
        return gain

    def _error(
        self, mean: Mean, freedom: float, sides: list[tuple[int, Corrected]]
    ) -> tuple[float, float]:
        """Annotators are allowed for in the part of each rating that the judge doesn't explain."""
        residuals = []
        for system, own in sides:
            if ratings := self.scores.samples[system].ratings:
                judge = self.judge[system]
                usual = np.nanmean(judge) if own.weight else 0
                explained = own.weight * np.nan_to_num(judge[ratings.examples] - usual)
                ratings = replace(ratings, values=ratings.values - explained)
            residuals.append(ratings)
        annotators = AnnotatorVariance(residuals, [own.selection for _, own in sides])
        a, b = np.array([0]), np.array([1 if len(sides) > 1 else NOBODY])
        variances, fewer, _ = annotators.widen(a, b, np.array([mean.variance]), np.array([freedom]))
        return float(np.sqrt(variances[0])), float(fewer[0])


def values_of(sample: Sample) -> Floats:
    """Each example's mean rating, or NaN."""
    values = mean_score(sample.rows)
    return values if sample.covered is None else np.where(sample.covered, values, np.nan)


def _ratings(sample: Sample) -> int:
    if sample.ratings is None or sample.covered is None:
        return int(np.isfinite(values_of(sample)).sum())
    return int(sample.covered[sample.ratings.examples].sum())
