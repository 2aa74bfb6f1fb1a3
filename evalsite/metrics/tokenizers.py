"""BLEU's tokenisers, which give what sacrebleu's give, and the choice of one for a dataset."""

import re
import string
from collections.abc import Callable, Iterable
from itertools import filterfalse
from typing import NamedTuple, get_args

from evalsite.errors import InputError
from evalsite.metrics.base import TokenizerName

TOKENIZERS = tuple(filter(None, get_args(TokenizerName)))

# The others treat the ends of a text specially, or look at neighbouring words.
BY_WORD = ("13a", "none", "char")

# The rules of NIST's mteval-v13a script, in its order. Each is applied to the result of the last.
_CLEANED = {"<skipped>": "", "-\n": "", "&quot;": '"', "&amp;": "&", "&lt;": "<", "&gt;": ">"}
_SET_APART = str.maketrans({mark: f" {mark} " for mark in string.punctuation if mark not in "'-.,"})
_UNLESS_IN_A_NUMBER = [
    (re.compile(r"(\D)([.,])", re.ASCII), r"\1 \2 "),
    (re.compile(r"([.,])(\D)", re.ASCII), r" \1 \2"),
    (re.compile(r"(\d)(-)", re.ASCII), r"\1 \2 "),
]


class Tokenizer(NamedTuple):
    split: Callable[[str], list[str]]
    signature: str


def split_13a(text: str) -> list[str]:
    """The usual tokeniser is here, since importing sacrebleu takes longer than a small job."""
    if text.isalnum():  # Nearly every word is plain, and needs no pattern.
        return [text]
    if text[:-1].isalnum() and text[-1] in ".,?!":
        return [text[:-1], text[-1]]
    text = text.rstrip()
    for old, new in _CLEANED.items():
        text = text.replace(old, new)
    text = f" {text} ".translate(_SET_APART)
    for pattern, spaced in _UNLESS_IN_A_NUMBER:
        text = pattern.sub(spaced, text)
    return text.split()


def load_tokenizer(name: str) -> Tokenizer:
    if name == "13a":
        return Tokenizer(split_13a, name)

    from sacrebleu import BLEU

    if name not in TOKENIZERS:
        raise InputError(
            f"There is no tokeniser named '{name}'. Choose from: {', '.join(TOKENIZERS)}."
        )
    try:
        tokenizer = BLEU(tokenize=name).tokenizer
    except RuntimeError as error:
        install = f"pip install 'sacrebleu[{name.removesuffix('-mecab')}]'"
        raise InputError(f"The tokeniser {name} needs MeCab. Run: {install}") from error
    return Tokenizer(lambda text: tokenizer(text.rstrip()).split(), tokenizer.signature())


def choose_tokenizer(references: Iterable[str]) -> str:
    """13a, unless a fifth of the text is in scripts whose words it cannot tell apart."""
    texts = list(references)
    not_ascii = list(filterfalse(str.isascii, texts))
    if not not_ascii:
        return "13a"

    import regex

    from evalsite.corpus.entities import UNSPACED

    def count(characters: str) -> int:
        runs = regex.compile(characters + "+", regex.VERSION1)
        return sum(len(run) for text in not_ascii for run in runs.findall(text))

    unspaced = count(UNSPACED)
    if not unspaced or 4 * unspaced < sum(len(text.split()) for text in texts):
        return "13a"
    # zh splits Han alone, so it would leave kana, Hangul and Thai in long lumps.
    return "zh" if count(r"\p{Han}") >= 0.95 * unspaced else "char"
