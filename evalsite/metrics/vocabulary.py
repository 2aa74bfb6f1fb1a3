"""From texts to arrays of token ids, calling the tokeniser once for each distinct word."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import count
from struct import Struct

import numpy as np

from evalsite.metrics.blocks import Block, References
from evalsite.metrics.ngrams import END, Tokens

CACHED_PIECES = 2**18

Tokenize = Callable[[str], Iterable[str]]
Pieces = list[str | None]  # None ends a text

_pack = Struct("=i").pack


class _PackedIds(dict[str | None, bytes]):
    """A piece of text's token ids, as bytes, so that one join builds a whole block's array."""

    def __init__(self, tokenize: Tokenize) -> None:
        self.tokenize = tokenize
        self.ids: dict[str, bytes] = defaultdict(map(_pack, count(END + 1)).__next__)

    def __missing__(self, piece: str | None) -> bytes:
        if len(self) >= CACHED_PIECES:
            self.clear()
        ids = [_pack(END)] if piece is None else map(self.ids.__getitem__, self.tokenize(piece))
        packed = self[piece] = b"".join(ids)
        return packed


def _words(source: Block | References) -> Pieces:
    pieces: Pieces = []
    for text in source.texts:
        # The 13a tokeniser rejoins a word that is hyphenated across lines, so it must see both.
        pieces += (text,) if "\n" in text and "-" in text else text.split()
        pieces.append(None)
    return pieces


def _whole_texts(source: Block | References) -> Pieces:
    return [piece for text in source.texts for piece in (text, None)]


class Vocabulary:
    def __init__(self, tokenize: Tokenize, by_word: bool = True) -> None:
        """`by_word` promises that the tokeniser treats a word alone as it does within a text."""
        self._packed = _PackedIds(tokenize)
        self._cut = _words if by_word else _whole_texts

    def encode(self, block: Block) -> tuple[Tokens, Tokens]:
        """The responses' tokens and the references'."""
        return self._ids(block.once(self._cut)), block.references.once(self._encode_references)

    def _encode_references(self, references: References) -> Tokens:
        return self._ids(self._cut(references))

    def _ids(self, pieces: Pieces) -> Tokens:
        return Tokens.of(np.frombuffer(b"".join(map(self._packed.__getitem__, pieces)), np.int32))
