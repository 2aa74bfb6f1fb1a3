"""The table in a workbook, as xlsx or ods."""

import re
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

from evalsite.corpus import limits
from evalsite.corpus.archives import DAMAGE
from evalsite.corpus.grids import table_of_rows
from evalsite.corpus.headers import ROWS_SEARCHED, find_header
from evalsite.corpus.open_document import Outline, outline_of
from evalsite.corpus.pooling import ALL_SHEETS, SHEET_COLUMN, pooled, unlike_the_first
from evalsite.corpus.questions import option
from evalsite.corpus.reading import some
from evalsite.corpus.source import Source
from evalsite.corpus.table import Table
from evalsite.corpus.two_headers import with_joined_names

_CELL = re.compile(rb"""\br=["']([A-Za-z]+)(\d{1,9})""")
# Any number format other than General (0) and Text (49).
_NUMBER_FORMAT = re.compile(rb"""<(?:\w+:)?xf\b[^>]*numFmtId=["'](?!0["']|49["'])""")

# The column and row of a formula whose stored result is nothing (openpyxl) or 0 (XlsxWriter).
_NO_RESULT = re.compile(rb'<c r="([A-Z]+)(\d{1,9})"[^<>]*><f[^<>]*>[^<]*</f><v ?(?:/>|>0?</v>)')


class Sheet(NamedTuple):
    rows: list[list[str]]
    values: list[list[Any]]  # the same cells, as numbers, dates and texts
    is_hidden: bool


def is_workbook(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return "xl/workbook.xml" in archive.namelist() or _is_ods(archive)
    except (OSError, *DAMAGE):
        return False  # unpacking it will name the damage


def _is_ods(archive: zipfile.ZipFile) -> bool:
    names = set(archive.namelist())
    return names >= {"mimetype", "content.xml"} and "xl/workbook.xml" not in names


def read_sheet(source: Source) -> Table:
    """The table in the chosen sheets, or else in the only one that has a familiar header."""
    sheets, reading = open_sheets(source), source.reading
    names = _choose_sheets(source, sheets)
    tables = {name: _table_in(source, name, sheets[name]) for name in names}
    is_all = source.choices.get("sheet") == ALL_SHEETS
    reading.sheet = ALL_SHEETS if is_all else ",".join(names)
    table = _pooled(source, tables, is_all) if len(names) > 1 else tables[names[0]]
    if others := [other for other in sheets if other not in names]:
        reading.notes.append(f"Other sheets passed over: {some(others)}.")
    table.other_sheets = [other for other in others if not sheets[other].is_hidden]
    del source.cache["sheets"]
    return table


def _pooled(source: Source, tables: dict[str, Table], must_be_alike: bool) -> Table:
    """A sheet with other columns may be a summary of the rest."""
    names, tables = list(tables), {name: with_joined_names(own) for name, own in tables.items()}
    if must_be_alike and (odd := unlike_the_first(tables)):
        raise source.ask(
            f"'{names[0]}' has other columns than {some(odd)}.",
            "Name the sheets to pool, as in --sheet NAME,NAME.",
        )
    source.reading.notes.append(f"The sheets {some(names, 20)} are pooled.")
    return pooled(source, tables, SHEET_COLUMN, names)


def _table_in(source: Source, name: str, sheet: Sheet) -> Table:
    searched = ROWS_SEARCHED + (source.choices.get("header_row") or 0)
    header = find_header(sheet.rows[:searched], source)
    if header is None or header.position >= len(sheet.rows):
        raise source.ask(f"the sheet '{name}' has no header in its first {searched} rows.")
    source.reading.header_row = start = header.position + 1
    names = sheet.rows[header.position] if start else []
    table = table_of_rows(source, names, range(start + 1, len(sheet.rows) + 1), sheet.rows[start:])
    plain = (str, bool) if _has_number_formats(source) else (str, bool, int, float)
    for number, values in enumerate(sheet.values[start:], start + 1):
        for position, value in enumerate(values):
            if not isinstance(value, plain):
                table.formatted.setdefault(position, []).append(number)
    table.uncalculated = _uncalculated(source, table)
    return table


def _choose_sheets(source: Source, sheets: dict[str, Sheet]) -> list[str]:
    flag = option(source.kind, "sheet")
    advice = f"Choose one with {flag} NAME. "
    advice += f"To pool them, add {flag} '{ALL_SHEETS}', or {flag} NAME,NAME."
    chosen = source.choices.get("sheet", "")
    if chosen not in ("", ALL_SHEETS):
        spelt = {name.strip().casefold(): name for name in reversed(sheets)}
        is_list = chosen.strip().casefold() not in spelt
        typed = [one.strip() for one in (chosen.split(",") if is_list else [chosen])]
        if lacking := [one for one in typed if one.casefold() not in spelt]:
            problem = f"no sheet is named '{lacking[0]}'. It has {some(list(sheets))}."
            raise source.ask(problem, advice)
        return list(dict.fromkeys(spelt[one.casefold()] for one in typed))
    shown = {name: sheet for name, sheet in sheets.items() if not sheet.is_hidden} or sheets
    known = {
        name: min(header.known, 2)
        for name, sheet in shown.items()
        if (header := find_header(sheet.rows[:ROWS_SEARCHED], source))
    }
    if not known:
        raise source.error(None, "the workbook is empty.")
    names = [name for name in known if known[name] == max(known.values())]
    if len(names) > 1 and not chosen:
        raise source.ask(f"the sheets {some(names, 20, quote='')} all hold tables.", advice)
    return names


def open_sheets(source: Source) -> dict[str, Sheet]:
    """Those that are not empty, by name."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    if "sheets" in source.cache:
        return source.cache["sheets"]
    sheets = {}
    try:
        outline = _outline(source)
        is_xlsx = source.reading.format == "xlsx"
        with source.path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
        for about in workbook.sheets_metadata:
            if about.typ != SheetTypeEnum.WorkSheet:
                continue
            if (sheet := workbook.get_sheet_by_name(about.name, load_merged_cells=is_xlsx)).height:
                values = sheet.to_python(skip_empty_area=False)
                merged = sheet.merged_cell_ranges if is_xlsx else outline.merged.get(about.name)
                _fill_merged(values, merged or [])
                rows = [list(map(_text, row)) for row in values]
                sheets[about.name] = Sheet(rows, values, about.visible != SheetVisibleEnum.Visible)
    except (CalamineError, OSError, RuntimeError, *DAMAGE) as error:
        raise source.error(None, f"the workbook is damaged ({error}). Save it again.") from None
    source.cache["sheets"] = sheets
    return sheets


def _fill_merged(values: list[list[Any]], ranges: list[Any]) -> None:
    """A cell that is merged down a column, such as a dialogue's id, belongs to each of its rows."""
    left_to_fill = len(values) * len(values[0])  # ranges that overlap must not take for ever
    for (top, left), (bottom, right) in ranges:
        if left == right < len(values[0]) and left_to_fill > 0:
            for row in values[top + 1 : bottom + 1]:
                row[left] = values[top][left]
                left_to_fill -= 1


def _text(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    # A sheet has only floats, and shows 15 digits of them.
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)


def _uncalculated(source: Source, table: Table) -> list[int]:
    """The columns of formulas that a script wrote. They have no results until a spreadsheet
    program has calculated them, and saving there clears the workbook's request to do so."""
    if "formulas" not in source.cache:
        source.cache["formulas"] = _formulas_without_results(source)
    rows: dict[int, set[int]] = source.cache["formulas"]
    # The formulas may be another sheet's, so this sheet's cells must bear them out.
    return [
        position
        for position in sorted(rows.keys() & range(len(table.header)))
        if 2 * len(rows[position].intersection(table.numbers)) > len(table)
        and set(table.cells(position)) <= {"", "0"}
    ]


def _formulas_without_results(source: Source) -> dict[int, set[int]]:
    """Their rows by their columns, in all the sheets together."""
    rows: dict[int, set[int]] = {}
    with zipfile.ZipFile(source.path) as archive:
        if _is_ods(archive) or b'fullCalcOnLoad="1"' not in archive.read("xl/workbook.xml"):
            return {}
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                for cell in _NO_RESULT.finditer(archive.read(name)):
                    rows.setdefault(_column_number(cell[1]) - 1, set()).add(int(cell[2]))
    return rows


def _has_number_formats(source: Source) -> bool:
    with zipfile.ZipFile(source.path) as archive:
        if _is_ods(archive):
            return True  # Each of its cells may have a format of its own.
        styles = archive.read("xl/styles.xml") if "xl/styles.xml" in archive.namelist() else b""
    return bool(_NUMBER_FORMAT.search(styles.partition(b"cellXfs")[2]))


def _outline(source: Source) -> Outline:
    """calamine allocates a sheet's whole rectangle, so one far cell could exhaust memory."""
    with zipfile.ZipFile(source.path) as archive:
        parts = archive.infolist()
        # zipfile stops at the declared size, and fails the checksum if there was more.
        if sum(info.file_size for info in parts) > limits.DOCUMENT_BYTES:
            limit = limits.in_words(limits.DOCUMENT_BYTES)
            raise source.error(None, f"the workbook unpacks to more than the limit of {limit}.")
        if {info.compress_type for info in parts} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
            raise zipfile.BadZipFile("unusual compression")
        if _is_ods(archive):
            source.reading.format, outline = "ods", outline_of(archive)
        else:
            cells = sum(_cells_spanned(archive, info) for info in parts)
            source.reading.format, outline = "xlsx", Outline(cells, {})
    if outline.cells > limits.TABLE_CELLS:
        raise source.error(
            None,
            f"the sheets span more than {limits.TABLE_CELLS:,} cells. "
            "Delete stray cells far from the table, or save it as CSV.",
        )
    return outline


def _cells_spanned(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> int:
    height = width = 0
    with archive.open(info) as part:
        tail = b""
        while chunk := part.read(1024**2):
            if found := _CELL.findall(tail + chunk):
                letters, digits = zip(*found, strict=True)
                height = max(height, *map(int, digits))
                width = max(width, *map(_column_number, set(letters)))
            tail = chunk[-32:]
    return height * width


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters.upper()[:-8:-1]))
