"""Plain text, for a terminal."""

import re
from textwrap import fill

from evalsite.report import tables
from evalsite.report.model import BOLD_LEGEND, Leaderboard
from evalsite.report.tables import visible

WIDTH = 100
GAP = "  "
_NARROW = re.compile(r"[\x00-\x7f↑↓†–−±△▽]*")  # ASCII, and the marks that a board adds


def write(board: Leaderboard) -> bytes:
    blocks = [paragraph(board.title), paragraph(board.summary), *_scores(board)]
    if board.headings:
        legend = board.legend.removeprefix(BOLD_LEGEND)
        blocks.append(paragraph(f"{tables.key_to_details(board)} {legend}"))
    blocks += map(titled, tables.short_tables(board))
    blocks.append("\n".join(paragraph(note, "- ") for note in board.notes))
    blocks.append("\n".join(visible(f"{key}: {text}") for key, text in board.signatures.items()))
    return ("\n\n".join(filter(None, blocks)) + "\n").encode()


def titled(table: tables.Table) -> str:
    columns = zip(zip(table.header, *table.rows, strict=True), table.alignment, strict=True)
    return f"{visible(table.title)}\n{_join([_pad(list(texts), side) for texts, side in columns])}"


def _scores(board: Leaderboard) -> list[str]:
    names = _pad(["System", *(row.name for row in board.rows)], "l")
    columns = []
    for index, heading in enumerate(board.headings):
        cells = [row.cells[index] for row in board.rows]
        parts = [_pad([cell.text + (cell.mark or " ") for cell in cells], "r")]
        details = zip(*map(tables.details, cells), strict=True)
        parts += [_pad(list(texts), "l") for texts in details if any(texts)]
        lines = (" ".join(line) for line in zip(*parts, strict=True))
        columns.append(_pad([f"{heading.label} {heading.arrow}", *lines], "l"))
    widths = [_width(GAP + column[0]) for column in columns]
    runs = tables.side_by_side(widths, WIDTH - _width(names[0]))
    return [_join([names, *(columns[index] for index in run)]) for run in runs]


def _width(text: str) -> int:
    if _NARROW.fullmatch(text):
        return len(text)
    from wcwidth import wcswidth  # It is slow to import, and few boards need it.

    return wcswidth(text)


def _pad(texts: list[str], side: str) -> list[str]:
    texts = [visible(text) for text in texts]
    widest = max(map(_width, texts))
    spaces = (" " * (widest - _width(text)) for text in texts)
    return [t + s if side == "l" else s + t for t, s in zip(texts, spaces, strict=True)]


def _join(columns: list[list[str]]) -> str:
    header, *lines = (GAP.join(line).rstrip() for line in zip(*columns, strict=True))
    return "\n".join([header, GAP.join("-" * _width(column[0]) for column in columns), *lines])


def paragraph(text: str, bullet: str = "") -> str:
    indent = " " * len(bullet)
    return fill(
        visible(text),
        WIDTH,
        initial_indent=bullet,
        subsequent_indent=indent,
        break_on_hyphens=False,
    )
