"""What calamine doesn't tell of an OpenDocument spreadsheet: its size, and its merged cells."""

import zipfile
from typing import NamedTuple
from xml.parsers import expat

SIGNATURE = b"mimetypeapplication/vnd.oasis.opendocument"
SPREADSHEET = SIGNATURE + b".spreadsheet"

Corner = tuple[int, int]  # a row and a column, from 0


class Outline(NamedTuple):
    cells: int  # in the rectangles that the sheets' values span
    merged: dict[str, list[tuple[Corner, Corner]]]  # by sheet


def outline_of(archive: zipfile.ZipFile) -> Outline:
    """One element may stand for a million equal cells, so the file's size shows nothing."""
    parser, walk = expat.ParserCreate(), _Walk()
    parser.StartElementHandler = walk.enter
    try:
        with archive.open("content.xml") as content:
            parser.ParseFile(content)
    except (expat.ExpatError, KeyError, ValueError) as error:
        raise zipfile.BadZipFile(error) from None
    return Outline(walk.cells + walk.height * walk.width, walk.merged)


class _Walk:
    def __init__(self) -> None:
        self.merged: dict[str, list[tuple[Corner, Corner]]] = {}
        self.sheet = ""
        self.cells = self.height = self.width = 0
        self.row = self.next_row = self.column = 0

    def enter(self, tag: str, attributes: dict[str, str]) -> None:
        def number(name: str) -> int:
            return max(1, int(attributes.get(f"table:number-{name}", 1)))

        if tag == "table:table":
            self.sheet = attributes.get("table:name", "")
            self.cells += self.height * self.width
            self.height = self.width = self.next_row = 0
        elif tag == "table:table-row":
            self.row, self.column = self.next_row, 0
            self.next_row += number("rows-repeated")
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            first = self.row, self.column
            if (rows := number("rows-spanned")) > 1:
                last = self.row + rows - 1, self.column + number("columns-spanned") - 1
                self.merged.setdefault(self.sheet, []).append((first, last))
            self.column += number("columns-repeated")
            if any(name.startswith("office:") or name == "table:formula" for name in attributes):
                self.height, self.width = self.next_row, max(self.width, self.column)
