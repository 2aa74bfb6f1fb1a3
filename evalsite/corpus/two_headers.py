"""A table may name its columns in two rows, with each system's name above its criteria."""

import re
from itertools import accumulate, takewhile

from evalsite.corpus.questions import ColumnsNeeded
from evalsite.corpus.table import Table

HEADERS = "headers"  # The setting with the number of rows that name the columns.


def with_joined_names(table: Table) -> Table:
    """The names become `UPPER/LOWER`. A merged cell has its text only in its first column."""
    if (said := table.source.columns.get(HEADERS, "")) not in ("", "1", "2"):
        raise table.source.ask(f"'{HEADERS}' must be 1 or 2.")
    if said != "2" or len(table) < 2 or table.owners is not None:  # Sheets are joined, then pooled.
        return table
    positions, (lower, third) = range(len(table.header)), table.preview()[:2]
    upper = accumulate(table.names, _filled)
    names = [
        "/".join(filter(None, [above, below.strip()])) if below.strip() else own
        for own, above, below in zip(table.names, upper, lower, strict=True)
    ]
    # pandas names the columns of its index in a third row, which has no ratings.
    index = list(takewhile(str.strip, third))
    has_index = len(index) < len(third) and not any(third[len(index) :])
    if has_index := has_index and not re.search(r"\d", "".join(index)):
        names[: len(index)] = index
    rest = table.take(range(1 + has_index, len(table)))
    if (note := "The next row names the columns too.") not in table.source.reading.notes:
        table.source.reading.notes.append(note)
    return Table(table.source, names, list(map(rest.cells, positions)), rest.numbers)


def _filled(before: str, name: str) -> str:
    return name or before


def question(table: Table) -> ColumnsNeeded | None:
    """For columns of numbers whose names repeat or are empty, as a second row tells them apart."""
    names, header_row = table.names, table.source.reading.header_row
    if not header_row or table.source.columns.get(HEADERS):
        return None
    alike = [at for at, name in enumerate(names) if at and (not name or names.count(name) > 1)]
    numeric = [at for at in alike if table.is_numeric(at)]
    has_words_below = any(str(table.cells(at, 1)[0])[:1].isalpha() for at in numeric)
    if not has_words_below and (header_row == 1 or len(numeric) < 2):
        return None
    is_of_index = not any(names[at] for at in numeric) and header_row > 2
    upper = header_row if has_words_below else header_row - 1 - is_of_index
    asked = table.source.ask(
        f"the columns seem to be named in two rows, {upper} and {upper + 1}.",
        f"If so, add --header-row {upper} --column {HEADERS}=2.",
    )
    asked.header_row, table.found[HEADERS] = upper, "2"
    return asked
