"""What decoders, scripts and spreadsheets leave in texts, and a metric would take for words.

One rule covers all the kinds: a form that one side has and the other side lacks is no part of what
was said. So a task whose references are JSON, or are split into subwords, is scored as it stands.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from evalsite.corpus.evidence import spread
from evalsite.corpus.model import Example
from evalsite.corpus.reading import counted
from evalsite.corpus.source import Source

# `<unk>` is not among these, since it stands for a word that the model did choose.
SPECIAL_TOKEN = re.compile(
    r"<(?:/?s|pad|[bse]os(?:_\w{1,9})?|(?:start|end)_of_turn|extra_id_\d+|0x[0-9A-F]{2})>"
    r"|<(?:PAD|[BSE]OS)>|<[|｜][\w▁]{1,30}[|｜]>|\[(?:PAD|SEP|CLS|[BE]OS|/?INST)\]"
    r"|__(?:start|end|null|eou|[bse]os)__|_(?<!\S_)(?:go|[bse]os|pad|GO|[BSE]OS|PAD)(?!\S)"
)
NO_VALUE = "a program's sign for no value"
_PLAIN_WORD = re.compile(r"\w[a-z\d']*,?|[^\w\s]|\S+[.!?]")
_SIGN = re.compile(r"[&|=#@^~<>*]+|-+>")
_ROLE = r"(?:assistant|system|agent|bot|chatbot|ai|model|response|answer|output|prediction)"


class _Kind(NamedTuple):
    pattern: re.Pattern[str]
    share: float  # It takes more than this share of the outputs to show a fault.
    what: str
    cure: str
    # A kind that may be rare is looked for in all the outputs, if they hold one of these texts.
    marks: tuple[str, ...] = ()
    share_in_json: float = 0  # JSON needs no escapes, so a few there are the system's own.


def _whole(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\A\s*(?:{pattern})\s*\Z", re.DOTALL)


_BARE = "Save the bare texts."
_KINDS = [
    _Kind(
        SPECIAL_TOKEN,
        0,
        "special tokens",
        "Decode them with skip_special_tokens=True.",
        ("<", "[", "_"),
    ),
    _Kind(
        re.compile(r"[^\s@]@@(?= |$)|▁\w+|Ġ[a-z]+|(?<=\w) ##[a-z]+"),
        0,
        "the marks of subwords",
        "Join the pieces, as the tokeniser's decode or fairseq's --post-process does.",
        ("@@", "▁", "Ġ", "##"),
    ),
    _Kind(
        re.compile(r"\\(?:(?!text|times|right)[nrt]|['\"]|u[0-9a-f]{4}|x[0-9a-f]{2})|_x000D_"),
        0.005,
        "escapes",
        "Put back the characters that they stand for. JSON Lines can hold any character.",
        ("\\", "_x000D_"),
        0.05,
    ),
    _Kind(
        re.compile(r"&(?:apos|quot|amp|lt|gt|#\d{2,5}|#x[0-9a-fA-F]{2,4});"),
        0.005,
        "HTML escapes",
        "Undo them, as html.unescape does.",
        ("&",),
    ),
    _Kind(
        re.compile(r"â€.|[ÃÂ][\x80-\xbf]|‚Ä.|√[©®§°±¥∂º]|\xe2\x80."),
        0.005,
        "UTF-8 that was read in another code page",
        "Open the original as UTF-8, and save it again.",
        ("â", "Ã", "Â", "‚", "√"),
    ),
    _Kind(
        re.compile(r"^(?:NA|nan|NaN|<NA>|NULL|\\N|#NAME\?|#VALUE!|#REF!|#N/A|Err:5\d\d)$", re.M),
        0,
        NO_VALUE,
        "Put the texts back, or say that the sign is an empty output.",
        ("NA", "nan", "NaN", "NULL", "\\N", "#", "Err:"),
    ),
    _Kind(
        _whole(
            r"""\[[^\[\],]*+,[^\[\]]*+\]|\[\s*[\[{'"].*\]|\{[^:,]*+[:,].*\}|c?\(['"].*\)|"""
            r"""b'.*'|b".*"|"""
            r"""\[?(?:[A-Z]\w+\(\w+=|tensor\(|array\().*|content=['"].*|\d+(?:[ ,]+\d+){3,}"""
        ),
        0.2,
        "a program's quotes or brackets",
        _BARE,
    ),
    _Kind(
        re.compile(r"(?i)\A\W*(?:[bse]os|start|go|cls)\W*\s|\b(?:eo[stu]|end|stop)[^\w.!?]*+\Z"),
        0.9,
        "marks of a text's start or end",
        _BARE,
    ),
    _Kind(_whole(r"""".*"|'.*'"""), 0.8, "a program's quotes or brackets", _BARE),
    _Kind(
        re.compile(rf"(?i:\A[\s#*]*{_ROLE}\**(?::|\n))|\A\[(?:PASS|FAIL|ERROR)\]|\A[A-Z]-\d+\s"),
        0.2,
        "a label before the text",
        _BARE,
    ),
    _Kind(
        re.compile(r"\t\S.*|\|\|\|.*|\s-?\d+\.\d{4,}\s*\Z|\A-?\d+\.\d{4,}\s|\s\(\S*\d\)\s*\Z"),
        0.8,
        "a further column",
        "Save a table with a header, or the bare texts.",
    ),
]


def leftover(source: Source, texts: Sequence[str], examples: Sequence[Example]) -> str:
    """The first fault, with its cure. A kind that is too rare to be sure of is only noted."""
    everything = "\n".join(texts)
    given = [text for text in spread(texts) if text.strip()]
    wanted = [text for example in spread(examples) for text in example.references[:2]]
    for kind in _KINDS:
        is_rare = any(mark in everything for mark in kind.marks) and kind.pattern.search(everything)
        outputs = texts if is_rare else [] if kind.marks else given
        found = _matches(kind, outputs)
        if not found:
            others = _matches(kind, wanted)
            if given and len(others) > max(2, kind.share * len(wanted), len(wanted) / 2):
                what = f"the references hold {kind.what} such as {_shown(others[0])}"
                return f"{what}, and the outputs do not. Save bare references, or lists in JSON."
            continue
        references = [text for one in examples for text in one.references] if is_rare else wanted
        if 4 * len(_matches(kind, references)) * len(outputs) > len(found) * len(references):
            continue
        what = f"{kind.what} such as {_shown(found[0])}"
        if not is_rare and len(found) > max(1, kind.share * len(outputs)):
            return f"the outputs hold {what}, which would be scored too. {kind.cure}"
        if is_rare:
            place = texts.index(found[0].string) + 1
            what += f" in {counted(len(found), 'output')} (first for example {place:,})"
            if len(found) > max(kind.share, kind.share_in_json * source.is_json) * len(outputs):
                return f"it has {what}, which would be scored too. {kind.cure}"
            source.reading.notes.append(f"It has {what}, scored as they stand.")
    return _frame(given, wanted)


def _frame(outputs: Sequence[str], references: Sequence[str]) -> str:
    """A script may have put a label before or after every reference, or a sign into each."""
    distinct = set(references)
    times = Counter(mark for text in distinct for mark in _possible_marks(text))
    for mark in [one for one in times if times[one] >= max(20, 0.95 * len(distinct))]:
        if sum(mark in text.split() for text in outputs) < 0.05 * len(outputs):
            return (
                f"nearly all the references hold '{mark[:40]}', and the outputs do not. "
                "Save bare references."
            )
    return ""


def _possible_marks(text: str) -> set[str]:
    words = text.split()
    ends = (word for word in words[:1] + words[-1:] if not _PLAIN_WORD.fullmatch(word))
    return {*ends, *filter(_SIGN.fullmatch, words)}


def _matches(kind: _Kind, texts: Sequence[str]) -> list[re.Match[str]]:
    return list(filter(None, map(kind.pattern.search, texts)))


def _shown(found: re.Match[str]) -> str:
    text = " ".join(found[0].split())
    return text if len(text) <= 40 else f"{text[:40]}…"
