"""The table in an xlsx workbook."""

import re
import zipfile
from pathlib import Path

from evalsite.corpus import limits
from evalsite.corpus.archives import DAMAGE
from evalsite.corpus.delimited import Grid
from evalsite.corpus.headers import ROWS_SEARCHED, find_header
from evalsite.corpus.source import Source

_CELL = re.compile(rb"""\br=["']([A-Za-z]+)(\d{1,9})""")


def is_workbook(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return "xl/workbook.xml" in archive.namelist()
    except (OSError, *DAMAGE):
        return False  # unpacking it will name the damage


def read_sheet(source: Source) -> Grid:
    """The rows, from the header on, of the one sheet that has the most familiar header."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        _check_size(source)
        with source.path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
        sheets = {
            name: [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False)]
            for name in workbook.sheet_names
            if (sheet := workbook.get_sheet_by_name(name, load_merged_cells=False)).height
        }
    except (CalamineError, OSError, RuntimeError, *DAMAGE) as error:
        raise source.error(None, f"the workbook is damaged ({error}). Save it again.") from None
    headers = {
        name: header
        for name, rows in sheets.items()
        if (header := find_header(rows[:ROWS_SEARCHED], source))
    }
    if not headers:
        raise source.error(None, "the workbook is empty.")
    most = max(header.known for header in headers.values())
    names = [name for name, header in headers.items() if header.known >= min(most, 2)]
    if len(names) > 1:
        raise source.error(
            None, f"the sheets {', '.join(names)} all hold tables. Save each as a file of its own."
        )
    return list(enumerate(sheets[names[0]], 1))[headers[names[0]].position :]


def _text(cell: object) -> str:
    # A sheet has only floats, and shows 15 digits of them.
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)


def _check_size(source: Source) -> None:
    """calamine allocates a sheet's whole rectangle, so one far cell could exhaust memory."""
    cells = 0
    with zipfile.ZipFile(source.path) as archive:
        # zipfile stops at the declared size, and fails the checksum if there was more.
        if sum(info.file_size for info in archive.infolist()) > limits.DOCUMENT_BYTES:
            limit = limits.in_words(limits.DOCUMENT_BYTES)
            raise source.error(None, f"the workbook unpacks to more than the limit of {limit}.")
        for info in archive.infolist():
            if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile("unusual compression")
            height = width = 0
            with archive.open(info) as part:
                tail = b""
                while chunk := part.read(1024**2):
                    if found := _CELL.findall(tail + chunk):
                        letters, digits = zip(*found, strict=True)
                        height = max(height, *map(int, digits))
                        width = max(width, *map(_column_number, set(letters)))
                    tail = chunk[-32:]
            cells += height * width
    if cells > limits.TABLE_CELLS:
        raise source.error(
            None,
            f"the sheets span more than {limits.TABLE_CELLS:,} cells. "
            "Delete stray cells far from the table, or save it as CSV.",
        )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters.upper()[:-8:-1]))
