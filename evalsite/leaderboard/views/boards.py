from typing import Any

from django.http import HttpResponse, StreamingHttpResponse

from evalsite.leaderboard.bundles import bundle_of
from evalsite.leaderboard.charts import interval_plot, matrix
from evalsite.leaderboard.checklist import checklist, note_download
from evalsite.leaderboard.downloads import board_download, per_response_download
from evalsite.leaderboard.views.opening import with_reading
from evalsite.leaderboard.views.reading import AnyReading, Reading
from evalsite.projects.access import for_viewers
from evalsite.projects.pages import download, page_of
from evalsite.report import judge_tables
from evalsite.report.formats import EXPORTS
from evalsite.report.model import Leaderboard, Spread, percent
from evalsite.report.tables import MATRIX_ROWS, judge_table
from evalsite.report.writers.methods import paragraph


def table_context(board: Leaderboard) -> dict[str, Any]:
    """For a project's page and a published one alike."""
    families: dict[str, dict[str, Spread]] = {}
    for spread in board.spreads:
        families.setdefault(spread.family, {})[spread.key] = spread
    return {
        "board": board,
        "judges": judge_table(board),
        "judges_key": judge_tables.KEY,
        "spreads": [
            (family, [own.get(heading.key) for heading in board.headings])
            for family, own in families.items()
        ],
        "remarks": [note for note in board.notes if note not in (*board.upsets, *board.selection)],
        "methods": paragraph(board),
        "formats": EXPORTS,
        "confidence": percent(1 - board.method.level),
    }


def figures_context(board: Leaderboard, index: int) -> dict[str, Any]:
    return {
        "heading": board.headings[index],
        "plot": interval_plot(board, index),
        "matrix": matrix(board, index),
        "matrix_rows": MATRIX_ROWS,
    }


@for_viewers
@with_reading(page=True, suites=True)
def board(reading: AnyReading) -> HttpResponse:
    tasks = checklist(reading.request) if reading.request.membership.can_edit else []
    return reading.page("board", checklist=tasks, **table_context(reading.board))


@for_viewers
@with_reading(page=True, suites=True)
def significance(reading: AnyReading) -> HttpResponse:
    board = reading.board
    if not board.headings:
        return reading.page("significance")
    pairs = [pair for pair in board.comparisons if pair.metric == board.sort]
    if board.baseline:  # its pairs first, and all from the other system's side
        pairs = [pair.seen_from(pair.b) if pair.a == board.baseline else pair for pair in pairs]
        pairs.sort(key=lambda pair: pair.b != board.baseline)
    page = page_of(reading.request, pairs, 100)
    figures = figures_context(board, board.sort_index)
    return reading.page("significance", board=board, page=page, **figures)


@for_viewers
@with_reading(page=False, suites=True)
def export(reading: AnyReading, format_name: str) -> StreamingHttpResponse:
    response = board_download(reading.board, format_name)
    note_download(reading.request)
    return response


@for_viewers
@with_reading(page=False, suites=True)
def bundle(reading: AnyReading) -> StreamingHttpResponse:
    pieces = bundle_of(reading.scope, reading.choices)
    return download(pieces, f"bundle {reading.scope.title}", "zip", "application/zip")


@for_viewers
@with_reading(page=False)
def export_scores(reading: Reading) -> StreamingHttpResponse:
    return per_response_download(reading.scope, "csv")
