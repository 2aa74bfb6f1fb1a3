"""The estimator for preferences: Bradley-Terry strengths, allowing for dialogues and annotators.

Standard errors come from leaving out one cluster at a time. The fit is not repeated for that: each
cluster's pull on the strengths is one Newton step, enlarged by its share of each system's
information. Dialogues and annotators are then joined as they are for ratings.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import scipy
from msgspec import Struct
from msgspec.structs import replace

from evalsite.stats.additive import THESE_ANNOTATORS
from evalsite.stats.annotators import MIN_ANNOTATORS, two_way
from evalsite.stats.comparing import MIN_DIALOGUES, Difference, Estimate
from evalsite.stats.estimator import Analysis, Estimator, Scores
from evalsite.stats.jackknife import critical_t, t_test
from evalsite.stats.method import Method
from evalsite.stats.samples import Codes, Floats, Mask, pair_codes, renumber
from evalsite.stats.strengths import Strengths, fit_strengths, pair_variances, win_matrix

NAME = "Bradley-Terry t-test"
SIGN_TEST = "sign test"


class Comparisons(Struct, frozen=True):
    """One row for each comparison of two systems. `first` was shown first, or on the left."""

    first: Codes
    second: Codes
    outcomes: Floats  # 1 where the first won, 0 where it lost, and 0.5 for a tie
    examples: Codes
    annotators: Codes  # -1 where unknown
    seen: Mask  # false where a rule decided it, so that nothing was shown

    def __getitem__(self, rows: Mask | Codes) -> "Comparisons":
        return Comparisons(*(getattr(self, name)[rows] for name in self.__struct_fields__))


class BradleyTerry(Estimator, frozen=True):
    names: Sequence[str]  # of the systems, as `comparisons` numbers them
    comparisons: Comparisons
    has_annotators: bool = True  # A judge has none.

    def analyse(self, scores: Scores, method: Method, samples: int, max_draws: int) -> Analysis:
        count, rows = len(scores.names), self._among(scores.names)
        wins = win_matrix(rows.first, rows.second, rows.outcomes, count)
        fit, dialogues = fit_strengths(wins), scores.dialogues[rows.examples]
        errors, met = _Errors(fit, rows, dialogues), wins + wins.T
        margins = errors.margins(method.level)
        with np.errstate(invalid="ignore"):
            rates = 100 * wins.sum(axis=1) / met.sum(axis=1)
        numbers = zip(fit.values, margins[:count, count], met.sum(axis=1), rates, strict=True)
        estimates = [
            Estimate(float(value), float(value - half), float(value + half), round(n), float(rate))
            for value, half, n, rate in numbers
        ]
        differences = _differences(fit, errors, margins, wins)
        if fit.is_separated:
            _test_unanimous_pairs(differences, fit, rows, dialogues)
        if not self.has_annotators:
            for pair in differences:
                pair.name = pair.name.removesuffix(THESE_ANNOTATORS)
        return Analysis(
            estimates=estimates,
            differences=differences,
            merits=fit.values,
            remarks=[
                *_remarks(fit, wins, scores.names, differences, method),
                *_on_sides(fit, rows, dialogues, method.level),
            ],
        )

    def on_slice(self, wanted: Mask) -> Estimator:
        return replace(self, comparisons=self.comparisons[wanted[self.comparisons.examples]])

    def _among(self, names: Sequence[str]) -> Comparisons:
        """Those between these systems, numbered in this order."""
        numbers = {name: number for number, name in enumerate(names)}
        places, rows = np.array([numbers.get(name, -1) for name in self.names]), self.comparisons
        rows = replace(rows, first=places[rows.first], second=places[rows.second])
        return rows[(rows.first >= 0) & (rows.second >= 0)]


class _Clustered(Struct):
    """Each is (systems + 1, systems + 1), for a row's system less a column's. The last system is
    nobody, so the last column is for a system's own strength."""

    variances: Floats
    effective: Floats  # how many equal clusters the two systems' own are worth, by Kish's formula
    counts: Floats  # the clusters of the system that has fewer


def _clustered(fit: Strengths, rows: Comparisons, clusters: Codes) -> _Clustered:
    count = len(fit.values)
    chances = scipy.special.expit(fit.values[rows.first] - fit.values[rows.second])
    residuals, weights = rows.outcomes - chances, chances * (1 - chances)
    # There is one cell for each cluster and system that meet.
    cells, members = renumber(np.tile(clusters, 2) * count + np.append(rows.first, rows.second))
    owners, systems = np.divmod(cells, count)
    owners = renumber(owners)[1]
    shares = np.bincount(members, np.tile(weights, 2)) / fit.information.diagonal()[systems]
    pulls = np.bincount(members, np.append(residuals, -residuals)) / np.maximum(1 - shares, 1e-9)

    def products(values: Floats) -> Floats:
        from scipy.sparse import csr_array  # It is slow to import, and only preferences need it.

        matrix = csr_array((values, (owners, systems)), (owners.max(initial=0) + 1, count))
        return (matrix.T @ matrix).toarray()

    counts = np.bincount(systems, minlength=count)
    # A system that is in only one cluster has no error to go by.
    pulls = np.where(counts[systems] > 1, pulls, 0)
    covariance = np.pad(fit.covariance @ products(pulls) @ fit.covariance, (0, 1))
    overlaps, work = np.pad(products(shares), (0, 1)), np.bincount(systems, shares, count + 1)
    squares = np.add.outer(overlaps.diagonal(), overlaps.diagonal()) + 2 * overlaps
    effective = np.add.outer(work, work) ** 2 / np.maximum(squares, 1e-300)
    either = np.maximum(1, np.maximum.outer(*[np.append(counts, 0)] * 2))
    fewer = np.minimum.outer(*[np.append(counts, np.inf)] * 2)
    return _Clustered(pair_variances(covariance) * (either - 1) / either, effective, fewer)


class _Errors:
    """Standard errors and degrees of freedom, laid out as in `_Clustered`."""

    def __init__(self, fit: Strengths, rows: Comparisons, dialogues: Codes) -> None:
        by_dialogue = _clustered(fit, rows, dialogues)
        variances, self.dialogues = by_dialogue.variances, by_dialogue.counts
        self.freedom = np.maximum(1.0, by_dialogue.effective - 1)
        self.annotators = np.zeros(variances.shape, bool)
        if (known := rows.annotators >= 0).any():
            named = rows[known]
            by_annotator = _clustered(fit, named, named.annotators)
            by_cell = _clustered(fit, named, pair_codes(dialogues[known], named.annotators))
            self.annotators = by_annotator.counts >= MIN_ANNOTATORS
            parts = by_annotator.variances, by_cell.variances, by_annotator.effective
            both, freedom = two_way(variances, self.freedom, *parts)
            variances = np.where(self.annotators, both, variances)
            self.freedom = np.where(self.annotators, freedom, self.freedom)
        # Unanimous outcomes show no spread, so there the model's own variance is the least.
        in_tier = np.append(fit.tiers, -1)
        unanimous = in_tier[:, None] != in_tier
        unanimous[:, -1] = unanimous[-1] = fit.is_separated
        least = pair_variances(np.pad(fit.covariance, (0, 1)))
        variances = np.where(unanimous | (variances < 1e-12), np.fmax(variances, least), variances)
        self.errors = np.where(self.dialogues > 1, np.sqrt(variances), np.nan)

    def margins(self, level: float) -> Floats:
        # The inverse of Student's distribution is slow, and a hundredth of a degree is nothing.
        distinct, places = np.unique(self.freedom.round(2), return_inverse=True)
        return critical_t(distinct, level)[places].reshape(self.errors.shape) * self.errors


def _differences(
    fit: Strengths, errors: _Errors, margins: Floats, wins: Floats
) -> list[Difference]:
    pairs = [Difference(a, b) for a, b in combinations(range(len(wins)), 2)]
    at = np.triu_indices(len(wins), 1)
    gaps, met = fit.values[at[0]] - fit.values[at[1]], (wins + wins.T)[at]
    gaps[np.abs(gaps) < 1e-8] = 0
    with np.errstate(invalid="ignore"):
        rates = 100 * wins[at] / met
    p = t_test(gaps, errors.errors[at], errors.freedom[at])
    columns = (gaps, errors.errors[at], errors.freedom[at], margins[at], p, rates)
    columns += (met, errors.dialogues[at], errors.annotators[at])  # type: ignore[assignment]
    for pair, *found in zip(pairs, *(column.tolist() for column in columns), strict=True):
        if fit.groups[pair.a] != fit.groups[pair.b]:
            continue
        pair.value, pair.error, pair.freedom, pair.margin, pair.p, pair.win_rate = found[:6]
        pair.n, pair.dialogues, pair.annotators = round(found[6]), round(found[7]), found[8]
        if pair.dialogues > 1:
            scope = " over dialogues and annotators" if pair.annotators else THESE_ANNOTATORS
            pair.test, pair.name = "t", NAME + scope
    return pairs


def _test_unanimous_pairs(
    pairs: list[Difference], fit: Strengths, rows: Comparisons, dialogues: Codes
) -> None:
    """The t-test loses its power as one side's chance nears 1 (Hauck and Donner, 1977). Two
    systems of different tiers have always come out the same way, so their dialogues are counted."""
    count = len(fit.values)
    codes = np.minimum(rows.first, rows.second) * count + np.maximum(rows.first, rows.second)
    meetings = np.bincount(np.unique(dialogues * count**2 + codes) % count**2, minlength=count**2)
    for pair in pairs:
        if pair.test and fit.tiers[pair.a] != fit.tiers[pair.b]:
            p = 2 * 0.5 ** int(meetings[pair.a * count + pair.b])
            if p < pair.p and (pair.win_rate > 50) == (pair.value > 0):
                pair.p, pair.margin, pair.annotators = p, np.nan, False
                pair.name = SIGN_TEST + THESE_ANNOTATORS


def _remarks(
    fit: Strengths, wins: Floats, names: Sequence[str], pairs: list[Difference], method: Method
) -> Iterator[str]:
    yield (
        "Scores are Bradley-Terry log-strengths, centred on 0, with a tie as half a win. A lead of "
        "0.4 is a 60% chance of winning. Win rates depend on whom a system met; strengths allow "
        "for that."
    )
    if fit.is_separated:
        won, lost = wins.sum(axis=1) > 0, wins.sum(axis=0) > 0
        sides = [("never lost", won & ~lost), ("never won", lost & ~won)]
        found = [
            f"{', '.join(names[i] for i in np.flatnonzero(own).tolist())} {verb}"
            for verb, own in sides
            if own.any()
        ]
        yield (
            f"{'; '.join(found) or 'Some systems won all their comparisons with the others'}, so "
            "the data sets no limit to the gap. One tie was added to keep the strengths finite."
        )
    if fit.groups.max():
        yield "Some systems never met here, even through others, so they are not compared."
    tested = [pair for pair in pairs if pair.test]
    if any(pair.dialogues < 2 and pair.value == pair.value for pair in pairs):
        yield "One dialogue gives no interval and no p-value."
    if any(pair.dialogues < MIN_DIALOGUES for pair in tested):
        yield f"With fewer than {MIN_DIALOGUES} dialogues, the tests of strengths are rough."
    if any(pair.name == NAME + THESE_ANNOTATORS for pair in tested):
        yield (
            f"Where a system has fewer than {MIN_ANNOTATORS} known annotators, its intervals and "
            "verdicts hold for these annotators only."
        )
    if method.test != "t":
        yield "Strengths are compared by the t-test, whichever test is chosen for other columns."


def side_bias(fit: Strengths, rows: Comparisons, dialogues: Codes) -> tuple[float, float] | None:
    """The chance that the first side wins between equal systems, and the p-value of it being half.

    This is the score test of one more term in the model, with the strengths allowed for. It gives
    None where a side can't be told from a system, as when one system was always shown first.
    """
    chances = scipy.special.expit(fit.values[rows.first] - fit.values[rows.second])
    weights, count = chances * (1 - chances), len(fit.values)
    shown = rows.seen * weights
    leaning = np.bincount(rows.first, shown, count) - np.bincount(rows.second, shown, count)
    explained = fit.covariance @ leaning
    sides = rows.seen - explained[rows.first] + explained[rows.second]
    if (information := weights @ sides**2) <= 0.05 * shown.sum() or not shown.any():
        return None
    bias = sides @ (rows.outcomes - chances) / information
    pulls = sides * (rows.outcomes - chances - bias * weights * sides) / information
    clusterings = [dialogues]
    if len(np.unique(rows.annotators[rows.annotators >= 0])) >= MIN_ANNOTATORS:
        clusterings.append(rows.annotators + 1)
    found = []
    for clusters in (renumber(one)[1] for one in clusterings):
        if (size := clusters.max() + 1) < 2:
            return None
        variance = np.square(np.bincount(clusters, pulls)).sum() * size / (size - 1)
        found.append(t_test(bias, np.sqrt(max(variance, 1e-12)), size - 1))
    return float(scipy.special.expit(bias)), float(max(found))


def _on_sides(fit: Strengths, rows: Comparisons, dialogues: Codes, level: float) -> Iterator[str]:
    if rows.seen.sum() < MIN_DIALOGUES:
        return
    if (found := side_bias(fit, rows, dialogues)) is None:
        yield "Sides were not varied enough to tell a bias to one side from a system's strength."
        return
    chance, p = found
    verdict = "There is a bias to one side" if p <= level else "No bias to one side was found"
    yield (
        f"{verdict}: between equal systems, side A wins {chance:.1%} of the time "
        f"(p {'< 0.001' if p < 0.001 else f'= {p:.3f}'})."
    )
