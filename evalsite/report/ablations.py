"""The effect of one factor on each column, over the pairs of systems that differ only in it."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import combinations

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from evalsite.report.model import Leaderboard, probability
from evalsite.stats.factors import MIN_PAIRS, Effect, factor_effect, matched_pairs
from evalsite.stats.ranks import holm

SEED = "seed"
ABSENT = ("no", "off", "false", "none", "without", "0")
# Only some encoders read word vectors, so a change of encoder may bring a change of those.
IMPLIED = {"encoder": ("vectors",), "architecture": ("vectors",)}


class Design(Struct, frozen=True):
    """How a system was made."""

    factors: dict[str, str]
    training_run: Hashable  # shared by one checkpoint's variants
    conditions: dict[str, str] = field(default_factory=dict)  # what else a pair must share


class Finding(Struct, frozen=True):
    pairs: int
    difference: float | None = None  # the mean of (with - without)
    effect: Effect | None = None  # None on too few pairs
    p_adjusted: float | None = None
    verdict: str = ""  # "better" or "worse", with the factor

    @property
    def p_texts(self) -> list[str]:
        found = (self.effect.p, self.p_adjusted, self.effect.p_exact) if self.effect else ()
        return [probability(p) for p in found]


class Contrast(Struct, frozen=True):
    factor: str
    without: str
    with_: str
    pairs: list[tuple[str, str]]
    findings: list[Finding]  # one for each of the board's columns


def ablations(board: Leaderboard, designs: Mapping[str, Design]) -> list[Contrast]:
    levels: dict[str, set[str]] = {}
    for design in designs.values():
        for factor, level in design.factors.items():
            levels.setdefault(factor, set()).add(level)
    levels.pop(SEED, None)
    contrasts = [
        Contrast(factor, without, with_, pairs, [])
        for factor, own in sorted(levels.items())
        for without, with_ in combinations(sorted(own, key=_absent_first), 2)
        if (pairs := _pairs(designs, factor, without, with_))
    ]
    for heading in board.headings if contrasts else ():
        comparisons = board.verdicts(heading)
        findings = []
        for contrast in contrasts:
            found = (comparisons.get((after, before)) for before, after in contrast.pairs)
            gaps = [pair.difference for pair in found if pair and pair.difference is not None]
            findings.append(_finding(gaps, board.method.level))
        adjusted = holm(np.array([one.effect.p if one.effect else np.nan for one in findings]))
        for contrast, finding, p in zip(contrasts, findings, adjusted.tolist(), strict=True):
            if finding.effect:
                helps = (finding.effect.difference > 0) == heading.higher_is_better
                verdict = ("better" if helps else "worse") if p <= board.method.level else ""
                finding = replace(finding, p_adjusted=p, verdict=verdict)
            contrast.findings.append(finding)
    return contrasts


def _absent_first(level: str) -> tuple[bool, str]:
    return level.casefold() not in ABSENT, level


def _pairs(
    designs: Mapping[str, Design], factor: str, without: str, with_: str
) -> list[tuple[str, str]]:
    """A training run is in one pair at most, as is a recipe trained twice with one seed."""
    described = {
        name: design.factors
        | {f" {k}": v for k, v in design.conditions.items() if k not in IMPLIED.get(factor, ())}
        for name, design in designs.items()
    }
    pairs, recipes = [], []
    used: set[Hashable] = set()
    for pair in matched_pairs(described, factor, without, with_):
        runs = {designs[name].training_run for name in pair}
        if not runs & used and described[pair[0]] not in recipes:
            used |= runs
            recipes.append(described[pair[0]])
            pairs.append(pair)
    return pairs


def _finding(gaps: Sequence[float], level: float) -> Finding:
    if len(gaps) < MIN_PAIRS:
        return Finding(len(gaps), float(np.mean(gaps)) if gaps else None)
    effect = factor_effect([0.0] * len(gaps), gaps, level)
    return Finding(len(gaps), effect.difference, effect)
