"""Examples as arrays of ids, and ids back as text."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from evalsite.corpus.model import Example
from generators.neural import inputs
from generators.neural.architectures import TRAINABLE
from generators.neural.inputs import OPENER, SEPARATOR, SPECIAL, VALUE_MARKS, Role, Token, Tokens
from generators.neural.manifest import Manifest
from generators.neural.vocabulary import END, RESERVED_TARGET, UNKNOWN, SourceIds, numbered
from generators.neural.words import WholeValue, join, split

NOTHING = -1  # in `units` and `mentions`
MAX_HISTORY = 1024  # tokens, over all of a hierarchical model's utterances


class Segment(NamedTuple):
    """What the encoder reads in one pass."""

    tokens: Tokens
    pieces: np.ndarray  # ids
    roles: np.ndarray  # of each piece
    heads: np.ndarray  # each token's first piece


@dataclass(frozen=True, slots=True)
class ModelInput:
    """An input, and for each of its tokens in order, what copying that token gives."""

    tokens: tuple[Tokens, ...]  # by segment; everything else follows from these
    segments: tuple[Segment, ...] = field(compare=False)
    # A target id; those past the vocabulary stand for `extra`.
    units: np.ndarray = field(compare=False)
    # At an act's value, how many earlier values of the acts are spelled the same.
    mentions: np.ndarray = field(compare=False)
    # The words and whole values that only copying can produce.
    extra: dict[str, int] = field(compare=False)
    truncated: bool = field(compare=False)


class Reader:
    def __init__(self, manifest: Manifest, tokenizer: Tokenizer | None = None) -> None:
        self.manifest = manifest
        self.architecture = TRAINABLE[manifest.architecture]
        self.source_ids = SourceIds(manifest.vocabulary, tokenizer)
        self.target_ids = numbered(manifest.vocabulary.target, RESERVED_TARGET)
        self.size = RESERVED_TARGET + len(manifest.vocabulary.target)
        # One object for an utterance lets a batch encode it once for all the turns after it.
        self._utterance = lru_cache(maxsize=1024)(self._fit_utterance)

    def read(self, example: Example) -> ModelInput:
        acts = inputs.act_tokens(example, self.manifest)
        graph = inputs.graph_tokens(example, self.manifest)
        if not self.architecture.hierarchical:
            return self.read_flat(
                inputs.utterance_tokens("user", example.last_user_text), acts, graph
            )
        parts, room = [], MAX_HISTORY
        for turn in reversed(example.history):
            segment, cut = self._utterance(turn.speaker, turn.text)
            room -= len(segment.tokens)
            if room < 0:
                break
            parts.append((segment, cut))
        parts.reverse()
        if self.manifest.graph:
            parts.append(self._fit(graph, keep_end=True))
        parts.append(self._fit(acts, keep_end=False))
        segments, cuts = zip(*parts, strict=True)
        return self._source(segments, truncated=room < 0 or any(cuts))

    def read_flat(self, text: Tokens, acts: Tokens = (), graph: Tokens = ()) -> ModelInput:
        """The acts matter most, then the newest of the graph, then the end of the text."""
        room = self.manifest.positions - 4  # for the opener and three separators
        kept_acts, room = self._within(acts, room, keep_end=False)
        kept_graph, room = self._within(graph, room, keep_end=True)
        kept_text, room = self._within(text, room, keep_end=True)
        tokens = (OPENER, *kept_text, SEPARATOR, *kept_acts, SEPARATOR)
        if self.manifest.graph:
            tokens += (*kept_graph, SEPARATOR)
        cut = len(kept_text + kept_acts + kept_graph) < len(text + acts + graph)
        return self._source((self._segment(tokens),), truncated=cut)

    def target(self, source: ModelInput, text: str, *, any_case: bool = False) -> np.ndarray:
        """The ids that produce a text. With `any_case`, `italian` counts as the value `Italian`."""
        # The acts come before the graph, so their spelling of a value wins.
        values = [word for word in source.extra if isinstance(word, WholeValue)]
        words = split(text, values, any_case=any_case)
        ids = [self.target_ids.get(word) or source.extra.get(word, UNKNOWN) for word in words]
        return np.array([*ids, END])

    def text(self, source: ModelInput, ids: Iterable[int]) -> str:
        known, extra = self.manifest.vocabulary.target, list(source.extra)
        return join(
            known[i - RESERVED_TARGET] if i < self.size else extra[i - self.size]
            for i in ids
            if i >= RESERVED_TARGET
        )

    def shown(self, source: ModelInput) -> str:
        return "\n".join(map(inputs.show, source.tokens))

    def origin(self, source: ModelInput, position: int) -> tuple[str, tuple[str, ...]]:
        """What a copy from this position took, as `TracedToken` describes it."""
        return inputs.origin(tuple(chain.from_iterable(source.tokens)), position)

    def _source(self, segments: Sequence[Segment], truncated: bool) -> ModelInput:
        tokens = [token for segment in segments for token in segment.tokens]
        units, mentions = [NOTHING] * len(tokens), [NOTHING] * len(tokens)
        extra: dict[str, int] = {}
        wanted: Counter[str] = Counter()
        copyable = enumerate(tokens if self.architecture.copy else ())
        for i, (role, word) in sorted(copyable, key=lambda item: item[1].role != Role.VALUE_MARK):
            if role in SPECIAL and not (role in VALUE_MARKS and self.manifest.whole_values):
                continue
            units[i] = self.target_ids.get(word) or extra.setdefault(word, self.size + len(extra))
            if role == Role.VALUE_MARK:
                mentions[i] = wanted[word]
                wanted[word] += 1
        return ModelInput(
            tuple(segment.tokens for segment in segments),
            tuple(segments),
            np.array(units, np.int32),
            np.array(mentions, np.int16),
            extra,
            truncated,
        )

    def _fit_utterance(self, speaker: str, text: str) -> tuple[Segment, bool]:
        return self._fit(inputs.utterance_tokens(speaker, text), keep_end=True)

    def _fit(self, tokens: Tokens, keep_end: bool) -> tuple[Segment, bool]:
        kept, _ = self._within(tokens, self.manifest.positions - 2, keep_end)
        return self._segment((OPENER, *kept, SEPARATOR)), len(kept) < len(tokens)

    def _within(self, tokens: Tokens, room: int, keep_end: bool) -> tuple[Tokens, int]:
        """As many tokens as fit in `room` pieces, and the room that is left."""
        kept: list[Token] = []
        for token in reversed(tokens) if keep_end else tokens:
            needed = len(self.source_ids.pieces(token))
            if needed > room:
                break
            kept.append(token)
            room -= needed
        return tuple(reversed(kept) if keep_end else kept), room

    def _segment(self, tokens: Tokens) -> Segment:
        pieces = [self.source_ids.pieces(token) for token in tokens]
        lengths = [len(ids) for ids in pieces]
        return Segment(
            tokens,
            np.fromiter(chain.from_iterable(pieces), np.int32),
            np.array([token.role for token in tokens], np.int8).repeat(lengths),
            np.fromiter(accumulate(lengths[:-1], initial=0), np.int32),
        )
