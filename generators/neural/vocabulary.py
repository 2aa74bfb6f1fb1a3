"""Which tokens a model knows, and their ids."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from hashlib import sha256

import msgspec
from tokenizers import Tokenizer

from evalsite.corpus.model import Example
from generators.neural.inputs import OPENER, SEPARATOR, SLOTS, VALUE_MARKS, Role, Token
from generators.neural.manifest import Vocabulary
from generators.neural.words import JOINER, name_words, split

# The first ids of the source, then those of the target.
UNKNOWN_WORD, UNKNOWN_INTENT, UNKNOWN_SLOT, VALUE, OPEN, SEPARATE = range(6)
RESERVED_SOURCE = 6
UNKNOWN, START, END = range(3)
RESERVED_TARGET = 3

# Words seen once are kept only while the vocabulary is this small, so that tiny sets can be learnt.
SMALL_VOCABULARY = 500
MAX_PIECES = 12  # of one word; copying works on words, so the rest is not needed


def build_vocabulary(examples: Sequence[Example], *, size: int, source: bool) -> Vocabulary:
    """The same target words for every architecture, so that perplexities can be compared."""
    said: Counter[str] = Counter()
    read: Counter[str] = Counter()
    intents: set[str] = set()
    slots: set[str] = set()
    seen: set[int] = set()
    for example in examples:
        for reference in example.references:
            said.update(split(reference))
        if id(example.dialogue) in seen:
            continue
        seen.add(id(example.dialogue))
        for turn in example.dialogue.turns:
            intents.update(act.intent for act in turn.acts)
            slots.update(act.slot for act in turn.acts)
            if source:
                words = split(turn.text)
                for act in turn.acts:
                    words += name_words(act.slot) + split(" ".join(act.values))
                read.update(map(source_form, words))
    return Vocabulary(
        tuple(sorted(intents)), tuple(sorted(slots)), _common(read, 2 * size), _common(said, size)
    )


def source_form(word: str) -> str:
    return word.strip(JOINER).lower()


def fingerprint(vocabulary: Vocabulary) -> str:
    return "words:" + sha256(msgspec.json.encode(sorted(vocabulary.target))).hexdigest()[:16]


class SourceIds:
    """Special tokens come first; a word is one id after them, or several of BERT's pieces."""

    def __init__(self, vocabulary: Vocabulary, tokenizer: Tokenizer | None) -> None:
        self.intents = numbered(vocabulary.intents, RESERVED_SOURCE)
        self.slots = numbered(vocabulary.slots, RESERVED_SOURCE + len(vocabulary.intents))
        self.specials = special_count(vocabulary)
        self.words = numbered(vocabulary.source, self.specials)
        self.tokenizer = tokenizer
        opener, separator = OPEN, SEPARATE
        if tokenizer:
            opener, separator = (self.specials + i for i in tokenizer.encode("").ids)
        self.marks = {OPENER.text: opener, SEPARATOR.text: separator}
        self.pieces = lru_cache(maxsize=2**16)(self._pieces)

    def _pieces(self, token: Token) -> tuple[int, ...]:
        role, text = token
        if role == Role.MARK:
            return (self.marks[text],)
        if role == Role.INTENT:
            return (self.intents.get(text, UNKNOWN_INTENT),)
        if role in SLOTS:
            return (self.slots.get(text, UNKNOWN_SLOT),)
        if role in VALUE_MARKS:
            return (VALUE,)
        if self.tokenizer is None:
            return (self.words.get(source_form(text), UNKNOWN_WORD),)
        # RoBERTa's pieces depend on the space before a word.
        spaced = text.strip(JOINER) if text.startswith(JOINER) else " " + text.strip(JOINER)
        ids = self.tokenizer.encode(spaced, add_special_tokens=False).ids[:MAX_PIECES]
        return tuple(self.specials + i for i in ids) or (UNKNOWN_WORD,)


def special_count(vocabulary: Vocabulary) -> int:
    return RESERVED_SOURCE + len(vocabulary.intents) + len(vocabulary.slots)


def numbered(words: Iterable[str], first: int) -> dict[str, int]:
    return {word: i for i, word in enumerate(words, first)}


def _common(counts: Counter[str], size: int) -> tuple[str, ...]:
    ranked = sorted(counts, key=lambda word: (-counts[word], word))[:size]
    return tuple(w for i, w in enumerate(ranked) if counts[w] > 1 or i < SMALL_VOCABULARY)
