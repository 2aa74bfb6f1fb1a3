"""One data file, and the views of it that readers need: lines, JSON records or a table."""

import codecs
import re
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import cached_property
from io import BytesIO, TextIOWrapper
from itertools import count, islice
from json import detect_encoding
from pathlib import Path, PurePath
from typing import Any, TypeVar

import msgspec

from evalsite.corpus import limits
from evalsite.corpus.choices import Choices, for_file
from evalsite.corpus.columns import DIALOGUE_KEYS, ROW_KEYS, key, looks_like_id
from evalsite.corpus.model import DEFAULT_SPLIT
from evalsite.corpus.questions import ColumnsNeeded, Kind, option
from evalsite.corpus.reading import Reading, some
from evalsite.corpus.splits import split_of_path
from evalsite.errors import InputError

T = TypeVar("T")

_BLOCK = 64 * 1024
_JSON_START = re.compile(
    r"""\s*(\[\s*)?\{\s*["'][^\n]*?["']\s*:|\s*\[\s*"(.*",\s*"|.*"\]|.*",\n)"""
)
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_BANNER = re.compile(r"(?:\s*+(?:#|//).*\n)++")
_TEXT_OR_NAN = re.compile(r"""("(?:[^"\\]++|\\.)*+"?)|NaN""")
_UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "an old Excel file, or one with a password. Save it as xlsx or CSV",
    b"ARROW1": "an Arrow file. Save it as Parquet",
    b"\xff\xff\xff\xff": "an Arrow file. Save it as Parquet",
    b"SQLite format 3": "an SQLite database. Export its tables as CSV or JSON",
    b"%PDF": "a PDF. Give the table that it was made from",
    b"version https://git-lfs": "a Git LFS pointer. Fetch its content with `git lfs pull`",
}
_LIST_OF_OBJECTS = re.compile(rb"\[\s*\{")
_SECOND_LINE = re.compile(r"\S[ \t]*[\r\n]\s*\S")
_USUAL_KEYS = ("data", "rows", "records", "examples", "samples")
JSON_ERRORS = (msgspec.DecodeError, RecursionError)


class Source:
    def __init__(
        self,
        path: Path,
        name: PurePath,
        choices: Choices | None = None,
        *,
        is_workbook: bool = False,
        is_parquet: bool = False,
    ) -> None:
        self.path = path
        self.name = name
        self.choices = for_file(choices or {}, str(name))
        self.is_workbook = is_workbook
        self.is_parquet = is_parquet
        self.kind: Kind = "dataset"
        self.title = str(name)  # in messages, where it may also say which system is being read
        self.reading = Reading(str(name))
        self.size = path.stat().st_size
        self.split = split_of_path(name) or DEFAULT_SPLIT
        # Ids for formats that have none. The files of one split share the counter.
        self.numbers: Iterator[int] = count(1)
        self.unit = "row" if is_workbook or is_parquet else "line"
        self.fraction_read = 0.0
        self.cache: dict[str, Any] = {}
        # MultiWOZ 2.2 keeps the acts of all its dialogues in one file beside them.
        self.acts_file: Source | None = None

    @property
    def columns(self) -> Mapping[str, str]:
        return self.choices.get("columns") or {}

    def ask_if_preview_wanted(self) -> None:
        if self.choices.get("confirm") and self.choices.get("preview"):
            raise self.ask("check the first examples.")

    def has_chosen(self, field: str) -> bool:
        """Whether the user decided on this field, and did not just leave it as a form had it."""
        return field in self.columns and field not in self.choices.get("prefilled", ())

    def is_settled(self, field: str) -> bool:
        """Whether the field was given a value, or the user decided that it has none."""
        return bool(self.columns.get(field)) or self.has_chosen(field)

    def says_yes(self, setting: str) -> bool:
        if (said := self.columns.get(setting, "").lower()) not in ("", "no", "yes"):
            raise self.error(None, f"'{setting}' must be yes or no.")
        return said == "yes"

    def error(self, number: int | None, problem: str) -> InputError:
        place = f"{self.title}, {self.unit} {number}" if number else self.title
        return InputError(f"{place}: {problem}")

    def ask(self, problem: str, advice: str = "", *, whole: bool = False) -> ColumnsNeeded:
        """An error that a choice of the user's can put right. A `whole` one names its file."""
        return ColumnsNeeded(
            problem if whole else f"{self.title}: {problem}", advice, str(self.name)
        )

    def json_error(self, number: int | None, error: Exception) -> InputError:
        if isinstance(error, RecursionError):
            return self.error(number, "the JSON is nested too deeply.")
        if isinstance(error, msgspec.ValidationError):
            return self.error(number, f"{error}.")
        return self.error(
            number,
            f"{error}. JSON needs double quotes, and allows no comments or trailing commas.",
        )

    def paced(self, items: Sequence[T]) -> Iterator[T]:
        """For a reader that holds the whole file: progress follows what it hands on."""
        for start in range(0, len(items), 64):
            self.fraction_read = start / len(items)
            yield from items[start : start + 64]

    def require_few_cells(self, cells: int) -> None:
        if cells > limits.TABLE_CELLS:
            raise self.error(None, f"a file may hold {limits.TABLE_CELLS:,} values at most.")

    def require_fits_in_memory(self) -> None:
        if self.size > limits.DOCUMENT_BYTES:
            limit = limits.in_words(limits.DOCUMENT_BYTES)
            raise self.error(None, f"a table or JSON document may be {limit} at most. Split it.")

    @cached_property
    def unicode_form(self) -> str:
        """UTF-16 and UTF-32 identify themselves by their first bytes. Otherwise this is UTF-8."""
        with self.path.open("rb") as file:
            return detect_encoding(file.read(4))

    @cached_property
    def is_unicode(self) -> bool:
        try:
            with self.path.open(encoding=self.unicode_form) as text:
                while text.read(16 * _BLOCK):
                    pass
        except UnicodeDecodeError:
            return False
        return True

    @property
    def is_decodable(self) -> bool:
        return self.is_unicode or bool(self.choices.get("encoding"))

    @cached_property
    def _encoding(self) -> str:
        """A code page is never guessed, since a wrong one gives the wrong letters in silence."""
        if not (named := self.choices.get("encoding", "").strip()):
            return self.unicode_form
        try:
            TextIOWrapper(BytesIO(), named)
        except (LookupError, ValueError):
            problem = f"there is no encoding named '{named[:40]}'. Try cp1252, cp1251 or shift_jis."
            raise self.ask(problem) from None
        if self.is_unicode:
            return self.unicode_form
        self.reading.encoding = codecs.lookup(named).name
        return named

    def blocks(self) -> Generator[str, None, None]:
        with self.path.open("rb") as file:
            start = file.peek(4)
            for magic, kind in _UNREADABLE.items():
                if start.startswith(magic):
                    raise self.error(None, f"this is {kind}.")
            text = TextIOWrapper(file, self._encoding, newline="")
            try:
                block = self._without_banner(text.read(_BLOCK))
                while block:
                    if "\0" in block:
                        problem = "it holds NUL bytes, so it is not text. Save it as UTF-8."
                        raise self.error(None, problem)
                    self.fraction_read = file.tell() / self.size
                    yield block
                    block = text.read(_BLOCK)
            except UnicodeError as error:
                left = len(getattr(error, "object", b"")) - getattr(error, "start", 0)
                problem = (
                    f"the text is not {self._encoding.removesuffix('-sig').upper()}. "
                    "Save it as UTF-8 (in Excel: CSV UTF-8, or xlsx), or name its code page."
                )
                raise self.ask(
                    str(self.error(self._line_at(file.tell() - left), problem)),
                    "For Western European Windows, add --encoding cp1252.",
                    whole=True,
                ) from None

    def _without_banner(self, start: str) -> str:
        """RNNLG and its heirs put comments above their JSON. The lines keep their numbers."""
        if self.name.suffix.lower() not in _JSON_SUFFIXES or not (banner := _BANNER.match(start)):
            return start
        if (note := "The comments above the JSON are passed over.") not in self.reading.notes:
            self.reading.notes.append(note)
        return "\n" * banner[0].count("\n") + start[banner.end() :]

    def _line_at(self, offset: int) -> int:
        with self.path.open("rb") as file:
            sizes = (min(_BLOCK, offset - at) for at in range(0, offset, _BLOCK))
            return 1 + sum(file.read(size).count(b"\n") for size in sizes)

    @cached_property
    def head(self) -> str:
        """The start of the text, by which readers recognise their format."""
        if self.is_workbook or self.is_parquet:
            return ""
        with closing(self.blocks()) as blocks:
            return next(blocks, "")

    @cached_property
    def line_end(self) -> str:
        end = "\r" if "\n" not in self.head and "\r" in self.head[:-1] else "\n"
        # Counting is far quicker than parsing, so too many lines are refused before that.
        if self.size > limits.LINES and sum(b.count(end) for b in self.blocks()) > limits.LINES:
            raise self.error(None, f"a file may have {limits.LINES:,} lines at most.")
        return end

    def lines(self) -> Iterator[str]:
        """Only LF or CRLF ends a line, or CR in a file that has no LF: never U+2028."""
        end = self.line_end
        pieces: list[str] = []
        for block in self.blocks():
            pieces.append(block)
            if end in block:
                text = "".join(pieces)
                lines = (text.replace("\r\n", end) if "\r" in text else text).split(end)
                pieces = [lines.pop()]
                yield from lines
            elif len(pieces) * _BLOCK > limits.LINE_CHARACTERS:
                raise self.error(None, f"a line is over {limits.LINE_CHARACTERS:,} characters.")
        if last := "".join(pieces):
            yield last.removesuffix("\r")

    @cached_property
    def is_json(self) -> bool:
        if self.is_workbook or self.is_parquet:
            return False
        # The name counts too, so that broken JSON is refused instead of being scored as text.
        named = self.name.suffix.lower() in _JSON_SUFFIXES
        return named or bool(_JSON_START.match(self.head[:2000]))

    @cached_property
    def _document(self) -> list[msgspec.Raw] | None:
        """The records of a file that is one JSON value. None for JSON Lines."""
        first, _, rest = self.head.strip().replace("\r", "\n").partition("\n")
        has_list_a_line = first.rstrip().endswith("]") and rest.lstrip().startswith("[")
        is_one_value = (first.startswith("[") and not has_list_a_line) or (
            first.startswith("{")
            and (
                not rest.lstrip().startswith('{"') and not first.rstrip().endswith(("}", "},"))
                if rest
                else self._is_one_line()
            )
        )
        if not is_one_value:
            self.reading.format = "JSON Lines"
            return None
        self.require_fits_in_memory()
        data = _without_nan("".join(self.blocks())).encode()
        self.require_few_cells(data.count(b","))
        try:
            found = msgspec.json.decode(data, type=list[msgspec.Raw] | dict[str, msgspec.Raw])
        except JSON_ERRORS as error:
            at = re.search(r"byte (\d+)", str(error))
            line = data.count(b"\n", 0, int(at[1])) + 1 if at else None
            raise self.json_error(line, error) from None
        self.reading.format = "JSON"
        if isinstance(found, dict):
            if not (name := self._key_of_rows(found)):
                return [msgspec.Raw(data)]
            self.reading.sheet = name
            found = msgspec.json.decode(found[name], type=list[msgspec.Raw])
        self.unit = "record"
        return found

    def _is_one_line(self) -> bool:
        last = ""
        for block in self.blocks():
            if _SECOND_LINE.search(text := last + block):
                return False
            last = text[len(text.rstrip()) - 1 :][:100]
        return True

    def _key_of_rows(self, document: dict[str, msgspec.Raw]) -> str:
        """The key under which an object keeps its list of records, if it is not itself one."""
        lists = [name for name, raw in document.items() if _LIST_OF_OBJECTS.match(memoryview(raw))]
        if (chosen := self.choices.get("sheet")) in lists:
            return str(chosen)
        if self.columns.get("rows") in lists:
            return ""  # The document is one record, such as a dialogue.
        if any(key(name) in DIALOGUE_KEYS for name in document) or all(map(looks_like_id, lists)):
            return ""
        texts = (name for name, raw in document.items() if memoryview(raw)[:1] == b'"')
        if any(key(name) in ROW_KEYS - {"id"} for name in texts):
            return ""
        usual = [name for name in lists if name in _USUAL_KEYS]
        if len(usual or lists) > 1:
            advice = f"Choose one with {option(self.kind, 'sheet')} KEY."
            advice += f" If the file is one dialogue, add {option(self.kind, 'column')} rows=KEY."
            raise self.error(None, f"the keys {some(lists)} all hold records. {advice}")
        return (usual or lists)[0]

    def raw_records(self) -> Iterator[tuple[int, str | msgspec.Raw]]:
        """Each line of JSON Lines, or each item of a JSON array, undecoded and with its number."""
        if self._document is not None:
            return enumerate(self.paced(self._document), 1)
        lines = enumerate(map(_without_nan, self.lines()), 1)
        return (pair for pair in lines if pair[1] and not pair[1].isspace())

    def records(self, shape: Any = Any) -> Iterator[tuple[int, Any]]:
        """Decoded as `shape`. Untyped decimals stay text, since `1.10` may be an id."""
        decode = msgspec.json.Decoder(shape, float_hook=str).decode
        for number, raw in self.raw_records():
            try:
                yield number, decode(raw)
            except JSON_ERRORS as error:
                raise self.json_error(number, error) from None

    def all_records(self) -> tuple[Sequence[int], list[Any]]:
        """As `records`, with the numbers apart. For speed, many lines are decoded at a time."""
        if self._document is None:
            decode, lines = msgspec.json.Decoder(float_hook=str).decode_lines, self.lines()
            rows: list[Any] = []
            with suppress(*JSON_ERRORS):  # `records` names the line
                while batch := list(islice(lines, 1000)):
                    if len(decoded := decode("\n".join(batch))) != len(batch):
                        break  # Some lines are empty, so the numbers have gaps.
                    rows += decoded
                else:
                    return range(1, len(rows) + 1), rows
        pairs = list(self.records())
        return [number for number, _ in pairs], [record for _, record in pairs]

    @cached_property
    def first_record(self) -> dict[str, Any]:
        """Empty unless the file holds JSON objects."""
        first = next(self.records(), (0, None))[1] if self.is_json else None
        return first if isinstance(first, dict) else {}

    def release(self) -> None:
        """Forget what was parsed, so that many files take no more memory than the largest."""
        self.cache.clear()
        for view in ("head", "_document", "first_record"):
            vars(self).pop(view, None)


def _without_nan(text: str) -> str:
    """Python's `json` writes an empty cell of pandas as NaN, which is no JSON."""
    return _TEXT_OR_NAN.sub(lambda found: found[1] or "null", text) if "NaN" in text else text
