from django.http import HttpResponse, StreamingHttpResponse

from evalsite.leaderboard.charts import scatter_chart
from evalsite.leaderboard.downloads import plot_download
from evalsite.leaderboard.training_steps import steps_of, swept
from evalsite.leaderboard.views.opening import with_reading
from evalsite.leaderboard.views.reading import AnyReading, one_of
from evalsite.projects.access import for_viewers
from evalsite.report.scatter import STEP, Scatter, scatter
from evalsite.runs.curves import sweep_chart

# The first of these that a board has is the default for the horizontal axis.
COSTS = ("cost", "latency")


def _scatter(reading: AnyReading) -> Scatter:
    board, request, steps = reading.board, reading.request, steps_of(reading.scope.runs)
    keys = [heading.key for heading in board.headings]
    y = one_of(request, "y", keys, board.sort)
    kinds = {heading.key: heading.kind for heading in board.headings}
    has_series = len({step.series for step in steps.values()}) < len(steps)
    usual = [STEP] * has_series + [key for key in COSTS if key in keys]
    usual += sorted(keys, key=lambda key: kinds[key] == kinds.get(y))
    usual = [key for key in usual if key != y] or [STEP]
    filled = (key for key in usual if scatter(board, key, y, steps).points)
    x = one_of(request, "x", [*keys, STEP], next(filled, usual[0]))
    return scatter(board, x, y, steps)


@for_viewers
@with_reading(page=True, suites=True)
def plot(reading: AnyReading) -> HttpResponse:
    if not reading.board.headings:
        return reading.page("plot")
    found = _scatter(reading)
    chart = scatter_chart(found) if found.points else None
    checkpoints = swept(reading.scope.runs) if found.x.key == STEP else {}
    sweeps = [(name, one, sweep_chart(one.sweep)) for name, one in checkpoints.items() if one.sweep]
    return reading.page(
        "plot",
        sweeps=sweeps,
        board=reading.board,
        plot=found,
        chart=chart,
        figure_formats=("svg", "pdf"),
    )


@for_viewers
@with_reading(page=False, suites=True)
def export(reading: AnyReading) -> StreamingHttpResponse:
    return plot_download(_scatter(reading), reading.request.GET.get("format", "svg"))
