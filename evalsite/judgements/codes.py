"""Numbers that are no points of their scale: codes for no answer, such as -99 or 9, and slips."""

import numpy as np

from evalsite.corpus.table import Table
from evalsite.judgements.table import Judgements
from evalsite.stats.samples import Codes, Floats

_ENOUGH = 20  # ratings, to show that the points between a value and the others are not in use
_MOST_CODES = 4


def refuse_codes(table: Table, judgements: Judgements, rows: Codes) -> None:
    for name, values in judgements.answers.items():
        if values.dtype == float and (code := _off_the_scale(values)) is not None:
            line = table.numbers[int(rows[(values == code).argmax()])]
            problem = f"{code:g} is far from the other values of '{name}'. Is it a code or a slip?"
            raise table.source.ask(
                str(table.source.error(line, problem)),
                f"If it stands for no answer, add --column missing={code:g}. If it is a real "
                "rating, give the ends of the scale with --bounds.",
                whole=True,
            )


def _off_the_scale(values: Floats) -> float | None:
    """One of the few whole numbers that a gap sets apart from all the other values."""
    points, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    for size in range(1, min(_MOST_CODES + 1, len(points))):
        for below in range(size + 1):
            scale = points[below : len(points) - size + below]
            apart = [*points[:below].tolist(), *points[below + len(scale) :].tolist()]
            if all(_is_code(value, scale, counts.sum() >= _ENOUGH) for value in apart):
                return apart[0]
    return None


def _is_code(value: float, scale: Floats, is_sure: bool) -> bool:
    low, high = float(scale[0]), float(scale[-1])
    if value != round(value) or low < -7 or high > 100:
        return False
    is_short = high <= 10 and len(scale) > (1 if high <= 7 else 3)
    if value < low:
        # A scale that goes below 0 has 0 itself, and goes about as far down as up.
        is_lopsided = is_sure and low >= 0 and (high >= 1 - 2 * value or (low > 0 and high > 2))
        return value < 0 and (value <= -9 or is_lopsided)
    if value >= 777 or (is_short and value - (low + high) / 2 > max(3 * (high - low), 10)):
        return True
    # Surveys use the last digits. A count of errors starts at 0, and may have gaps.
    is_whole = high > low >= 0 and np.array_equal(scale, scale.round())
    is_digit = value == 9 or (value in (7, 8) and low > 0 and high <= 5)
    return is_sure and is_whole and is_digit and value > high + 1
