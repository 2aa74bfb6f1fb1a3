"""CSV, TSV, xlsx, JSON and JSON Lines as one kind of table, whose cells stay text."""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from typing import Any

import msgspec

from evalsite.corpus import delimited, limits
from evalsite.corpus.columns import KNOWN_KEYS, ColumnsNeeded, Fields, candidates, key
from evalsite.corpus.source import Source


class Table:
    def __init__(
        self, source: Source, header: list[str], numbers: Sequence[int], rows: list[Any]
    ) -> None:
        """A row is a JSON object, or a list that is at least as long as the header."""
        if len(header) > limits.COLUMNS:
            raise source.error(None, f"a table may have {limits.COLUMNS:,} columns at most.")
        source.require_few_cells(len(header) * len(rows))
        self.source = source
        self.header = header
        self.numbers = numbers
        self.rows = rows
        # Where a table of one column had empty rows: among outputs, those are empty outputs.
        self.blank_numbers: Sequence[int] = ()

    def cells(self, position: int | None) -> list[Any]:
        """A column as it was written. JSON may hold lists, numbers and None there."""
        if position is None:
            return [""] * len(self.rows)
        if self.rows and isinstance(self.rows[0], dict):
            name = self.header[position]
            return [row.get(name) for row in self.rows]
        return [row[position] for row in self.rows]

    def texts(self, position: int | None) -> list[str]:
        """A column of single values, without the spaces around them."""
        cells = self.cells(position)
        try:
            return list(map(str.strip, cells))
        except TypeError:
            return [self.text(*pair, position).strip() for pair in enumerate(cells)]

    def text(self, row: int, cell: Any, position: int | None) -> str:
        if isinstance(cell, list | dict):
            name = self.header[position or 0]
            raise self.source.error(self.numbers[row], f"'{name}' must be one value, not several.")
        return "" if cell is None else str(cell)

    def locate(
        self,
        fields: Fields,
        required: Collection[str],
        chosen: Mapping[str, str],
        option: str = "--column",
    ) -> dict[str, int]:
        """The position of each field that has a column. Asks where that isn't clear."""
        self._refuse_spilled_cells()
        if unknown := [field for field in chosen if field not in fields]:
            known = ", ".join(fields)
            raise self.source.error(None, f"'{unknown[0]}' is not a field. Choose from: {known}.")
        claims = candidates(self.header, fields, chosen)
        found = {field: positions[0] for field, positions in claims.items() if len(positions) == 1}
        for field in fields:
            if len(claims[field]) > 1:
                names = " and ".join(f"'{self.header[i]}'" for i in claims[field])
                problem = f"the {field} could be in {names}."
            elif field not in found and (field in required or chosen.get(field)):
                wanted = f"named '{chosen[field]}'" if chosen.get(field) else f"for the {field}"
                problem = f"there is no column {wanted}. It has: {', '.join(self.header)[:300]}."
            else:
                continue
            raise ColumnsNeeded(
                f"{self.source.name}: {problem} Name the right column '{field}' in a header row, "
                f"or choose it with {option} {field}=NAME.",
                str(self.source.name),
                self.header,
                self._preview(),
                list(fields),
                list(required),
                {field: self.header[position] for field, position in found.items()},
            )
        return found

    def _preview(self) -> list[list[str]]:
        top = Table(self.source, self.header, self.numbers, self.rows[:5])
        rows = zip(*map(top.cells, range(len(self.header))), strict=True)
        return [[_shown(cell)[:200] for cell in row] for row in rows]

    def _refuse_spilled_cells(self) -> None:
        width = len(self.header)
        if max(map(len, self.rows), default=0) <= width:
            return
        for number, row in zip(self.numbers, self.rows, strict=True):
            if "".join(row[width:]).strip():
                raise self.source.error(number, delimited.SPILLED)


def _shown(cell: Any) -> str:
    if isinstance(cell, list | dict):
        return msgspec.json.encode(cell).decode()
    return "" if cell is None else str(cell)


def read_table(source: Source) -> Table | None:
    """None where the file is plain text. Readers may ask in turn: the file is parsed once."""
    if "table" not in source.cache:
        source.require_fits_in_memory()
        source.cache["table"] = _from_json(source) if source.is_json else _from_grid(source)
    return source.cache["table"]


def _from_json(source: Source) -> Table:
    numbers, rows = [], []
    for number, record in source.records():
        numbers.append(number)
        rows.append(record)
    if len(rows) == 1 and isinstance(rows[0], dict) and (inner := _wrapped_rows(rows[0])):
        source.unit = "record"
        numbers, rows = list(range(1, len(inner) + 1)), inner
    if not rows:
        raise source.error(None, "the file is empty.")
    kinds = set(map(type, rows))
    if kinds == {str}:
        # A list of bare strings: `response` is a usual name in datasets and in outputs alike.
        return Table(source, ["response"], numbers, [[text] for text in rows])
    if kinds != {dict}:
        number = next(n for n, row in zip(numbers, rows, strict=True) if not isinstance(row, dict))
        raise source.error(number, "expected a JSON object, with a key for each column.")
    return Table(source, list(dict.fromkeys(chain.from_iterable(rows))), numbers, rows)


def _wrapped_rows(record: dict[str, Any]) -> list[Any] | None:
    """The rows of one object: `{"data": [...]}`, a list per column, or a text per id."""
    for name in ("data", "rows", "records", "examples", "items", "results"):
        rows = record.get(name)
        if isinstance(rows, list) and rows and isinstance(rows[0], dict):
            return rows
    values = record.values()
    if all(isinstance(value, list) for value in values) and len(set(map(len, values))) == 1:
        return [dict(zip(record, row, strict=True)) for row in zip(*values, strict=True)]
    if all(isinstance(text, str) and re.search(r"\d", name) for name, text in record.items()):
        is_numbered_columns = any(key(name).rstrip("0123456789") in KNOWN_KEYS for name in record)
        return (
            None if is_numbered_columns else [{"id": k, "response": v} for k, v in record.items()]
        )
    return None


def _from_grid(source: Source) -> Table | None:
    if source.is_workbook:
        from evalsite.corpus.workbooks import read_sheet

        grid = read_sheet(source)
    elif (found := delimited.read_delimited(source)) is not None:
        grid = found
    else:
        return None
    (_, header), *body = grid
    header = [name.strip() for name in header]
    while header and not header[-1]:
        header.pop()
    source.require_few_cells(len(header) * len(body))
    numbers, rows = [], []
    for number, row in body:
        if (row and row[0].strip()) or "".join(row).strip():
            numbers.append(number)
            lacking = len(header) - len(row)
            rows.append(row if lacking <= 0 else (*row, *[""] * lacking))
    table = Table(source, header, numbers, rows)
    if len(header) == 1:
        table.blank_numbers = sorted({number for number, _ in body}.difference(numbers))
    return table
