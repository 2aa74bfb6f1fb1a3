"""How far a variant's scores move with its seed."""

import re
from collections.abc import Sequence
from statistics import fmean, stdev

from evalsite.report.model import Heading, Row, Spread, System

_SEED = re.compile(r"(?:^|[ _./-]+)seed[ _=-]?(\d+)(?=$|[ _./-])", re.IGNORECASE)


def seed_in(name: str) -> tuple[str, str] | None:
    """`bart_seed2` is ("bart", "2")."""
    if found := _SEED.search(name):
        rest = name[: found.start()] + name[found.end() :]
        return rest.strip(" _./-") or "seed", found[1]
    return None


def spreads(
    systems: Sequence[System], headings: Sequence[Heading], rows: Sequence[Row]
) -> tuple[Spread, ...]:
    families: dict[str, list[Row]] = {}
    for system, row in zip(systems, rows, strict=True):
        if family := system.family or (seed_in(system.name) or ("",))[0]:
            families.setdefault(family, []).append(row)
    found = []
    for family, members in families.items():
        for index, heading in enumerate(headings):
            cells = {row.name: row.cells[index] for row in members}
            values = {name: cell.value for name, cell in cells.items() if cell.value is not None}
            if len(values) > 1 and len({cells[name].group for name in values}) == 1:
                scores = list(values.values())
                numbers = fmean(scores), stdev(scores), min(scores), max(scores)
                column = heading.key, heading.label, heading.decimals
                found.append(Spread(family, *column, tuple(values), *numbers))
    return tuple(found)
