"""One column, tested: its cells, its comparisons and what must be said about them."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from math import comb, isfinite

import numpy as np
from msgspec import Struct

from evalsite.report.columns import NOT_RATED, Column
from evalsite.report.model import BEATS_ALL, TIES_BEST, Cell, Comparison, Heading
from evalsite.stats import sequential
from evalsite.stats.comparing import Difference, Panel
from evalsite.stats.intervals import UNBOUNDED
from evalsite.stats.method import TESTS, Method
from evalsite.stats.power import detectable_difference, dialogues_needed
from evalsite.stats.ranks import holm, rank_ranges
from evalsite.stats.resampling import FEWEST_SAMPLES, MIN_SAMPLES, permutation_draws, samples_needed
from evalsite.stats.samples import noise

UNDEFINED = "The score is undefined on these examples."
SLICE_SCORES = 500_000  # samples x pairs: a tenth of a second


class Group(Struct):
    """Systems with one signature and the same number of examples: those that can be compared."""

    names: list[str]
    signature: str
    size: int
    letter: str = ""


class Ranking:
    def __init__(self, column: Column, method: Method, slices: int = 1) -> None:
        """`slices` counts the columns like this one that are tested; Bonferroni allows for them."""
        self.slices = slices
        self.chances = slices * column.looks
        self.column = column
        self.method = method
        self.missing = dict(column.missing)
        self.groups = self._group()
        self.cells: dict[str, Cell] = {}
        self.order: dict[str, tuple[int, float]] = {}  # sorts the best first
        self.common: int | None = None
        self.ordered_by_common = False
        self.pair_count = sum(len(g.names) * (len(g.names) - 1) // 2 for g in self.groups)
        self.samples_needed = samples_needed(self.pair_count * self.chances, method.level)
        self.samples = method.samples or max(MIN_SAMPLES, self.samples_needed)
        if slices > 1 and method.test == "t":  # only its smallest slices are resampled
            allowed = max(FEWEST_SAMPLES, SLICE_SCORES // max(1, self.pair_count))
            self.samples = min(self.samples, allowed)
        self.cut_short = False  # `run` could not afford that many
        self.pairs: list[tuple[Group, Difference, float]] = []  # with the adjusted p

    def run(self, max_draws: int) -> None:
        column = self.column
        panels = [
            Panel(
                [column.entries[n].sample for n in g.names],
                column.dialogues[: g.size],
                column.score,
            )
            for g in self.groups
        ]
        tested = [
            (group, pair)
            for group, panel in zip(self.groups, panels, strict=True)
            for pair in self._differences(group, panel, max_draws // len(panels))
        ]
        affordable = min(panel.affordable or self.samples for panel in panels)
        self.cut_short, self.samples = affordable < self.samples, min(affordable, self.samples)
        adjusted = holm(self.chances * np.array([pair.p for _, pair in tested])).tolist()
        self.pairs = [(group, pair, p) for (group, pair), p in zip(tested, adjusted, strict=True)]
        for position, panel in enumerate(panels):
            self._fill(position, panel)

    def _differences(self, group: Group, panel: Panel, max_draws: int) -> list[Difference]:
        if standing := self.column.standing:
            return standing.differences(group.names, self.method.level)
        return panel.differences(self.method, self.samples, max_draws)

    def _each_look(self, level: float) -> float:
        return sequential.single_look_level(level) if self.column.standing else level

    @property
    def draws(self) -> int:
        """What resampling every pair would cost, in dialogues drawn."""
        total = 0
        for group in self.groups:
            masks = (self.column.entries[name].sample.covered for name in group.names)
            count = len(group.names)
            if len({mask.tobytes() for mask in masks if mask is not None}) > 1:
                count = max(count, count * (count - 1) // 2)  # each pair has totals of its own
            dialogues = int(self.column.dialogues[: group.size].max()) + 1
            total += count * dialogues
            # Each pair is scored afresh for each pattern. On few dialogues the patterns run out.
            if self.method.test == "permutation" and 2**dialogues > self.samples:
                width = self.column.entries[group.names[0]].sample.rows.shape[1]
                total += permutation_draws(0, width, 0, comb(len(group.names), 2))
        return self.samples * total

    @cached_property
    def tested(self) -> list[Difference]:
        return [pair for _, pair, _ in self.pairs if pair.test]

    @property
    def resampled(self) -> bool:
        return any(pair.test != "t" and pair.value and not pair.exact for pair in self.tested)

    @property
    def powerless(self) -> bool:
        """No data on so few dialogues could have given a significant difference."""
        tested = self.tested
        needed = dialogues_needed(self.method.level / max(1, len(tested)) / self.chances)
        return all(pair.dialogues < needed for pair in tested)

    def heading(self) -> Heading:
        column, tested = self.column, self.tested
        detectable = None
        if not self.powerless:
            errors, freedom = np.array(
                [(p.error * (not p.no_variance), p.freedom) for p in tested]
            ).T
            level = self._each_look(self.method.level / len(tested) / self.chances)
            detectable = _finite(detectable_difference(errors, freedom, level))
        scored = np.zeros(len(column.dialogues), bool)
        for name in self.cells:
            sample = column.entries[name].sample
            scored[: len(sample.rows)] |= True if sample.covered is None else sample.covered
        signatures = dict.fromkeys(group.signature for group in self.groups)
        if len(signatures) > 1:
            signatures = dict.fromkeys(f"({g.letter}) {g.signature}" for g in self.groups)
        coarse = self.method.test != "t" or (self.cut_short and self.resampled)
        least_p = 1 / (self.samples + 1) if coarse else 0
        too_few_samples = least_p * len(tested) > self.method.level
        return Heading(
            key=column.key,
            title=column.title,
            kind=column.kind,
            study=column.study,
            label=column.label,
            higher_is_better=column.higher_is_better,
            decimals=column.decimals,
            signature="; ".join(signatures),
            test="; ".join(test for test, _ in Counter(map(self._name, tested)).most_common()),
            detectable=detectable,
            common=self.common,
            examples=int(scored.sum()),
            dialogues=len(np.unique(column.dialogues[scored])),
            samples=self.samples if self.resampled else 0,
            powerless=self.powerless or too_few_samples,
        )

    def cell(self, name: str) -> Cell:
        if name in self.cells:
            return self.cells[name]
        reason = NOT_RATED if self.column.kind == "rating" else "Not scored."
        return Cell(self.column.key, missing=self.missing.get(name) or reason)

    def comparisons(self, names: Sequence[str]) -> list[Comparison]:
        """In the order of `names`, which are the board's rows."""
        places = {name: place for place, name in enumerate(names)}
        found = []
        for group, pair, adjusted in self.pairs:
            a, b, gap = group.names[pair.a], group.names[pair.b], pair.value
            if places[a] > places[b]:
                a, b, gap = b, a, 0.0 - gap
            # On few dialogues a t interval could exclude zero where the exact test can't reject.
            margin = np.nan if pair.few_dialogues else pair.margin
            numbers = (gap, gap - margin, gap + margin, pair.p, adjusted)
            difference, low, high, p, p_adjusted = map(_finite, numbers)
            found.append(
                Comparison(
                    metric=self.column.key,
                    label=self.column.label,
                    decimals=self.column.decimals,
                    a=a,
                    b=b,
                    difference=difference,
                    low=low,
                    high=high,
                    p=p,
                    p_adjusted=p_adjusted,
                    significant=adjusted <= self.method.level,
                    n=pair.n,
                    test=self._name(pair),
                )
            )
        return sorted(found, key=lambda comparison: (places[comparison.a], places[comparison.b]))

    def _name(self, pair: Difference) -> str:
        if not pair.test:
            return ""
        name = "exact permutation test" if pair.exact else TESTS[pair.test]
        name = sequential.NAME if self.column.standing else name
        if pair.annotators:
            joiner = " " if pair.test == "t" else ", and t-test "
            return f"{name}{joiner}over dialogues and annotators"
        return f"{name}, for these annotators" if self.column.kind == "rating" else name

    def _group(self) -> list[Group]:
        groups: dict[tuple[str, int], Group] = {}
        for name, entry in self.column.entries.items():
            rows = entry.sample.rows
            if len(rows) and np.isfinite(self.column.score(np.ones(len(rows)) @ rows)):
                key = (entry.signature, len(rows))
                groups.setdefault(key, Group([], *key)).names.append(name)
            else:
                self.missing[name] = UNDEFINED
        ordered = sorted(groups.values(), key=lambda group: (-group.size, -len(group.names)))
        if len(ordered) > 1:
            for position, group in enumerate(ordered):
                group.letter = chr(ord("a") + position % 26) * (position // 26 + 1)
        return ordered

    def _head_to_head(self, group: Group, values: list[float]) -> list[float]:
        """How many each system is above, less how many below, on the examples that pairs share."""
        leads = np.subtract.outer(values, values)
        for owner, pair, _ in self.pairs:
            if owner is group and pair.n:
                leads[pair.a, pair.b], leads[pair.b, pair.a] = pair.value, -pair.value
        tie_break = np.tanh(leads.mean(axis=1)) / 2
        return (np.sign(leads).sum(axis=1) + tie_break).tolist()

    def _fill(self, position: int, panel: Panel) -> None:
        column, group = self.column, self.groups[position]
        sign = 1 if column.higher_is_better else -1
        # Not a scale's ends: a table of ratings doesn't state them, and must give the same result.
        bounds = column.bounds if column.kind == "metric" else UNBOUNDED
        estimates = panel.estimates(self._each_look(self.method.level), bounds)
        basis = [estimate.value for estimate in estimates]
        common = [np.nan] * len(basis)
        if found := panel.common():
            self.common, common = found
            # A handful of common examples would give an order that is mostly chance.
            self.ordered_by_common = bool(2 * self.common >= np.median([e.n for e in estimates]))
            self.ordered_by_common &= not column.standing
            basis = common if self.ordered_by_common else self._head_to_head(group, basis)
        out = [bool(column.standing and column.standing.is_out(name)) for name in group.names]
        merits = sign * np.array(basis)
        merits -= (np.ptp(merits) + 1) * np.array(out)
        leaders = set(np.flatnonzero(merits >= merits.max() - noise(merits, merits.max())).tolist())

        wins, undecided = set(), set()
        for owner, pair, adjusted in self.pairs:
            if owner is group and adjusted <= self.method.level:
                wins.add((pair.a, pair.b) if sign * pair.value > 0 else (pair.b, pair.a))
            elif owner is group and pair.test:
                undecided |= {(pair.a, pair.b), (pair.b, pair.a)}
        alone = len(group.names) == 1
        ranks = rank_ranges(len(group.names), wins)
        if standing := column.standing:
            named = zip(group.names, ranks, strict=True)
            ranks = [standing.narrow(name, rank, group.names) for name, rank in named]
        for i, (name, estimate) in enumerate(zip(group.names, estimates, strict=True)):
            mark = ""
            if (
                i not in leaders
                and not out[i]
                and all((leader, i) in undecided for leader in leaders)
            ):
                mark = TIES_BEST
            elif ranks[i] == (1, 1) and not alone:
                mark = BEATS_ALL
            known = isfinite(estimate.low)
            self.order[name] = (position, -merits[i])
            self.cells[name] = Cell(
                key=column.key,
                decimals=column.decimals,
                value=estimate.value,
                low=max(column.bounds[0], estimate.low) if known else None,
                high=min(column.bounds[1], estimate.high) if known else None,
                rank=None if alone and group.letter else ranks[i],
                n=estimate.n,
                common=_finite(common[i]),
                best=i in leaders and not alone,
                mark=mark,
                group=group.letter,
                signature=group.signature,
                note=column.entries[name].note,
            )


def _finite(value: float) -> float | None:
    return value if isfinite(value) else None
