"""A reference and a response as BLEURT's input: `[CLS] reference [SEP] response [SEP]`."""

import re
from abc import ABC, abstractmethod
from pathlib import Path
from typing import NamedTuple

from sentencepiece import SentencePieceProcessor
from tokenizers import BertWordPieceTokenizer, Tokenizer

MARKERS = ("[CLS]", "[SEP]", "[UNK]", "[PAD]", "[MASK]")


class Pair(NamedTuple):
    ids: tuple[int, ...]
    response_start: int
    truncated: bool


class PairTokenizer(ABC):
    kind: str
    size: int
    markers: dict[str, int]

    @abstractmethod
    def encode(self, text: str) -> list[int]: ...

    def pairs(self, texts: list[tuple[str, str]], limit: int) -> list[Pair]:
        first, separator = self.markers["[CLS]"], self.markers["[SEP]"]
        room = limit - 3
        ids = {text: self.encode(text)[:limit] for text in set().union(*texts)}
        pairs = []
        for reference, response in texts:
            a, b = ids[reference], ids[response]
            if truncated := len(a) + len(b) > room:
                # BLEURT drops the last token of the longer text until both fit; on a tie, of b.
                a = a[: max(room - len(b), (room + 1) // 2)]
                b = b[: room - len(a)]
            pairs.append(Pair((first, *a, separator, *b, separator), len(a) + 2, truncated))
        return pairs


class WordPiece(PairTokenizer):
    kind = "wordpiece"

    def __init__(self, path: Path, lowercase: bool | None) -> None:
        if path.suffix == ".json":
            self._tokenizer = Tokenizer.from_file(str(path))
        else:
            self._tokenizer = BertWordPieceTokenizer(str(path), lowercase=lowercase is not False)
        # The file keeps whatever padding and truncation were last used before it was saved.
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self.size = self._tokenizer.get_vocab_size()
        ids = {marker: self._tokenizer.token_to_id(marker) for marker in MARKERS}
        self.markers = {marker: i for marker, i in ids.items() if i is not None}

    def encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False).ids


class SentencePiece(PairTokenizer):
    kind = "sentencepiece"

    def __init__(self, path: Path, lowercase: bool | None) -> None:
        self._model = SentencePieceProcessor(model_file=str(path))
        self._lowercase = lowercase
        self.size = self._model.get_piece_size()
        ids = {marker: self._model.piece_to_id(marker) for marker in MARKERS}
        self.markers = {m: i for m, i in ids.items() if self._model.id_to_piece(i) == m}
        self._marker = re.compile(f"({'|'.join(map(re.escape, self.markers))})")

    def encode(self, text: str) -> list[int]:
        # As in bleurt-pytorch, a marker in the text, such as a generator's [UNK], is that token.
        ids = []
        for part in self._marker.split(text):
            if part in self.markers:
                ids.append(self.markers[part])
            else:
                ids += self._model.encode(part.lower() if self._lowercase else part)
        return ids
