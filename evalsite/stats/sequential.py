"""Finding the best system with planned looks at the ratings: the group sequential test of Pocock
("Group sequential methods in the design and analysis of clinical trials", 1977).

Each look tests the pairs that are still in, and a p-value allows for all the looks. A system is
dropped once another beats it one-sidedly at LEVEL / (systems - 1). The best system meets that many
rivals, so it is dropped with a chance of at most LEVEL. Of two or more equal best systems either
could win by chance, so the divisor is never below 2.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import scipy
from msgspec import Struct, field

from evalsite.stats.additive import Additive, head_to_head, name_test, on_tests
from evalsite.stats.comparing import Panel
from evalsite.stats.estimator import Analysis, Estimator, Scores
from evalsite.stats.jackknife import critical_t
from evalsite.stats.method import Method
from evalsite.stats.resampling import MIN_SAMPLES
from evalsite.stats.samples import Codes, Floats, Mask, Sample, mean_score

LOOKS = 10
LEVEL = 0.05
NAME = f"group sequential test with {LOOKS} planned looks"

_SCORES = np.linspace(0, 8, 33)


class Standing(Struct, frozen=True):
    """Where an adaptive study stands. With its ratings, this gives all its verdicts."""

    deciding: str  # the key of the question on which systems are dropped
    examples: int = 0  # at the latest look
    dropped: dict[str, int] = field(default_factory=dict)  # after so many examples
    contenders: tuple[str, ...] = ()  # those that are left, without the reference

    def renamed(self, names: Mapping[str, str]) -> "Standing":
        dropped = {names[name]: size for name, size in self.dropped.items()}
        return Standing(
            self.deciding, self.examples, dropped, tuple(map(names.__getitem__, self.contenders))
        )


class Sequential(Estimator, frozen=True):
    """For the ratings up to the latest look. A dropped system has none from after its drop."""

    standing: Standing
    decides: bool = False  # this is the question on which systems are dropped

    def analyse(self, scores: Scores, method: Method, samples: int, max_draws: int) -> Analysis:
        standing, level = self.standing, self.test_level(method.level)
        panel = Panel(scores.samples, scores.dialogues, scores.score)
        # The looks were planned for this test, whichever the reader chooses for other columns.
        differences = panel.differences(Method(), MIN_SAMPLES) if standing.examples else []
        for pair in differences:
            pair.p, pair.least_p = (_over_all_looks(p) for p in (pair.p, pair.least_p))
            pair.margin = float(critical_t(pair.freedom, level) * pair.error)
            pair.test = pair.test and "t"
            name_test(pair, NAME, scores)
        estimates = panel.estimates(level)
        merits = np.array([estimate.value for estimate in estimates])
        common = panel.common()
        merits = head_to_head(merits, differences) if common else merits
        merits = merits if scores.higher_is_better else -merits
        out = np.array([self.decides and name in standing.dropped for name in scores.names])
        return Analysis(
            estimates=estimates,
            differences=differences,
            merits=merits - (np.ptp(merits) + 1) * out,
            common=common,
            remarks=[*self._remarks(scores.names), *on_tests(differences, scores)],
            contenders=standing.contenders if self.decides and standing.dropped else (),
            rank_limits=self._rank_limits(scores.names) if self.decides else {},
        )

    def on_slice(self, wanted: Mask) -> Estimator:
        return SequentialSlice()

    def test_level(self, level: float) -> float:
        return single_look_level(level)

    def _rank_limits(self, names: Sequence[str]) -> dict[str, tuple[int, int]]:
        """A dropped system is not first, and the last one left is above all that were dropped."""
        dropped, contenders = self.standing.dropped, self.standing.contenders
        limits = {}
        if set(contenders) <= set(names):
            limits = {name: (2, len(names)) for name in names if name in dropped}
        if len(contenders) == 1:
            limits[contenders[0]] = (1, sum(name not in dropped for name in names))
        return limits

    def _remarks(self, shown: Sequence[str]) -> Iterator[str]:
        if not self.standing.examples:
            yield "This adaptive study has not reached its first look, so it has no verdicts yet."
            return
        yield (
            f"This adaptive study's means and verdicts are those of its latest look, after "
            f"{self.standing.examples:,} examples. Intervals and p-values allow for all its looks."
        )
        in_order = sorted(self.standing.dropped.items(), key=lambda drop: drop[::-1])
        if dropped := ", ".join(f"{name} after {n:,}" for name, n in in_order if name in shown):
            yield (
                "Dropped as worse than the best, and compared only on the examples until then: "
                f"{dropped}. The best system runs a risk of at most {LEVEL:.0%} of that."
            )


class SequentialSlice(Additive, frozen=True):
    """A slice's looks are unequally spaced, so Bonferroni's correction takes Pocock's place."""

    def analyse(self, scores: Scores, method: Method, samples: int, max_draws: int) -> Analysis:
        analysis = super().analyse(scores, method, samples, max_draws)
        analysis.remarks.append(
            f"A slice's tests also allow for this adaptive study's {LOOKS} looks."
        )
        return analysis

    @property
    def chances(self) -> int:
        return LOOKS


def look_sizes(examples: int) -> list[int]:
    return [round(examples * look / LOOKS) for look in range(1, LOOKS + 1)]


def crossing_chance(score: Any) -> Any:
    """The chance that a given one of two equal systems leads by this z-score at some look."""
    return scipy.special.ndtr(-score) * np.interp(score, _SCORES, _inflation())


@cache
def boundary(chance: float) -> float:
    scores = np.linspace(8, 0, 8001)
    return float(np.interp(chance, crossing_chance(scores), scores))


def single_look_level(level: float) -> float:
    return float(2 * scipy.special.ndtr(-boundary(level / 2)))


def survivors(
    samples: dict[int, Sample], dialogues: Codes, left: set[int], entrants: int
) -> set[int]:
    """One look: which of the systems that are `left` stay in the study.

    `samples` holds their ratings so far, where they have any. `entrants` counts the systems that
    the study began with.
    """
    if len(systems := list(samples)) < 2:
        return left
    pairs = Panel(list(samples.values()), dialogues, mean_score).differences(Method(), MIN_SAMPLES)
    needed = boundary(LEVEL / max(2, entrants - 1))
    losers = {
        systems[p.b if p.value > 0 else p.a]
        for p in pairs
        if -scipy.special.ndtri(p.p / 2) >= needed
    }
    return left - losers or left  # Uneven coverage could make a circle of wins.


def _over_all_looks(p: float) -> float:
    return float(np.minimum(1.0, 2 * crossing_chance(-scipy.special.ndtri(p / 2))))


@cache
def _inflation() -> Floats:
    """How many times likelier each score is at some look than at a single one.

    Integrates the random walk of the summed differences over the paths that have not crossed.
    """
    chances = []
    for score in _SCORES:
        places, weights, crossed = np.zeros(1), np.ones(1), 0.0
        for step in range(1, LOOKS + 1):
            top = score * np.sqrt(step)
            crossed += weights @ scipy.special.ndtr(places - top)
            edges, width = np.linspace(-5 * np.sqrt(step), top, 201, retstep=True)
            middles = edges[:-1] + width / 2
            moves = np.exp(-np.square(middles[:, None] - places) / 2) / np.sqrt(2 * np.pi)
            places, weights = middles, moves @ weights * width
        chances.append(crossed)
    return np.array(chances) / scipy.special.ndtr(-_SCORES)
