"""A table may have one input twice, and a system may give the same reply both times.

Unless ids tell the two examples apart, only the number of rows shows them.
"""

import numpy as np

from evalsite.corpus.reading import counted
from evalsite.judgements.keys import combined
from evalsite.judgements.layout import Layout
from evalsite.judgements.repeats import APART, REPEATS, said_of_repeats
from evalsite.stats.samples import Codes, Mask

_USUAL_SHARE = 2 / 3  # If so many responses have one number of rows, the study was planned so.


class Occurrences:
    """Each response's rows. A row may hold several people's judgements, which stay together."""

    def __init__(self, layout: Layout, responses: Codes, rows: Codes) -> None:
        self.table, self.found = layout.table, layout.found
        _, firsts, self.entries = np.unique(
            combined(rows, responses), return_index=True, return_inverse=True
        )
        self.rows = rows[firsts]
        self.groups = combined(responses[firsts], self._codes("criterion"))
        self.sizes = np.bincount(self.groups)
        usual = np.bincount(self.sizes).argmax()
        self.times = np.maximum(1, (2 * self.sizes + usual) // (2 * usual))
        self.has_more = (self.times > 1) & ((self.sizes == usual).mean() >= _USUAL_SHARE)

    def _codes(self, field: str) -> Codes:
        return self.table.coded(self.found.get(field))[1][self.rows]

    def has_whole_rows(self) -> bool:
        """Whether a row has all of a response's ratings, in a list or in a column for each."""
        return "annotator" not in self.found and len(self.rows) < len(self.entries)

    def numbers(self) -> Codes:
        """For each judgement, the occurrence that it would rate, from 0."""
        groups = self.groups
        parts = _places(groups) * self.times[groups] // self.sizes[groups]
        if "annotator" in self.found:
            again = _places(combined(groups, self._codes("annotator")))
            parts = np.where(np.bincount(groups, again)[groups] > 0, again, parts)
        return parts[self.entries]

    def numbers_where(self, may_recur: Mask | bool) -> Codes:
        """The same, but only for the responses that have a multiple of the usual rows."""
        return self.numbers() * (self.has_more[self.groups][self.entries] & may_recur)


def ask_if_rated_again(layout: Layout, responses: Codes, rows: Codes) -> None:
    """With neither ids nor annotators, further rows may be further ratings or further examples."""
    table = layout.table
    if "annotator" in layout.found or any(said_of_repeats(table)):
        return
    found = Occurrences(layout, responses, rows)
    if len(groups := np.flatnonzero(found.has_more)):
        first, last = (table.numbers[row] for row in found.rows[found.groups == groups[0]][[0, -1]])
        raise table.ask(
            f"the same input and system recur for {counted(len(groups), 'response')}, as in "
            f"{table.source.unit}s {first} and {last}. These may be further examples.",
            advice=f"If so, add --column {REPEATS}={APART}. If they are further ratings of one "
            f"response, add --column {REPEATS}=all.",
        )


def _places(groups: Codes) -> Codes:
    """Each row's place among the rows of its group, from 0."""
    order, sizes = np.argsort(groups, kind="stable"), np.bincount(groups)
    places = np.empty(len(groups), np.intp)
    places[order] = np.arange(len(groups)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return places
