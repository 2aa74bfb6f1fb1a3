"""From texts to token ids. Tokenisers share the splitting, and see each distinct word once."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from evalsite.metrics.blocks import Block, Integers, PreparedSplit, References
from evalsite.metrics.ngrams import END, TokenArray, Tokens

# Past this many words the list starts afresh, which bounds memory. Token ids stay as they are.
CAPACITY = 2**19
TEXTS_AT_ONCE = 4096

Tokenize = Callable[[str], Iterable[str]]


class Words(NamedTuple):
    """Several texts, with an empty word after each."""

    ids: TokenArray
    known: list[str]  # the word of each id


class _WordIds(dict[str, int]):
    def __init__(self) -> None:
        super().__init__()
        self.known: list[str] = []

    def __missing__(self, word: str) -> int:
        self.known.append(word)
        return self.setdefault(word, len(self))


class WordList:
    """One split's words, which all its tokenisers share."""

    def __init__(self, split: PreparedSplit) -> None:
        self._ids = _WordIds()

    def split(self, texts: Iterable[str]) -> Words:
        if len(self._ids) > CAPACITY:
            self._ids = _WordIds()
        words: list[str] = []
        for text in texts:
            # The 13a tokeniser rejoins a word that is hyphenated across lines, so it must see both.
            words += (text,) if "\n" in text and "-" in text else text.split()
            words.append("")
        ids = np.fromiter(map(self._ids.__getitem__, words), np.int32, len(words))
        return Words(ids, self._ids.known)


def _words(source: Block | References, word_list: WordList) -> Words:
    return word_list.split(source.texts)


class Vocabulary:
    def __init__(self, split: PreparedSplit, tokenize: Tokenize, by_word: bool = True) -> None:
        """`by_word` promises that the tokeniser treats a word alone as it does within a text."""
        self.word_list = split.cached(WordList)
        self.of_token: dict[str, int] = defaultdict(count(END + 1).__next__)
        self._tokenize, self._by_word = tokenize, by_word
        self._start([])

    def _start(self, known: list[str]) -> None:
        # The tokens of the known word i are `_tokens[_starts[i] : _starts[i + 1]]`.
        self._known, self._tokens, self._starts = known, array("i"), array("q", [0])

    def ids(self, text: str) -> tuple[int, ...]:
        return tuple(map(self.of_token.__getitem__, self._tokenize(text)))

    def expand(self, words: Words) -> TokenArray:
        if words.known is not self._known:
            self._start(words.known)
        for word in self._known[len(self._starts) - 1 :]:
            self._tokens.extend(self.ids(word) if word else (END,))
            self._starts.append(len(self._tokens))
        starts = np.frombuffer(self._starts, np.int64)
        stops = starts[1:].take(words.ids)
        counts = stops - starts.take(words.ids)
        places = np.repeat(stops - np.cumsum(counts), counts)
        return np.frombuffer(self._tokens, np.int32).take(places + np.arange(len(places)))

    def encode_texts(self, texts: Sequence[str]) -> tuple[Integers, TokenArray]:
        """Each token's text, by its index, and each token's id."""
        pieces = (texts[at : at + TEXTS_AT_ONCE] for at in range(0, len(texts), TEXTS_AT_ONCE))
        arrays = [self.expand(self.word_list.split(piece)) for piece in pieces]
        ids = np.concatenate([np.zeros(0, np.int32), *arrays])
        return np.cumsum(ids == END)[ids != END], ids[ids != END]

    def encode(self, source: Block | References) -> Tokens:
        return source.cached(self._encode)

    def _encode(self, source: Block | References) -> Tokens:
        if not self._by_word:
            ids = [token for text in source.texts for token in (*self.ids(text), END)]
            return Tokens(np.array(ids, np.int32))
        return Tokens(self.expand(source.cached(_words, self.word_list)))
