"""Pages that ask why: slices, ablations, and whether metrics agree with people."""

import numpy as np
from django.http import HttpResponse, StreamingHttpResponse
from django.urls import reverse
from msgspec.structs import replace

from evalsite.leaderboard.boards import (
    SLICES_SHOWN,
    build_board,
    sliced_boards,
    slices_of,
    split_correlations,
)
from evalsite.leaderboard.designs import designs_of
from evalsite.leaderboard.downloads import correlations_download
from evalsite.leaderboard.forms import FactorsForm
from evalsite.leaderboard.views.opening import with_reading
from evalsite.leaderboard.views.reading import Reading, one_of
from evalsite.projects.access import MemberRequest, for_editors, for_viewers
from evalsite.projects.pages import form_page, page_of
from evalsite.report.ablations import ablations, left_out
from evalsite.report.correlation_table import KINDS, CorrelationTable
from evalsite.report.formats import FORMATS
from evalsite.report.model import Cell
from evalsite.report.slicing import DIMENSIONS
from evalsite.stats.correlation import Kind
from evalsite.stats.factors import MIN_PAIRS
from evalsite.web.board_table import column_cells, table_cell


@for_viewers
@with_reading(page=True)
def slices(reading: Reading) -> HttpResponse:
    scope, column = reading.scope, reading.column
    found = slices_of(scope)
    if not found or column is None:
        return reading.page("slices")
    chosen = reading.part.dimension if reading.part else next(iter(found))
    dimension = one_of(reading.request, "by", found, chosen)
    page = page_of(reading.request, found[dimension], SLICES_SHOWN)
    boards, kind = sliced_boards(scope, column, list(page), reading.choices), f"of-{column.kind}"
    cells = [column_cells(one, 0, kind) if one.headings else {} for one in boards]
    # The rows are in the order that the table has when it is sorted by this column.
    whole = build_board(scope, replace(reading.choices, slice="", sort=column.key))
    overall = column_cells(whole, whole.sort_index, kind) if whole.sort == column.key else {}
    undefined = table_cell(Cell(column.key), ["No score on this slice."])
    return reading.page(
        "slices",
        dimensions={name: DIMENSIONS[name] for name in found},
        dimension=dimension,
        page=page,
        rows=[
            (name, cell, [own.get(name, undefined) for own in cells])
            for name, cell in overall.items()
            if name in column.entries
        ],
        boards=boards,
        uneven=bool(column.example_ids),
        powerless=[
            part.label
            for part, one in zip(page, boards, strict=True)
            if len(one.rows) > 1 and any(heading.powerless for heading in one.headings)
        ],
        looks=column.estimator.on_slice(np.ones(len(column.dialogues), bool)).chances,
    )


@for_viewers
@with_reading(page=True)
def ablation(reading: Reading) -> HttpResponse:
    board = reading.board
    designs = designs_of(reading.scope)
    contrasts = ablations(board, designs)
    page = page_of(reading.request, sorted(contrasts, key=lambda one: -len(one.pairs)), 20)
    tables = [(one, list(zip(board.headings, one.findings, strict=True))) for one in page]
    unused: dict[str, list[str]] = {}
    for name, reason in left_out(designs, contrasts).items():
        unused.setdefault(reason, []).append(name)
    return reading.page("ablations", page=page, tables=tables, least=MIN_PAIRS, unused=unused)


@for_editors
def factors(request: MemberRequest) -> HttpResponse:
    then = f"{reverse('ablations', args=[request.project.pk])}?{request.GET.urlencode()}"
    return form_page(request, FactorsForm, "leaderboard/factors.html", {"then": then}, then=then)


def _correlations(reading: Reading) -> CorrelationTable:
    kind: Kind = "pearson" if reading.request.GET.get("kind") == "pearson" else "spearman"
    return split_correlations(reading.scope, reading.choices, kind)


@for_viewers
@with_reading(page=True)
def correlations(reading: Reading) -> HttpResponse:
    table = _correlations(reading)
    criteria = [
        (label, table.verdict(key), table.rows_of(key), table.contest_table(key))
        for key, label in table.criteria.items()
    ]
    return reading.page(
        "correlations", table=table, criteria=criteria, kinds=KINDS, formats=FORMATS
    )


@for_viewers
@with_reading(page=False)
def export_correlations(reading: Reading, format_name: str) -> StreamingHttpResponse:
    return correlations_download(_correlations(reading), format_name)
