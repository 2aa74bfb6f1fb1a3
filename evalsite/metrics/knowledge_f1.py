"""Knowledge F1 (Shuster et al., 2021): ParlAI's unigram F1 between a response and its knowledge."""

import re
import string
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evalsite.corpus.model import Example, Knowledge, Response
from evalsite.metrics.base import (
    Floats,
    Metric,
    NoOptions,
    NotApplicable,
    Statistics,
    mean_score,
    signature,
)
from evalsite.metrics.blocks import Integers, PreparedSplit, cut, leave_out, nfc
from evalsite.metrics.pairs import pair, spans, unpair
from evalsite.metrics.vocabulary import Vocabulary

_PUNCTUATION = str.maketrans(string.punctuation, " " * len(string.punctuation))
_ARTICLE = re.compile(r"\b(?:a|an|the)\b")
MATCHES_AT_ONCE = 2**18  # So that memory doesn't grow with the examples times a large graph.


def _words(text: str) -> list[str]:
    """As ParlAI normalises them: in lower case, without punctuation or articles."""
    return _ARTICLE.sub(" ", text.lower().translate(_PUNCTUATION)).split()


class _Bags(NamedTuple):
    """Each text's different words, and how often it has each."""

    starts: Integers  # Those of text i are from `starts[i]` to `starts[i + 1]`.
    words: Integers
    counts: Integers
    lengths: Integers  # of each text, in words

    @classmethod
    def of(cls, texts: Sequence[str], vocabulary: Vocabulary) -> "_Bags":
        owners, ids = vocabulary.encode_texts(texts)
        pairs, counts = np.unique(pair(owners, ids), return_counts=True)
        starts = np.searchsorted(pairs, np.arange(len(texts) + 1) << 32)
        return cls(starts, unpair(pairs)[1], counts, np.bincount(owners, minlength=len(texts)))

    def places(self, texts: Integers) -> tuple[Integers, Integers]:
        """For each word of these texts, the index into `texts` and its place in `words`."""
        return spans(self.starts[texts], self.starts[texts + 1])


def _sources(examples: Sequence[Example]) -> tuple[list[Knowledge], Integers, Integers]:
    """The different lists of knowledge that dialogues and turns bring, and the pairs of an example
    and a list that it has. Many examples share a list, which is then indexed once."""
    numbers: dict[Knowledge, int] = {}
    by_identity: dict[int, int] = {}  # This saves hashing a large graph for each example.
    pairs = []
    for position, example in enumerate(examples):
        dialogue = example.dialogue
        turns = dialogue.turns[: example.index + 1]
        for facts in filter(None, [dialogue.knowledge, *(turn.knowledge for turn in turns)]):
            if id(facts) not in by_identity:
                by_identity[id(facts)] = numbers.setdefault(facts, len(numbers))
            pairs.append((position, by_identity[id(facts)]))
    owners, sources = np.array(pairs, np.int64).reshape(-1, 2).T
    return list(numbers), owners, sources


class _Index:
    """For each list of knowledge and each word, the passages and triples that hold the word."""

    def __init__(self, sources: list[Knowledge], vocabulary: Vocabulary) -> None:
        numbers: dict[str | tuple[str, ...], int] = {}
        lists = [{numbers.setdefault(fact, len(numbers)) for fact in own} for own in sources]
        texts = [nfc(fact if isinstance(fact, str) else " ".join(fact)) for fact in numbers]
        bags = _Bags.of(texts, vocabulary)
        facts = np.array([fact for own in lists for fact in own], np.int64)
        members, places = bags.places(facts)
        owners = np.repeat(np.arange(len(lists)), list(map(len, lists)))[members]
        order = np.argsort(keys := pair(owners, bags.words[places]))
        self.keys, self.lengths = keys[order], bags.lengths
        self.facts = facts[members[order]].astype(np.int32)
        self.counts = bags.counts[places[order]].astype(np.int32)
        self.sizes = np.bincount(owners, minlength=len(lists))

    def f1(self, said: _Bags, responses: Integers, sources: Integers) -> tuple[Integers, Floats]:
        """Response `responses[i]` meets list `sources[i]`. Each fact there that shares a word with
        it gives the response's number and their F1."""
        meetings, words = said.places(responses)
        wanted = pair(sources[meetings], said.words[words])
        found, places = spans(*(np.searchsorted(self.keys, wanted + step) for step in (0, 1)))
        clipped = np.minimum(said.counts[words[found]], self.counts[places])
        matched, groups = np.unique(pair(meetings[found], self.facts[places]), return_inverse=True)
        meetings, facts = unpair(matched)
        lengths = self.lengths[facts] + said.lengths[responses[meetings]]
        return responses[meetings], 200 * np.bincount(groups, clipped) / lengths


class KnowledgeF1(Metric):
    """A row: the F1 against the passage or triple that matches best, and 1."""

    title = "Knowledge F1"
    Options = NoOptions
    score = staticmethod(mean_score)

    def __init__(self, examples: Sequence[Example], options: NoOptions) -> None:
        super().__init__(examples, options)
        sources, self._owners, self._sources = _sources(examples)
        if not sources:
            raise NotApplicable("The dataset has no knowledge.")
        self._without = np.flatnonzero(np.bincount(self._owners, minlength=len(examples)) == 0)
        self._vocabulary = Vocabulary(PreparedSplit(), _words)
        self._index = _Index(sources, self._vocabulary)

    def measure(self, responses: Sequence[Response]) -> Statistics:
        said = _Bags.of([response.text for response in responses], self._vocabulary)
        answered = self._owners < len(responses)
        owners, sources = self._owners[answered], self._sources[answered]
        best = np.zeros(len(responses))
        sizes = self._index.sizes[sources] + said.lengths[owners]
        for start, stop in cut(sizes.tolist(), MATCHES_AT_ONCE):
            np.maximum.at(best, *self._index.f1(said, owners[start:stop], sources[start:stop]))
        rows = np.column_stack([best, np.ones(len(best))])
        note = leave_out(rows, self._without, "knowledge")
        return Statistics(rows, signature("knowledge_f1", 1, {"tok": "parlai"}), note)
