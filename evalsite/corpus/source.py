"""One data file, and the views of it that readers need: lines, JSON records or a table."""

import re
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cached_property
from io import TextIOWrapper
from itertools import count
from json import detect_encoding
from pathlib import Path, PurePath
from typing import Any, TypeVar

import msgspec

from evalsite.corpus import limits
from evalsite.corpus.model import DEFAULT_SPLIT
from evalsite.corpus.splits import split_of_path
from evalsite.errors import InputError

T = TypeVar("T")

_BLOCK = 64 * 1024
_JSON_START = re.compile(
    r"""\s*(\[\s*)?\{\s*["'][^\n]*?["']\s*:|\s*\[\s*"(.*",\s*"|.*"\]|.*",\n)"""
)
_UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "an old Excel file, or one with a password. Save it as xlsx or CSV",
    b"PAR1": "a Parquet file. Save it as JSON Lines or CSV",
    b"%PDF": "a PDF. Give the table that it was made from",
    b"version https://git-lfs": "a Git LFS pointer. Fetch its content with `git lfs pull`",
}
JSON_ERRORS = (msgspec.DecodeError, RecursionError)


class Source:
    def __init__(self, path: Path, name: PurePath, *, is_workbook: bool = False) -> None:
        self.path = path
        self.name = name
        self.is_workbook = is_workbook
        self.size = path.stat().st_size
        self.split = split_of_path(name) or DEFAULT_SPLIT
        self.columns: Mapping[str, str] = {}
        # Ids for formats that have none. The files of one split share the counter.
        self.numbers: Iterator[int] = count(1)
        self.unit = "row" if is_workbook else "line"
        self.fraction_read = 0.0
        self.cache: dict[str, Any] = {}

    def error(self, number: int | None, problem: str) -> InputError:
        place = f"{self.name}, {self.unit} {number}" if number else str(self.name)
        return InputError(f"{place}: {problem}")

    def json_error(self, number: int | None, error: Exception) -> InputError:
        if isinstance(error, RecursionError):
            return self.error(number, "the JSON is nested too deeply.")
        if isinstance(error, msgspec.ValidationError):
            return self.error(number, f"{error}.")
        return self.error(
            number,
            f"{error}. JSON needs double quotes, and allows no comments, NaN or trailing commas.",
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

    def _blocks(self) -> Generator[str, None, None]:
        with self.path.open("rb") as file:
            start = file.peek(4)
            for magic, kind in _UNREADABLE.items():
                if start.startswith(magic):
                    raise self.error(None, f"this is {kind}.")
            # UTF-8, -16 and -32 identify themselves. Code pages don't, and a guess could misread.
            text = TextIOWrapper(file, detect_encoding(start[:4]), newline="")
            try:
                while block := text.read(_BLOCK):
                    if "\0" in block:
                        problem = "it holds NUL bytes, so it is not text. Save it as UTF-8."
                        raise self.error(None, problem)
                    self.fraction_read = file.tell() / self.size
                    yield block
            except UnicodeDecodeError as error:
                offset = file.tell() - len(error.object) + error.start
                raise self.error(
                    self._line_at(offset),
                    f"the text is not {error.encoding.upper()}; it may be in a Windows encoding. "
                    "Save it as UTF-8 (in Excel: CSV UTF-8, or xlsx).",
                ) from None

    def _line_at(self, offset: int) -> int:
        with self.path.open("rb") as file:
            sizes = (min(_BLOCK, offset - at) for at in range(0, offset, _BLOCK))
            return 1 + sum(file.read(size).count(b"\n") for size in sizes)

    @cached_property
    def head(self) -> str:
        """The start of the text, by which readers recognise their format."""
        if self.is_workbook:
            return ""
        with closing(self._blocks()) as blocks:
            return next(blocks, "")

    @cached_property
    def _line_end(self) -> str:
        end = "\r" if "\n" not in self.head and "\r" in self.head[:-1] else "\n"
        # Counting is far quicker than parsing, so too many lines are refused before that.
        if self.size > limits.LINES and sum(b.count(end) for b in self._blocks()) > limits.LINES:
            raise self.error(None, f"a file may have {limits.LINES:,} lines at most.")
        return end

    def lines(self) -> Iterator[str]:
        """Only LF or CRLF ends a line, or CR in a file that has no LF: never U+2028."""
        end = self._line_end
        pieces: list[str] = []
        for block in self._blocks():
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
        if self.is_workbook:
            return False
        # The name counts too, so that broken JSON is refused instead of being scored as text.
        named = self.name.suffix.lower() in (".json", ".jsonl", ".ndjson")
        return named or bool(_JSON_START.match(self.head[:2000]))

    @cached_property
    def _document(self) -> list[msgspec.Raw] | None:
        """The records of a file that is one JSON value. None for JSON Lines."""
        first, _, rest = self.head.strip().replace("\r", "\n").partition("\n")
        is_one_value = first.startswith("[") or (
            first.startswith("{")
            and rest
            and not rest.lstrip().startswith('{"')
            and not first.rstrip().endswith(("}", "},"))
        )
        if not is_one_value:
            return None
        self.require_fits_in_memory()
        data = b"".join(block.encode() for block in self._blocks())
        self.require_few_cells(data.count(b","))
        try:
            found = msgspec.json.decode(data, type=list[msgspec.Raw] | dict[str, msgspec.Raw])
        except JSON_ERRORS as error:
            at = re.search(r"byte (\d+)", str(error))
            line = data.count(b"\n", 0, int(at[1])) + 1 if at else None
            raise self.json_error(line, error) from None
        self.unit = "record"
        return found if isinstance(found, list) else [msgspec.Raw(data)]

    def raw_records(self) -> Iterator[tuple[int, str | msgspec.Raw]]:
        """Each line of JSON Lines, or each item of a JSON array, undecoded and with its number."""
        if self._document is not None:
            return enumerate(self.paced(self._document), 1)
        return (pair for pair in enumerate(self.lines(), 1) if pair[1] and not pair[1].isspace())

    def records(self, shape: Any = Any) -> Iterator[tuple[int, Any]]:
        """Decoded as `shape`. Untyped decimals stay text, since `1.10` may be an id."""
        decode = msgspec.json.Decoder(shape, float_hook=str).decode
        for number, raw in self.raw_records():
            try:
                yield number, decode(raw)
            except JSON_ERRORS as error:
                raise self.json_error(number, error) from None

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
