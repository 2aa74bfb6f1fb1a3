"""Responses as marked text: how two differ, and what the entity and slot metrics fault."""

from collections.abc import Collection
from difflib import SequenceMatcher
from itertools import groupby
from typing import NamedTuple

import regex

from evalsite.corpus.entities import UNSPACED, Lexicon, normalise, spelled_out, tokens
from evalsite.corpus.model import Example
from evalsite.metrics.blocks import References
from evalsite.metrics.entity_f1 import gold_entities
from evalsite.metrics.slot_error import required_values

# With the space before it. Punctuation stands alone, but for that inside a number or a word.
_PIECE = regex.compile(
    rf"\s*(?:{UNSPACED}\p{{M}}*|(?:[\w--{UNSPACED}]|(?<=\d)[.,:](?=\d)|(?<=\w)['’](?=\w))+|\S)",
    regex.VERSION1,
)
_WORD = regex.compile(rf"{UNSPACED}|[\S--{UNSPACED}]+", regex.VERSION1)
MAX_COMPARED_WORDS = 400  # matching takes quadratic time or worse


class Span(NamedTuple):
    space: str
    text: str
    differs: bool  # the other response lacks it
    wrong: bool  # an entity that no reference names


class Marked(NamedTuple):
    spans: list[Span]
    missing: list[str]  # slot values


def count_words(text: str) -> int:
    """In a script without spaces, each character is one."""
    return len(text.split() if text.isascii() else _WORD.findall(text))


class Marker:
    """For the responses to one example."""

    def __init__(self, example: Example, lexicon: Lexicon) -> None:
        references = References([example])
        self.lexicon = lexicon
        self.gold = {key for keys in gold_entities(references, lexicon) for key in keys}
        self.values = {normalise(value): value for act in example.acts for value in act.values}
        (self.required,) = required_values(references)

    def mark(self, text: str, other: str | None = None) -> Marked:
        pieces = _PIECE.findall(text.rstrip())
        differing = set() if other is None else _differing(pieces, _PIECE.findall(other.rstrip()))
        wrong = _holding(pieces, self.lexicon.find(text) - self.gold)
        spans = []
        for kind, run in groupby(range(len(pieces)), lambda i: (i in differing, i in wrong)):
            joined = "".join(pieces[i] for i in run)
            spans.append(Span(joined[: len(joined) - len(joined.lstrip())], joined.lstrip(), *kind))
        said = spelled_out(self.values.values(), text)
        missing = [v for key, v in self.values.items() if key in self.required and key not in said]
        return Marked(spans, missing)


def _differing(own: list[str], other: list[str]) -> set[int]:
    sides = [[p.strip().casefold() for p in side[:MAX_COMPARED_WORDS]] for side in (own, other)]
    # Both responses must get one alignment, whichever of them asks.
    first, second = sorted(sides)
    differing = set(range(len(sides[0])))
    for block in SequenceMatcher(None, first, second, autojunk=False).get_matching_blocks():
        start = block.a if first is sides[0] else block.b
        differing.difference_update(range(start, start + block.size))
    return differing


def _holding(pieces: list[str], keys: Collection[str]) -> set[int]:
    """The pieces that spell any of these entities."""
    if not keys:
        return set()
    owned = [(index, token) for index, piece in enumerate(pieces) for token in tokens(piece)]
    words = [token for _, token in owned]
    found: set[int] = set()
    for wanted in (key.split() for key in keys):
        for start, word in enumerate(words):
            if word == wanted[0] and words[start : start + len(wanted)] == wanted:
                found.update(range(owned[start][0], owned[start + len(wanted) - 1][0] + 1))
    return found
