"""Tables that pandas or a spreadsheet has already summed up. Their totals are no ratings."""

import numpy as np

from evalsite.corpus.columns import key, words_in
from evalsite.corpus.table import Table
from evalsite.judgements.cells import Cells
from evalsite.judgements.labels import Labels
from evalsite.judgements.table import Judgements
from evalsite.stats.samples import Codes, Floats, Mask, pair_codes

_WORDS = ("all", "(all)", "total", "grand total", "sum", "mean", "average", "avg", "overall")
NAMES = frozenset(spelt for word in _WORDS for spelt in (word, word.title(), word.upper()))
_MEANS = frozenset(["mean", "avg", "average", "median"])
_COUNTS = ("count", "counts", "n", "freq", "frequency", "len", "size", "proportion")
_ADDED = "as a row of totals or pivot_table(margins=True) adds"


def names_mean(name: str) -> bool:
    """Such as `avg_fluency`, which is no one person's. An `overall` may be a criterion."""
    return not _MEANS.isdisjoint(words_in(name)) or (name in NAMES and name.lower() != "overall")


def refuse_totals(table: Table, judgements: Judgements, rows: Codes) -> None:
    """A system may really be named `all`, so there the values must show it too."""
    unit, system, rater = judgements.unit, judgements.system, judgements.rater
    scales = [values for values in judgements.answers.values() if values.dtype == float]
    problems = []
    for noun, own, other in [("system", system, rater), ("annotator", rater, system)]:
        for name in sorted(NAMES.intersection(own.names)):
            groups = pair_codes(unit.codes, other.codes)
            if any(_sums_up(values, own.among([name]), groups) for values in scales):
                problems.append(f"the {noun} '{name}' holds the mean or the sum of the others")
    named = NAMES.intersection(unit.names)
    totals = np.flatnonzero(unit.among(named))
    # Where most ids are words, such a word may be one of them.
    if len(totals) and 2 * sum(map(str.isalpha, unit.names)) <= len(unit.names) + len(named):
        name, line = unit.names[unit.codes[totals[0]]], table.numbers[int(rows[totals[0]])]
        problems.append(f"'{name}' in {table.source.unit} {line} is no example")
    if problems:
        advice = (
            "Delete such totals, or leave them out with --column unused=NAME,NAME for columns and "
            "--column without=NAME=VALUE for rows. If they are real ratings, rename them."
        )
        raise table.source.error(None, f"{', and '.join(problems)}, {_ADDED}. {advice}")


def _sums_up(values: Floats, is_own: Mask, groups: Codes) -> bool:
    """A mean may be rounded or weighted, but lies far nearer the centre than the others do."""
    others, size = ~is_own & ~np.isnan(values), int(groups.max()) + 1
    counts = np.bincount(groups[others], minlength=size)[groups]
    sums = np.bincount(groups[others], values[others], size)[groups]
    own = is_own & ~np.isnan(values) & (counts > 1)
    if own.sum() < 3:
        return False
    distances = np.abs(values - sums / np.maximum(counts, 1))
    is_mean = distances[own].mean() < 0.3 * distances[others & (counts > 1)].mean()
    return bool(is_mean or (sums[own].any() and np.allclose(values[own], sums[own])))


def refuse_tally(table: Table, found: dict[str, int], free: list[int]) -> None:
    """`value_counts` has a row for each rating that a response got, and says how often."""
    if "annotator" in found or "criterion" in found or not found.keys() >= {"id", "system"}:
        return
    for position in [at for at in free if key(table.names[at]) in _COUNTS]:
        counts = Cells(table, position)
        responses = pair_codes(*(Labels(*table.coded(found[f])).codes for f in ("id", "system")))
        # A length or a number of raters is the same in all the rows of a response.
        if counts.is_numeric and pair_codes(responses, counts.column.codes).max() > responses.max():
            raise table.source.error(
                None,
                f"'{table.header[position]}' seems to say how often each rating was given, but a "
                "row counts as one rating. Write a row for each. If it says something else, "
                "rename it.",
            )
