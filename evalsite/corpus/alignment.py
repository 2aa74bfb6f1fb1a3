"""Whether outputs that have only their order, or only row numbers, stand beside their examples.

A response shares rare words with its own reference, acts and last turn. Where it shares far more
with another example's, row after row, the file is shifted or in another order.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from math import log, sqrt

from evalsite.corpus.model import Example

_WORD = re.compile(r"\w+")
_STRETCHES, _ROWS = 5, 30  # A long file is looked at in so many stretches of so many rows.
_SHIFTS = (1, -1, 2, -2, 3, -3)
_RUN = 9  # the lead of rows that fit a neighbour over rows that don't, which chance doesn't reach
_CLOSE = 0.3  # a cosine that unrelated texts seldom have

Words = frozenset[str]


def misalignment(texts: Sequence[str], examples: Sequence[Example]) -> str:
    """What is wrong with the order, if the texts show it clearly."""
    if len(texts) <= _RUN:
        return ""
    fits = _Fits(texts, examples)
    for rows in fits.stretches:
        for shift in _SHIFTS:
            if (row := _start_of_run(fits, rows, shift)) is not None:
                return (
                    f"by their words, the outputs are shifted: output {row + 1:,} and those after "
                    f"it answer example {row + shift + 1:,} and those after it. Look for a "
                    "heading, a missing line or a line break within an output, there or earlier."
                )
    if pair := _reordered(fits):
        return (
            f"by their words, the outputs are not in the examples' order: output {pair[0] + 1:,} "
            f"seems to answer example {pair[1] + 1:,}. Sort them, or give each its example's id."
        )
    return ""


def _words(texts: Iterable[str]) -> Words:
    return frozenset(_WORD.findall(" ".join(texts).casefold()))


def _words_of(example: Example) -> Words:
    values = (value for act in example.acts for value in act.values)
    return _words([*example.references[:2], example.last_user_text[-500:], *values])


class _Fits:
    """Cosines of outputs and examples as sets of words, of which the rarer weigh more."""

    def __init__(self, texts: Sequence[str], examples: Sequence[Example]) -> None:
        size, self.examples = len(texts), examples
        starts = ((size - _ROWS) * n // (_STRETCHES - 1) for n in range(_STRETCHES))
        is_short = size <= _STRETCHES * _ROWS
        self.stretches = [range(size)] if is_short else [range(at, at + _ROWS) for at in starts]
        rows = [row for stretch in self.stretches for row in stretch]
        # To repeat its own last turn is a baseline's way of answering, and no shift.
        self.outputs = {
            row: words
            for row in rows
            if (words := _words([texts[row][:2000]]))
            and words != _words(turn.text[:2000] for turn in examples[row].history[-2:-1])
        }
        self._examples = {row: _words_of(examples[row]) for row in rows}
        counts = Counter(word for words in self._examples.values() for word in words)
        self._rarest = log(len(rows) + 1)
        self._weights = {word: self._rarest - log(count) for word, count in counts.items()}
        self._sizes: dict[Words, float] = {}

    def example(self, place: int) -> Words:
        if place not in self._examples:
            self._examples[place] = _words_of(self.examples[place])
        return self._examples[place]

    def _weight(self, words: Words) -> float:
        return sum([self._weights.get(word, self._rarest) for word in words])

    def of(self, row: int, place: int) -> float:
        given, wanted = self.outputs[row], self.example(place)
        if not (shared := given & wanted):
            return 0
        for words in (given, wanted):
            if words not in self._sizes:
                self._sizes[words] = self._weight(words)
        return self._weight(shared) / sqrt(self._sizes[given] * self._sizes[wanted])


def _start_of_run(fits: _Fits, rows: range, shift: int) -> int | None:
    """The first of many rows that fit the example `shift` places on far better than their own."""
    lead, start = 0.0, 0
    for row in rows:
        if row not in fits.outputs or not 0 <= row + shift < len(fits.examples):
            continue
        own = fits.of(row, row)
        other = fits.of(row, row + shift) if lead or own < 0.8 else 0
        if other > 1.3 * own + 0.1 or other > max(_CLOSE, own + 0.02):
            lead, start = lead + 1, start if lead else row
        else:
            lead = max(0, lead - (2 if own > other else 0.5))
        if lead >= _RUN:
            return start
    return None


def _reordered(fits: _Fits) -> tuple[int, int] | None:
    """A row and its likely example, where the outputs fit their own examples no better than any,
    though most fit some example closely. A weak system repeats itself, or fits none."""
    rows = list({words: row for row, words in fits.outputs.items()}.values())
    others = rows[len(rows) // 2 :] + rows[: len(rows) // 2]
    if len(rows) <= max(_RUN, 0.8 * len(fits.outputs)):
        return None
    if sum(map(fits.of, rows, rows)) > 1.5 * sum(map(fits.of, rows, others)):
        return None
    rows, closest = rows[:: len(rows) // 30 + 1], {}
    places = range(min(len(fits.examples), 20_000))
    for row in rows:
        given = fits.outputs[row]
        shared = [len(given & fits.example(place)) for place in places]
        likely = sorted(places, key=shared.__getitem__)[-20:]
        fit, place = max((fits.of(row, place), place) for place in likely)
        if fit > max(_CLOSE, 2 * fits.of(row, row)):
            closest[place] = fit, row
    if len(closest) <= max(_RUN, 0.6 * len(rows)):
        return None
    place = max(closest, key=closest.__getitem__)
    return closest[place][1], place
