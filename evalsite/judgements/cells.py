"""From a column's cells to answers: numbers, words, or lists."""

import re
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from evalsite.corpus.cells import listed
from evalsite.corpus.numbers import MISSING, THOUSANDS, plain_text
from evalsite.corpus.table import Table
from evalsite.errors import InputError
from evalsite.judgements.labels import Labels
from evalsite.judgements.table import Answers
from evalsite.stats.samples import Floats

MOST_WORDS, LONGEST_WORD = 20, 60

_NUMBER = re.compile(r"[-+]?(\d{1,15}([.,]\d*)?|[.,]\d+)(e[-+]?\d\d?)?")
# `5 - excellent`, `5 (best)` and `Excellent (5)`.
_DESCRIBED = re.compile(r"(-?\d{1,3})\s*[-–=:.(]\s*[^\W\d][^\d]{0,200}|[^\d]{1,200}\((-?\d{1,3})\)")
_NEARLY = re.compile(r"[-+(]?[\d.,]+(\s*%|/\d+|\s+\D.{0,20})")
# A spreadsheet in a German locale makes `04. Mai` of 4.5.
_DATE = re.compile(r"\d+[.-] ?(jan|feb|m[aä]r|mrz|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz])\.?")
# Surveys give a number to this answer too, as in `9 - don't know`.
_NO_OPINION = re.compile(
    r"[-\d\s–=:.(]*(n/a|not applicable|does not apply|no (answer|opinion)"
    r"|(do not|don['’]t) know|(cannot|can['’]t) (say|tell|judge))[-\d\s()]*"
)
# `[4, 5, 3]`, `[4 5 3]` or `4;5;3`, once the quotes and NumPy's names of types are removed.
_ITEM = r"(?:-?\d++(?:\.\d*+)?|nan|null|none)"
_SEVERAL = re.compile(rf"[\[(][,\s]*+(?:{_ITEM}[,\s]*+)*+[\])]|{_ITEM}(?:[,;| ]++{_ITEM})*+")
_QUOTED_NO_ANSWER = re.compile(
    r""""n/a\b(?:[^"\\]|\\.)*+"|'n/a\b(?:[^'\\]|\\.)*+'"""
)  # which may give its reason
_YES_NO = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_INITIALS = [{"y": 1.0, "n": 0.0}, {"t": 1.0, "f": 0.0}]  # One alone may be any label.


class Cells:
    """Each distinct text is read once, however many rows have it."""

    def __init__(
        self, table: Table, position: int, missing: Collection[str] = (), points: Sequence[str] = ()
    ) -> None:
        """`missing` are further texts for no answer. `points` are the words for 1, 2 and so on."""
        self.table, self.position, self.name = table, position, table.header[position]
        self.column = Labels(*table.coded(position))
        self.is_structured = any(map(_unwrapped, self.column.names[:20]))
        plain = {cell: plain_text(_unwrapped(cell) or cell) for cell in self.column.names}
        self.texts = {
            cell: text
            for cell, text in plain.items()
            if text in points or not _is_missing(text, missing)
        }
        words = {word: float(point) for point, word in enumerate(points, 1)}
        given = set(self.texts.values())
        truths = next((pair for pair in _INITIALS if given == pair.keys()), _YES_NO)
        self.is_yes_no = bool(given) and given <= truths.keys()
        if self.is_yes_no:
            words = truths | words
        read = {cell: words.get(text, _number(text)) for cell, text in self.texts.items()}
        self.numbers = {cell: number for cell, number in read.items() if number is not None}
        if self.texts and not self.numbers and "none" not in missing:
            # Among words such as `minor` and `major`, this is an answer too.
            is_label = not any(cell.startswith("[") for cell in self.texts)
            self.texts |= {
                cell: text for cell, text in plain.items() if is_label and text == "none"
            }

    @property
    def is_numeric(self) -> bool:
        """Whether it is meant to be. Free text, too, is now and then just a number."""
        if not self.numbers:
            return bool(self.texts) and all(map(_NEARLY.fullmatch, self.texts.values()))
        if len(self.texts) - len(self.numbers) <= 10:
            return True
        return self.column.among(self.numbers).sum() >= self.column.among(self.texts).sum() / 5

    @cached_property
    def rating_lists(self) -> dict[str, list[str]]:
        """Each cell's ratings, if the cells hold lists of numbers, or of votes."""
        if len(self.numbers) == len(self.texts):
            return {}
        return self._number_lists() or self._votes()

    def _votes(self) -> dict[str, list[str]]:
        """One person gives a label once, so lists that repeat one have a vote from each person."""
        if not all(cell.startswith("[") for cell in self.texts):
            return {}
        found = {cell: listed(cell) for cell in self.texts}
        if not all(
            isinstance(own, list) and all(type(one) is str for one in own) for own in found.values()
        ):
            return {}
        labels = {one for own in found.values() for one in own}
        is_repeated = any(len(set(own)) < len(own) for own in found.values())
        return found if is_repeated and len(labels) <= MOST_WORDS else {}

    def _number_lists(self) -> dict[str, list[str]]:
        found = {}
        for cell, text in self.texts.items():
            text = _QUOTED_NO_ANSWER.sub("null", text)
            bare = re.sub(r"""["']|np\.\w+\(|\)(?=[,\]])""", "", text)
            if not _SEVERAL.fullmatch(bare):
                return {}
            found[cell] = re.findall(_ITEM, bare)
        return found if any(found.values()) else {}

    @property
    def is_words(self) -> bool:
        if self.lists:
            return True
        texts = set(self.texts.values())
        return 0 < len(texts) <= MOST_WORDS and max(map(len, texts)) <= LONGEST_WORD

    @property
    def words(self) -> set[str]:
        """Its labels, if each cell has one."""
        is_plain = self.is_words and not (self.is_numeric or self.lists or self.rating_lists)
        return set(self.texts.values()) if is_plain else set()

    @cached_property
    def lists(self) -> dict[str, list[Any]]:
        """Each cell's several labels or error spans, if the cells hold such lists."""
        if not all(cell.startswith("[") for cell in self.texts):
            return self.joined_labels
        try:
            found = {cell: msgspec.json.decode(cell, type=list) for cell in self.texts}
        except (msgspec.DecodeError, RecursionError):
            return {}
        parts = [part for own in found.values() for part in own]
        are_spans = all(isinstance(part, dict) and "category" in part for part in parts)
        are_words = all(isinstance(part, str) for part in parts) and len({*parts}) <= MOST_WORDS
        return found if are_spans or are_words else {}

    @cached_property
    def joined_labels(self) -> dict[str, list[str]]:
        """Each cell's labels, if they are written as `vague, rude`.

        One label may have a comma too, so some cell must join labels that also stand alone.
        """
        if self.numbers or all(cell.startswith("[") for cell in self.texts):
            return {}
        found, labels = {}, set()
        for cell, text in self.texts.items():
            parts = dict.fromkeys(part.lstrip().rstrip(" .") for part in re.split("[,;|]", text))
            found[cell] = [part for part in parts if part not in ("", "none")]
            labels.update(found[cell])
            if len(labels) > MOST_WORDS or any(len(part) > LONGEST_WORD for part in parts):
                return {}
        alone = {own[0] for own in found.values() if len(own) == 1}
        is_joined = any(len(own) > 1 and alone.issuperset(own) for own in found.values())
        return found if is_joined else {}

    def values(self) -> Floats:
        """With NaN for anything but a number."""
        return np.array([self.numbers.get(c, np.nan) for c in self.column.names])[self.column.codes]

    def answers(self) -> Answers:
        """A stray word among numbers is an error, never a reason to skip."""
        if self.lists:
            lists = map(self.lists.get, self.column.names)
            return np.fromiter(lists, object, len(self.column.names))[self.column.codes]
        if self.is_words and not self.is_numeric:
            return np.array([self.texts.get(c) for c in self.column.names], object)[
                self.column.codes
            ]
        texts = self.texts.values()
        has_decimal_commas = any("," in text and not THOUSANDS.fullmatch(text) for text in texts)
        for cell, text in self.texts.items():
            if cell not in self.numbers:
                raise self.refusal(
                    cell,
                    f"'{cell[:40]}' in the column '{self.name}' is not a number. Correct it, "
                    "say that it stands for no answer, or choose the criteria.",
                    "Add --column missing=TEXT, or --column criteria=NAME,NAME.",
                )
            if THOUSANDS.fullmatch(text) and not has_decimal_commas:
                problem = f"the comma in '{cell}' may mark decimals or thousands."
                raise self.refusal(cell, f"{problem} Use a point or none.")
        return self.values()

    def refusal(self, cell: str, problem: str, advice: str = "") -> InputError:
        source = self.table.source
        error = source.error(self.table.numbers[int(self.column.among([cell]).argmax())], problem)
        return source.ask(str(error), advice, whole=True) if advice else error


def reads_as_word(cell: str) -> bool:
    return plain_text(cell) not in MISSING and _number(plain_text(cell)) is None


def _is_missing(text: str, missing: Collection[str]) -> bool:
    if text in MISSING or text.removesuffix(".0") in missing:
        return True
    return bool(_NO_OPINION.fullmatch(text) and re.search(r"\d", text))


def _number(text: str) -> float | None:
    if _NUMBER.fullmatch(text):
        return float(text.replace(",", "."))
    found = None if _DATE.fullmatch(text) else _DESCRIBED.fullmatch(text)
    return float(found[1] or found[2]) if found else None


def _unwrapped(cell: str) -> str:
    """The one answer in Label Studio's `[{"rating": 4}]` or `{"choices": ["Good"]}`."""
    if not re.match(r'\[?\{\s*"(rating|number|choices)"', cell):
        return ""
    try:
        value: Any = msgspec.json.decode(cell)
    except (msgspec.DecodeError, RecursionError):
        return ""
    while isinstance(value, list | dict) and len(value) == 1:
        (value,) = value.values() if isinstance(value, dict) else value
    return "" if isinstance(value, list | dict) else str(value)
