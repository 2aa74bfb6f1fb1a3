"""A table may have one input twice, and a system may give the same reply both times.

Unless ids tell the two examples apart, only the number of rows shows them.
"""

import numpy as np

from evalsite.corpus.reading import counted
from evalsite.judgements.keys import combined, places
from evalsite.judgements.layout import Layout
from evalsite.judgements.repeats import APART, REPEATS, said_of_repeats
from evalsite.judgements.table import Judgements
from evalsite.stats.samples import Codes

_USUAL_SHARE = 2 / 3  # If so many responses have one number of rows, the study was planned so.


class Occurrences:
    """Each response's rows. A row may hold several people's judgements, which stay together."""

    def __init__(self, layout: Layout, responses: Codes, rows: Codes) -> None:
        self.table, self.found, self.responses = layout.table, layout.found, responses
        _, firsts, self.entries = np.unique(
            combined(rows, responses), return_index=True, return_inverse=True
        )
        self.rows = rows[firsts]
        self.groups = combined(responses[firsts], self._codes("criterion"))
        self.sizes = np.bincount(self.groups)
        usual = np.bincount(self.sizes).argmax()
        # A rating may be missing, so five rows for a usual three are twice as many too.
        self.times = np.maximum(1, (2 * self.sizes + usual) // (2 * usual))
        if (self.sizes == usual).mean() < _USUAL_SHARE:
            self.times[:] = 1

    def _codes(self, field: str) -> Codes:
        return self.table.coded(self.found.get(field))[1][self.rows]

    def numbers(self, units: Codes, systems: Codes, is_apart: bool = False) -> Codes:
        """For each judgement, the occurrence of its response that it rates, from 0.

        More rows may only be more ratings. They are further examples where that gives a system
        as many as another has different responses, or where the user says that they are apart.
        """
        groups, entries = self.groups, self.entries
        parts = places(groups) * self.times[groups] // self.sizes[groups]
        is_said = self.times[groups] > 1
        if "annotator" in self.found:
            again = places(combined(groups, self._codes("annotator")))
            is_said = np.bincount(groups, again)[groups] > 0
            parts = np.where(is_said, again, parts)
        answered, firsts = combined(units, systems), np.unique(self.responses, return_index=True)[1]
        different = np.bincount(answered[firsts])[answered]
        supposed = np.bincount(answered[firsts], self.times[groups][entries][firsts])[answered]
        most = np.zeros(units.max() + 1, np.intp)
        np.maximum.at(most, units, different)
        is_shown = (different < supposed) & (supposed == most[units])
        return parts[entries] * (is_shown | (is_said[entries] & is_apart))


def ask_if_rated_again(layout: Layout, judgements: Judgements, rows: Codes) -> None:
    """With neither ids nor annotators, further rows may be further ratings or further examples."""
    table = layout.table
    if any(judgements.rater.names) or any(said_of_repeats(table)):
        return
    found = Occurrences(layout, combined(judgements.unit.codes, judgements.system.codes), rows)
    if len(groups := np.flatnonzero(found.times > 1)):
        first, last = (table.numbers[row] for row in found.rows[found.groups == groups[0]][[0, -1]])
        raise table.ask(
            f"the same input and system recur for {counted(len(groups), 'response')}, as in "
            f"{table.source.unit}s {first} and {last}. These may be further examples.",
            advice=f"If so, add --column {REPEATS}={APART}. If they are further ratings of one "
            f"response, add --column {REPEATS}=all.",
        )
