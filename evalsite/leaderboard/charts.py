"""A board's column as the marks of an interval plot and the squares of a matrix."""

from dataclasses import dataclass
from math import ceil, floor, log10

from evalsite.report.model import VERSUS_MARKS, Cell, Leaderboard, Row, number


@dataclass
class Bar:
    row: Row
    cell: Cell
    # Percentages of the width, or empty
    x: str
    low: str
    high: str


@dataclass
class IntervalPlot:
    bars: list[Bar]
    ticks: list[tuple[str, str]]  # (x, label)
    baseline: str  # its x


def interval_plot(board: Leaderboard, index: int) -> IntervalPlot:
    scored = [(row, row.cells[index]) for row in board.rows if row.cells[index].value is not None]
    ends = [x for _, cell in scored for x in (cell.low, cell.value, cell.high) if x is not None]
    least, most = min(ends), max(ends)
    rough = ((most - least) or abs(most) or 1) / 5
    power = 10.0 ** floor(log10(rough))
    step = next(power * size for size in (1, 2, 5, 10) if power * size >= rough)
    first = floor(least / step)
    last = max(ceil(most / step), first + 1)

    def x(value: float | None) -> str:
        return "" if value is None else f"{4 + 92 * (value / step - first) / (last - first):.2f}%"

    decimals = max(0, -floor(log10(step) + 1e-9))
    bars = [Bar(row, cell, x(cell.value), x(cell.low), x(cell.high)) for row, cell in scored]
    ticks = [(x(n * step), number(n * step, decimals)) for n in range(first, last + 1)]
    return IntervalPlot(bars, ticks, next((b.x for b in bars if b.row.name == board.baseline), ""))


def matrix(board: Leaderboard, index: int) -> list[tuple[str, list[tuple[str, str]]]]:
    """Each system's squares, as (class, text), against the same systems in the same order."""
    heading = board.headings[index]
    pairs = board.verdicts(heading)
    names = [row.name for row in board.rows if row.cells[index].value is not None]

    def square(a: str, b: str) -> tuple[str, str]:
        pair = pairs.get((a, b))
        if pair is None or pair.p is None:
            return "", ""
        verdict = pair.verdict(heading.higher_is_better)
        return verdict or "tied", f"{VERSUS_MARKS[verdict]} {pair.p_adjusted_text}"

    return [(a, [square(a, b) for b in names]) for a in names]
