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
    widest, after_gap = 0, False
    for position, row in enumerate(rows):
        cells = [cell for cell in row if cell.strip()]
        if not cells or cells[0].startswith(("# ", "sep=")):
            after_gap = True
            continue
        known = sum(key(cell) in familiar for cell in cells if len(cell) < 100)
        header = Header(known, len(cells), position)
        if best is None or (known > best.known and (header.width > widest or after_gap)):
            best = header
        elif after_gap and not best.known and widest == 1 < header.width:
            best = header  # no name is familiar, but a lone cell above a gap is still a title
        elif best.known and best.width > 1:
            break  # the data has begun
        if best.known > 1:
            break
        widest, after_gap = max(widest, header.width), False
    return best
