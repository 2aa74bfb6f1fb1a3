"""Finding the best system with planned looks at the ratings (Pocock's group sequential test).

Each look tests the pairs that are still in, and a p-value allows for all the looks. A system is
dropped once another beats it one-sidedly at LEVEL / (systems - 1). The best system meets that many
rivals, so it is dropped with a chance of at most LEVEL. Of two or more equal best systems one
wins only by losing that bet in one of two directions, hence the divisor is never below 2.
"""

from collections.abc import Sequence
from functools import cache
from math import comb
from typing import Any

import numpy as np
from msgspec import Struct
from scipy.special import ndtr, ndtri

from evalsite.stats.comparing import MIN_DIALOGUES, Difference, Panel
from evalsite.stats.jackknife import critical_t
from evalsite.stats.method import Method
from evalsite.stats.resampling import MIN_SAMPLES
from evalsite.stats.samples import Codes, Floats, Sample, mean_score

LOOKS = 10
LEVEL = 0.05
FUTILE = 0.2  # with no better chance than this of another drop, the question is settled
NAME = f"group sequential test with {LOOKS} planned looks"

_SCORES = np.linspace(0, 8, 33)


class Verdict(Struct, frozen=True):
    """System `a` less system `b`, at the last look that both were in."""

    a: int
    b: int
    n: int
    dialogues: int
    value: float
    error: float
    freedom: float
    single_p: float  # two-sided, as if this were the only look
    annotators: bool

    @property
    def p(self) -> float:
        return min(1.0, float(2 * crossing_chance(_lead(self))))

    def as_difference(self, a: int, b: int, level: float) -> Difference:
        """With a p-value and an interval that hold whenever the study stops."""
        margin = float(critical_t(self.freedom, single_look_level(level)) * self.error)
        numbers = (self.value, self.error, self.freedom, margin, self.p)
        few = self.dialogues < MIN_DIALOGUES
        found = Difference(a, b, self.n, self.dialogues, *numbers, "t", few_dialogues=few)
        found.annotators = self.annotators
        return found


class Standing(Struct, frozen=True):
    """Where an adaptive study stands on one criterion. A board shows this, and tests nothing."""

    verdicts: dict[tuple[str, str], Verdict]
    examples: int  # at the latest look
    dropped: dict[str, int]  # after so many examples
    contenders: tuple[str, ...]  # those left; empty unless this is the criterion that decides

    def differences(self, names: Sequence[str], level: float) -> list[Difference]:
        return [
            verdict.as_difference(names.index(a), names.index(b), level)
            for (a, b), verdict in self.verdicts.items()
            if a in names and b in names
        ]

    def is_out(self, name: str) -> bool:
        return bool(self.contenders) and name in self.dropped

    def narrow(self, name: str, rank: tuple[int, int], names: Sequence[str]) -> tuple[int, int]:
        """What is dropped is not first, and the last one left is above all that were."""
        best, worst = rank
        if self.is_out(name) and set(self.contenders) <= set(names):
            best = max(2, best)
        elif self.contenders == (name,):
            worst = min(worst, sum(other not in self.dropped for other in names))
        return best, max(best, worst)


def look_sizes(examples: int) -> list[int]:
    return [round(examples * look / LOOKS) for look in range(1, LOOKS + 1)]


def crossing_chance(score: Any) -> Any:
    """That of equal systems a given one leads by this z-score at some look."""
    return ndtr(-score) * np.interp(score, _SCORES, _inflation())


@cache
def boundary(chance: float) -> float:
    scores = np.linspace(8, 0, 8001)
    return float(np.interp(chance, crossing_chance(scores), scores))


def single_look_level(level: float) -> float:
    return float(2 * ndtr(-boundary(level / 2)))


def look(systems: Sequence[int], samples: Sequence[Sample], dialogues: Codes) -> list[Verdict]:
    pairs = Panel(samples, dialogues, mean_score).differences(Method(), MIN_SAMPLES)
    return [
        Verdict(
            systems[p.a],
            systems[p.b],
            p.n,
            p.dialogues,
            p.value,
            p.error,
            p.freedom,
            p.p,
            p.annotators,
        )
        for p in pairs
        if p.test
    ]


def decide(
    verdicts: Sequence[Verdict], left: set[int], entrants: int, share: float
) -> tuple[set[int], bool]:
    """The systems that stay, and whether the study stops.

    `entrants` counts the systems that it began with, and `share` is how much of its sample is
    rated. It stops with one system left, or once past halfway if those left are too close for the
    rest of the sample to part them. Stopping early adds no false verdicts.
    """
    needed = boundary(LEVEL / max(2, entrants - 1))
    among = [v for v in verdicts if {v.a, v.b} <= left]
    losers = {v.b if v.value > 0 else v.a for v in among if _lead(v) >= needed}
    left = left - losers or left  # uneven coverage could make a circle of wins
    if len(left) == 1 or share >= 1:
        return left, True
    leads = [_lead(v) for v in among if {v.a, v.b} <= left]
    if share < 0.5 or len(leads) < comb(len(left), 2):
        return left, False
    # The widest gap's z-score at the last look, predicted from this one under a flat prior.
    expected, spread = max(leads) / np.sqrt(share), np.sqrt((1 - share) / share)
    return left, bool(ndtr((expected - needed) / spread) < FUTILE)


def _lead(verdict: Verdict) -> float:
    return float(-ndtri(verdict.single_p / 2))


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
            crossed += weights @ ndtr(places - top)
            edges, width = np.linspace(-5 * np.sqrt(step), top, 201, retstep=True)
            middles = edges[:-1] + width / 2
            moves = np.exp(-np.square(middles[:, None] - places) / 2) / np.sqrt(2 * np.pi)
            places, weights = middles, moves @ weights * width
        chances.append(crossed)
    return np.array(chances) / ndtr(-_SCORES)
