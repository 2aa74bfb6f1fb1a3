"""Finding the header among the first rows of a sheet or of delimited text."""

from collections.abc import Sequence
from typing import NamedTuple

from evalsite.corpus.columns import KNOWN_KEYS, key
from evalsite.corpus.source import Source

ROWS_SEARCHED = 30


class Header(NamedTuple):
    """Ordered by how surely the row is a header."""

    known: int
    width: int
    position: int


def find_header(rows: Sequence[Sequence[str]], source: Source) -> Header | None:
    """The row with the most familiar names, provided that only titles and comments are above."""
    familiar = KNOWN_KEYS | {key(name) for name in source.columns.values() if name}
    best = None
    widest = 0
    after_gap = False
    for position, row in enumerate(rows):
        cells = [cell for cell in row if cell.strip()]
        if not cells or cells[0].startswith(("# ", "sep=")):
            after_gap = True
            continue
        known = sum(key(cell) in familiar for cell in cells if len(cell) < 100)
        header = Header(known, len(cells), position)
        if (
            best is None
            or (known > best.known if header.width > widest or after_gap else False)
            or (not best.known and widest == 1 < header.width and after_gap)
        ):
            best = header
        widest, after_gap = max(widest, header.width), False
        if best.known > 1 or (best.known and best.width > 1 and position > best.position):
            break
    return best
