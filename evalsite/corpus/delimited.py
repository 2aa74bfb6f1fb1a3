"""CSV and TSV, and telling them from plain text."""

import csv
import re
from collections.abc import Sequence
from itertools import islice

from evalsite.corpus import limits
from evalsite.corpus.headers import ROWS_SEARCHED, Header, find_header
from evalsite.corpus.source import Source

Grid = Sequence[tuple[int, Sequence[str]]]

SPILLED = (
    "the row has more cells than the header. "
    "Name every column, and put text that holds the separator in double quotes."
)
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
    is_named_so = source.name.suffix.lower() in (".csv", ".tsv")
    if not is_named_so and not _is_table(header, separator, top):
        return None
    grid, stuck_at = _quoted_rows(source, header.position, separator)
    if not stuck_at:
        if separator == ",":
            _refuse_shifted_rows(source, grid)
        return grid
    # Many programs write TSV with no quoting at all. Full rows throughout show that this one did.
    if separator == "\t":
        lines = islice(enumerate(source.lines(), 1), header.position, None)
        grid = [(number, line.split("\t", limits.COLUMNS)) for number, line in lines]
        if len({len(row) for _, row in grid if "".join(row).strip()}) == 1:
            return grid
    raise source.error(
        stuck_at,
        "a double quote is not closed, or a cell holds a bare line break. Put such text in "
        'double quotes, and write a quote inside it twice ("").',
    )


def _quoted_rows(source: Source, skipped: int, separator: str) -> tuple[Grid, int]:
    """The rows, and the line on which the quoting stopped making sense, or 0."""
    lines = (line + "\n" for line in islice(source.lines(), skipped, None))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    grid: list[tuple[int, Sequence[str]]] = []
    number, cells = skipped + 1, 0
    try:
        for row in reader:
            end = skipped + reader.line_num
            if end > number and separator == "\t" and any("\t" in c and "\n" in c for c in row):
                return grid, number  # an opening quote has swallowed rows, up to some later quote
            source.require_few_cells(cells := cells + len(row))
            grid.append((number, tuple(row)))  # the garbage collector soon stops visiting tuples
            number = end + 1
    except csv.Error:
        return grid, number
    return grid, 0


def _refuse_shifted_rows(source: Source, grid: Grid) -> None:
    """An unquoted comma shifts a row's cells, and an empty last column would hide that."""
    width = len(grid[0][1])
    if any(len(row) == width for _, row in islice(grid, 1, None)):
        for number, row in grid:
            if len(row) > width and row[width - 1].strip():
                raise source.error(number, SPILLED)


def _loose_cells(line: str, separator: str) -> list[str]:
    text = line[:20_000].replace("\r", " ")
    return next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])


def _is_table(header: Header, separator: str, top: list[str]) -> bool:
    """Whether a file that isn't named as a table is one. Sentences have commas too."""
    if top[0].strip().lower() in ("reference", "response"):
        return True
    filled = [line.strip() for line in top if line.strip()]
    if len(filled) > 1 and all("\t" in line for line in filled):
        return True
    names, *rows = (line for line in top[header.position :] if line.strip())
    if header.width < 2 or not all(separator in row for row in rows[:2]):
        return False
    is_first = names.strip() == filled[0]
    return header.known > 1 or (is_first and bool(header.known or _NAMES_ONLY.fullmatch(names)))
