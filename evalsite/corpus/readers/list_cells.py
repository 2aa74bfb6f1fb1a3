"""Columns of lists that a program printed in a form that can't be read back.

DuckDB, Spark and PostgreSQL leave some or all of a list's texts without quotes. The text
alone doesn't show which program wrote it, and so whether a comma ends an item.
"""

import re
from collections.abc import Callable
from itertools import accumulate
from typing import Any, TypeVar

from evalsite.corpus import cells
from evalsite.corpus.table import Table, converted
from evalsite.errors import InputError

T = TypeVar("T")

LISTS = "lists"  # The setting that says what the lists in a table's cells are.

_ENCLOSED = re.compile(r"\[.*\]|\{.*\}|c?\(.*\)", re.DOTALL)
_OBJECT = re.compile(r"""\{\s*("[^"]*"|'[^']*'|\w+)\s*:""")
_CLOSING = {"[": "]", "{": "}", "(": ")"}


def said_of_lists(table: Table) -> str:
    if (said := table.source.columns.get(LISTS, "").lower()) not in ("", "join", "apart", "text"):
        raise table.source.ask(f"'{LISTS}' must be join, apart or text.")
    return said


def cells_with_lists(table: Table, position: int | None, mark: str = "") -> list[Any]:
    """A column's cells, of which the lists may already be parsed. A list that can't be read back
    is refused. The caller will cut the texts at `mark`."""
    written = table.cells(position)
    top = list(filter(None, written[:100]))
    if position is None or 2 * sum(map(_is_enclosed, top)) <= len(top):
        return written
    # In JSON a text that looks like a list may be an answer, so the caller decides on those.
    read, has_lists = written, False
    if not table.source.is_json:
        read = converted(table, written, cells.listed)
        has_lists = any(cell and isinstance(cell, list) for cell in read)
    if said_of_lists(table) == "text":
        return read
    for number, cell in zip(table.numbers, read, strict=True):
        if _is_enclosed(cell) and _is_unreadable(cell.strip(), has_lists, mark):
            error = table.source.error(
                number,
                f"'{table.header[position]}' holds a list that is neither JSON nor Python's, so "
                "its texts can't be told apart. Save the table as Parquet or JSON Lines, or "
                "write the lists as JSON, as with to_json() in SQL.",
            )
            advice = f"If the brackets belong to the text, add --column {LISTS}=text."
            raise table.source.ask(str(error), advice, whole=True)
    return read


def optional_column(
    table: Table, field: str, position: int | None, convert: Callable[[Any], T], mark: str = ""
) -> list[T]:
    """The values of a field, such as the acts, that a dataset can do without."""
    written = cells_with_lists(table, position, mark)
    try:
        return converted(table, written, convert)
    except InputError as error:
        advice = f"To do without '{table.header[position or 0]}', add --column {field}=."
        raise table.source.ask(str(error), advice, whole=True) from None


def _is_enclosed(cell: Any) -> bool:
    return isinstance(cell, str) and bool(_ENCLOSED.fullmatch(cell.strip()))


def _is_unreadable(cell: str, has_lists: bool, mark: str) -> bool:
    if has_lists and cell.startswith("["):
        return True
    is_printed = "," in cell and cell[0] != "(" and not _OBJECT.match(cell) and _is_one_group(cell)
    return (is_printed or _is_cut_open(cell, mark)) and not isinstance(cells.listed(cell), list)


def _is_one_group(cell: str) -> bool:
    """Whether the first bracket closes only at the end, unlike that of `[name] is at [place]`."""
    opening = cell.removeprefix("c")[0]
    brackets = re.findall(f"[{re.escape(opening + _CLOSING[opening])}]", cell[:-1])
    return all(accumulate(1 if bracket == opening else -1 for bracket in brackets))


def _is_cut_open(cell: str, mark: str) -> bool:
    """Whether the first part would keep the list's opening bracket."""
    first = cell.partition(mark)[0] if mark and mark in cell else ""
    return sum(map(first.count, "[{(")) > sum(map(first.count, "]})"))
