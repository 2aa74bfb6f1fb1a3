"""The start of a file as a small file of its own, which a page can read again at every change."""

import io

import msgspec

from evalsite.corpus.source import Source
from evalsite.errors import InputError

ROWS = 40
BYTES = 96 * 1024
_CELL_CHARACTERS = 2_000


def sample_of(source: Source) -> bytes:
    """Empty where the file can't be opened at all."""
    try:
        if source.is_workbook:
            return _of_workbook(source)
        if source.is_parquet or (source.is_decodable and source.is_json):
            return _of_records(source)
        return _of_text(source)
    except (InputError, OSError):
        return b""


def _of_text(source: Source) -> bytes:
    """Whole rows, in the file's own code page. Unicode text is all written as UTF-8."""
    with source.path.open("rb") as file:
        start = file.read(BYTES)
    if source.unicode_form != "utf-8":
        start = start.decode(source.unicode_form, "ignore").encode()
    if source.size <= BYTES:
        return start
    lines = start.splitlines(keepends=True)[:-1]
    quotes = whole = 0
    for count, line in enumerate(lines, 1):
        quotes += line.count(b'"')
        whole = whole if quotes % 2 else count
    return b"".join(lines[: whole or None])


def _of_records(source: Source) -> bytes:
    table = source.cache.get("records", source.cache.get("table"))
    if table is None:
        return b""
    top = table.take(range(min(ROWS, len(table))))
    columns = [top.cells(position) for position in range(len(top.header))]
    sample = b""
    for row in zip(*columns, strict=True):
        if len(sample) < BYTES:
            sample += msgspec.json.encode(dict(zip(top.header, row, strict=True))) + b"\n"
    return sample


def _of_workbook(source: Source) -> bytes:
    from xlsxwriter import Workbook

    from evalsite.corpus.workbooks import open_sheets

    with Workbook(file := io.BytesIO(), {"in_memory": True}) as workbook:
        for name, sheet in list(open_sheets(source).items())[:50]:
            # xlsxwriter refuses some names that other programs allow.
            page = workbook.add_worksheet()
            page.name = name
            for row, cells in enumerate(sheet.rows[:ROWS]):
                for column, text in enumerate(cells):
                    if text:
                        page.write_string(row, column, text[:_CELL_CHARACTERS])
    return file.getvalue()
