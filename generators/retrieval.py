"""A baseline that reuses the training turn most like the one to produce."""

import re
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache, cached
from scipy.sparse import csr_array

from evalsite.corpus.entities import tokens
from evalsite.corpus.model import Act, Example, Response
from evalsite.errors import InputError
from generators.base import Generator, Setup
from generators.values import is_spoken

_NO_TRAINING = "It reuses training turns, and this dataset has no split named 'train'."
# Enough to choose among turns with the same acts, and too little to outweigh one act.
_CONTEXT_WEIGHT = 0.02
_SWAPPABLE_WEIGHT = 0.05
_SHORTLISTED_FEATURES = 2**22  # in all the shortlists that are kept: about 64 MB
# A value is swapped only as a whole: not inside a word, and not inside a number such as 7:30.
_VALUE_START = re.compile(r"(?<![a-z\d])(?<!\d[.,:])")
_VALUE_END = re.compile(r"(?![a-z\d]|[.,:]\d)")


class _Shortlist(NamedTuple):
    """The turns that their context could still put first."""

    places: np.ndarray
    scores: np.ndarray  # by their acts
    contexts: csr_array

    def size(self) -> int:
        return len(self.places) + self.contexts.nnz


class Retrieval(Generator):
    description = (
        "Takes the nearest training turn, by acts or else by context, and swaps values in."
    )

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.turns = [example for example in setup.training_examples() if example.turn.text.strip()]
        if not self.turns:
            raise InputError(f"The retrieval baseline cannot run. {_NO_TRAINING}")
        self.by_context = _Index(map(_context_features, self.turns))
        self.places: dict[tuple[str, str], list[int]] = {}
        for place, example in enumerate(self.turns):
            self.places.setdefault(_conversation(example), []).append(place)
        kept: LRUCache = LRUCache(_SHORTLISTED_FEATURES, getsizeof=_Shortlist.size)
        self.shortlist = cached(kept)(self._shortlist)

    @classmethod
    def obstacle(cls, *, has_acts: bool, has_context: bool, has_training: bool) -> str:
        if not has_training:
            return _NO_TRAINING
        return "" if has_acts or has_context else "It needs acts or user turns to compare."

    def respond(self, examples: Sequence[Example]) -> list[Response]:
        return [Response(self._response(example)) for example in examples]

    @cached_property
    def by_acts(self) -> "_Index":
        return _Index(map(_act_features, self.turns))

    @cached_property
    def swappable(self) -> np.ndarray:
        """A turn that puts its values in other words would pass them on unchanged."""
        return np.array([_says_its_values(example) for example in self.turns])

    def _shortlist(self, acts: frozenset[str], barred: tuple[int, ...]) -> _Shortlist:
        scores = self.by_acts.similarities(acts) + _SWAPPABLE_WEIGHT * self.swappable
        scores[list(barred)] = -np.inf
        places = np.flatnonzero(scores >= scores.max() - _CONTEXT_WEIGHT)
        return _Shortlist(places, scores[places], self.by_context.vectors[places])

    def _response(self, example: Example) -> str:
        # On the training split, the example's own conversation would give its reference away.
        barred = self.places.get(_conversation(example), [])
        if len(barred) == len(self.turns):
            raise InputError("The retrieval baseline needs more than one training dialogue.")
        context = _context_features(example)
        if example.acts:
            acts = frozenset(_act_features(example))
            places, scores, contexts = self.shortlist(acts, tuple(barred))
            by_context = contexts @ self.by_context.dense_vector(context)
            best = places[(scores + _CONTEXT_WEIGHT * by_context).argmax()]
        else:
            scores = self.by_context.similarities(context)
            scores[barred] = -np.inf
            best = scores.argmax()
        return _with_values_of(example.acts, self.turns[best])


class _Index:
    """Cosine similarity between TF-IDF vectors."""

    def __init__(self, documents: Iterable[set[str]]) -> None:
        self.ids: dict[str, int] = {}
        rows = [[self.ids.setdefault(f, len(self.ids)) for f in sorted(doc)] for doc in documents]
        features = np.array([feature for row in rows for feature in row], dtype=np.intp)
        owners = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
        self.weights = np.log((len(rows) + 1) / np.bincount(features)) + 1
        weights = self.weights[features]
        norms = np.sqrt(np.bincount(owners, weights**2))
        self.postings = csr_array(
            (weights / norms[owners], (features, owners)), shape=(len(self.ids), len(rows))
        )

    @cached_property
    def vectors(self) -> csr_array:
        return self.postings.T.tocsr()

    def similarities(self, document: Set[str]) -> np.ndarray:
        known, weights = self._vector(document)
        return weights @ self.postings[known]

    def dense_vector(self, document: Set[str]) -> np.ndarray:
        known, weights = self._vector(document)
        query = np.zeros(len(self.ids))
        query[known] = weights
        return query

    def _vector(self, document: Set[str]) -> tuple[list[int], np.ndarray]:
        known = sorted(self.ids[feature] for feature in document if feature in self.ids)
        weights = self.weights[known]
        return known, weights / np.linalg.norm(weights)


def _conversation(example: Example) -> tuple[str, str]:
    return example.dialogue.split, example.dialogue_id


def _context_features(example: Example) -> set[str]:
    words = tokens(example.last_user_text)
    return {*words, *map(" ".join, pairwise(words))}


def _act_features(example: Example) -> set[str]:
    features = set()
    for act in example.acts:
        # Values can be swapped, but labels such as True change the whole sentence.
        values = ["_" if is_spoken(act.slot, value) else value for value in act.values]
        features |= {act.intent, f"{act.intent} {act.slot} {values}"}
        # A slot that training lacks often shares a word with its counterpart there.
        features |= {f"{act.intent} {word}" for word in tokens(act.slot)}
    return features


def _says_its_values(example: Example) -> bool:
    text = example.turn.text.casefold()
    return all(value.casefold() in text for _, value in _slot_values(example.acts))


def _slot_values(acts: Sequence[Act]) -> list[tuple[str, str]]:
    pairs = ((act.slot, value) for act in acts for value in act.values)
    return [pair for pair in dict.fromkeys(pairs) if is_spoken(*pair)]


def _with_values_of(acts: Sequence[Act], found: Example) -> str:
    old, new = _slot_values(found.acts), _slot_values(acts)
    # Equal slots pair off first, then those whose names share most words.
    pairings = sorted(
        ((i, j) for i in range(len(old)) for j in range(len(new))),
        key=lambda pair: _likeness(old[pair[0]][0], new[pair[1]][0]),
        reverse=True,
    )
    text, swaps, used = found.turn.text, {}, set()
    for i, j in pairings:
        if i not in swaps and j not in used:
            swaps[i] = new[j][1]
            used.add(j)
    # In one pass, so that a new value is never taken for an old one. The longest goes first.
    order, lowered = sorted(swaps, key=lambda i: -len(old[i][1])), _lower(text)
    spans = [(*span, i) for i in order for span in _spans(_lower(old[i][1]), lowered)]
    pieces, done = [], 0
    for start, stop, i in sorted(spans, key=lambda span: span[0]):
        if start >= done:
            pieces += [text[done:start], swaps[i]]
            done = stop
    return "".join(pieces) + text[done:]


def _lower(text: str) -> str:
    """Each character stays one character, so that places in the text stay the same."""
    return text.replace("İ", "i").lower().replace("ς", "σ")


def _spans(value: str, text: str) -> Iterator[tuple[int, int]]:
    """Compiling a pattern for each value would take longer than finding the turn did."""
    start = -1
    while (start := text.find(value, start + 1)) >= 0:
        if _VALUE_START.match(text, start) and _VALUE_END.match(text, start + len(value)):
            yield start, start + len(value)


def _likeness(slot: str, other: str) -> tuple[bool, int]:
    return slot == other, len(set(tokens(slot)) & set(tokens(other)))
