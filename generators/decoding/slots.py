"""The search for a likely response that says every slot value.

Hypotheses compete only with those that have said as many values, much as in dynamic beam
allocation (Post and Vilar, 2018), so one that pays for an unlikely value survives. The tokens
that would write a missing value are always among the options. The model scores every token,
the last one included: nothing is put into a response afterwards.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Generic, NamedTuple

from evalsite.corpus.entities import Lexicon, normalise
from generators.decoding.loop import Hypothesis, Options, Search, Source
from generators.decoding.model import Model, Tokens
from generators.settings import Decoding

# What leaving out one value costs, in nats. A value that would cost more to say stays unsaid.
OMISSION_COST = 20.0
# The likeliest response is a bare list of values. So each token earns this much, up to the length
# of the first response with the missing values added.
TOKEN_REWARD = 1.0
# Time grows with the square of the count, and no response says this many.
MAX_VALUES = 32
# Beams' worth of room for each count of missing values. One set of values may fill only one,
# or those that said an easy value first would crowd out those that began with a hard one.
_SETS = 2


class Coverage(NamedTuple):
    missing: frozenset[str]  # the values' keys
    next_tokens: list[int]  # those that carry on with a missing value, or begin one
    midway: bool


def most_rows(values: Sequence[str], decoding: Decoding) -> int:
    """A group for each count of missing values, and one more for those midway through another."""
    return (2 * len(values) + 1) * _SETS * decoding.beams


class SlotSearch(Search, Generic[Source]):
    """Its `best` is the first response, unless it finds one that misses fewer values."""

    def __init__(
        self,
        model: Model[Source],
        source: Source,
        values: Sequence[str],
        first: Tokens,
        decoding: Decoding,
    ) -> None:
        super().__init__(model.stop_tokens, decoding.token_limit)
        self.model = model
        self.source = source
        self.width = self.beams = decoding.beams
        self.lexicon = Lexicon(values)
        self.spellings: dict[str, list[Tokens]] = {}
        for value in values:
            spellings = filter(None, model.spellings(source, value))
            self.spellings.setdefault(normalise(value), []).extend(spellings)
        self.coverages = [self._coverage(())]
        self.best = first
        lacking = self._coverage(first).missing
        self.first_missing = len(lacking)
        # One more token for each value, to lead up to it.
        added = [1 + min(map(len, self.spellings[key]), default=0) for key in lacking]
        self.rewarded = len(first) + sum(added)
        # The worth of the best ended hypothesis. Scores only fall, so it bounds the live ones.
        self.bar = -float("inf")

    def proposals(self, row: int) -> Collection[int]:
        return self.coverages[row].next_tokens

    def advance(self, options: Sequence[Options]) -> None:
        extended = self.extensions(options)
        self.live, self.coverages = [], []
        by_count: Counter[tuple[int, bool]] = Counter()
        by_values: Counter[tuple[frozenset[str], bool]] = Counter()
        for hypothesis in extended:
            if hypothesis.score + TOKEN_REWARD * self.rewarded <= self.bar:
                break
            missing, _, midway = coverage = self._coverage(hypothesis.tokens)
            if hypothesis.tokens[-1] in self.stop_tokens:
                self._consider(hypothesis, len(missing))
            elif (
                len(hypothesis.tokens) < self.max_tokens
                and by_count[len(missing), midway] < _SETS * self.beams
                and by_values[missing, midway] < self.beams
            ):
                by_count[len(missing), midway] += 1
                by_values[missing, midway] += 1
                self.live.append(hypothesis)
                self.coverages.append(coverage)

    def _consider(self, ended: Hypothesis, missing: int) -> None:
        reward = TOKEN_REWARD * min(len(ended.tokens), self.rewarded)
        if (worth := ended.score + reward - OMISSION_COST * missing) > self.bar:
            self.bar = worth
            if missing < self.first_missing:
                self.best = ended.tokens

    def _coverage(self, tokens: Tokens) -> Coverage:
        # From the text, as slot_error counts: a model has many ways to write one value.
        missing = self.spellings.keys() - self.lexicon.find(self.model.text(self.source, tokens))
        spellings = [spelling for key in missing for spelling in self.spellings[key]]
        carrying_on = {
            spelling[length]
            for spelling in spellings
            for length in range(1, len(spelling))
            if tokens[-length:] == spelling[:length]
        }
        next_tokens = carrying_on | {spelling[0] for spelling in spellings}
        return Coverage(frozenset(missing), sorted(next_tokens), bool(carrying_on))
