"""CSV and TSV, and telling them from plain text."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from evalsite.corpus import limits
from evalsite.corpus.headers import ROWS_SEARCHED, Header, find_header
from evalsite.corpus.source import Source

Grid = list[tuple[int, list[str]]]

_SEPARATORS = "\t,;|"  # a tab comes first, so a single column keeps its commas
_NAMES_ONLY = re.compile(r'("?[^\W\d][\w.-]*"?)([,;|]"?[^\W\d][\w.-]*"?)+')


def read_delimited(source: Source) -> Grid | None:
    """The rows from the header on, each with its line number. None for plain text."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))
    top = list(islice(source.lines(), ROWS_SEARCHED))
    found = [
        (header, separator)
        for separator in _SEPARATORS
        if (header := find_header([_loose_cells(line, separator) for line in top], source))
    ]
    if not found:
        return None
    header, separator = max(found, key=lambda pair: (*pair[0][:2], -pair[0].position))
    if source.name.suffix.lower() not in (".csv", ".tsv") and not _is_table(header, top):
        return None

    def lines() -> Iterator[tuple[int, str]]:
        return islice(enumerate(source.lines(), 1), header.position, None)

    grid: Grid = []
    number = header.position + 1
    reader = _reader((line + "\n" for _, line in lines()), separator, strict=True)
    try:
        for row in reader:
            end = header.position + reader.line_num
            if end > number and separator == "\t" and any("\t" in c and "\n" in c for c in row):
                break  # an opening quote has swallowed rows, up to some later quote
            grid.append((number, row))
            number = end + 1
        else:
            return grid
    except csv.Error:
        pass
    # Many programs write TSV with no quoting at all. Full rows throughout show that this one did.
    if separator == "\t":
        grid = [(n, line.split("\t")) for n, line in lines()]
        if len({len(row) for _, row in grid if "".join(row).strip()}) == 1:
            return grid
    raise source.error(
        number,
        "a double quote is not closed, or a cell holds a bare line break. Put such text in "
        'double quotes, and write a quote inside it twice ("").',
    )


def _reader(lines: Iterable[str], separator: str, strict: bool) -> "csv.Reader":  # type: ignore[name-defined]
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != "\t", strict=strict)


def _loose_cells(line: str, separator: str) -> list[str]:
    return next(_reader([line[:20_000].replace("\r", " ")], separator, strict=False), [])


def _is_table(header: Header, top: list[str]) -> bool:
    """Whether a file that isn't named as a table is one. Sentences have commas too."""
    filled = [line for line in top if line.strip()]
    first = top[header.position].strip()
    return (
        header.known > 1
        or (len(filled) > 1 and all("\t" in line.strip() for line in filled))
        or (first == filled[0].strip() and bool(_NAMES_ONLY.fullmatch(first)))
        or (header.position == 0 and header.known == 1 and "\t" in first)
        or top[0].strip().lower() in ("reference", "response")
    )
