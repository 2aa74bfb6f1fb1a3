"""Columns of stored numbers to a significance-tested leaderboard."""

from collections import Counter
from collections.abc import Sequence

from evalsite.errors import InputError
from evalsite.report import wording
from evalsite.report.columns import Column
from evalsite.report.model import Leaderboard, Row, System
from evalsite.report.ranking import Ranking
from evalsite.stats.method import TESTS, Method

# Samples x systems x dialogues, summed over the columns; a few minutes of one core.
MAX_DRAWS = 4 * 10**11


def build_leaderboard(
    columns: Sequence[Column],
    systems: Sequence[System | str] = (),
    *,
    test: str = "t",
    level: float = 0.05,
    seed: int = 0,
    samples: int | None = None,
    sort: str = "",
    title: str = "",
    max_draws: int = MAX_DRAWS,
) -> Leaderboard:
    """Rows are ordered by the column whose key is `sort`, or else by the first."""
    method = Method(test, level, seed, samples)
    _refuse_repeats("columns", [column.key for column in columns])
    entrants = _entrants(systems, columns)
    everything = [Ranking(column, method) for column in columns]
    rankings = [ranking for ranking in everything if ranking.groups]
    left_out = [ranking for ranking in everything if not ranking.groups]
    _refuse_long_resampling(rankings, method, max_draws)
    for ranking in rankings:
        ranking.run()

    # The other columns break ties, and order the systems that lack the first.
    by_priority = sorted(rankings, key=lambda ranking: ranking.column.key != sort)
    last = (len(entrants), 0.0)
    entrants.sort(key=lambda system: [r.order.get(system.name, last) for r in by_priority])
    names = [system.name for system in entrants]
    rows = tuple(
        Row(system.name, tuple(r.cell(system.name) for r in rankings), system.empty, system.note)
        for system in entrants
    )
    headings = tuple(ranking.heading() for ranking in rankings)
    comparisons = tuple(c for ranking in rankings for c in ranking.comparisons(names))
    cautions = wording.cautions(rankings, rows)
    return Leaderboard(
        title=title,
        method=method,
        sort=by_priority[0].column.key if rankings else "",
        headings=headings,
        rows=rows,
        comparisons=comparisons,
        agreement=tuple(r.column.agreement for r in rankings if r.column.agreement),
        left_out={ranking.column.key: wording.why_left_out(ranking) for ranking in left_out},
        summary=wording.summary(by_priority[0], comparisons) if rankings else "",
        legend=wording.legend(headings, method),
        notes=(*cautions, *wording.asides(headings, left_out)),
        cautions=tuple(cautions),
    )


def _entrants(systems: Sequence[System | str], columns: Sequence[Column]) -> list[System]:
    given = [System(system) if isinstance(system, str) else system for system in systems]
    _refuse_repeats("systems", [system.name for system in given])
    found = {system.name: system for system in given}
    for column in columns:
        for name in (*column.entries, *column.missing):
            found.setdefault(name, System(name))
    return list(found.values())


def _refuse_repeats(noun: str, names: Sequence[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{count} {noun} are named '{name}'. Give each a name of its own.")


def _refuse_long_resampling(rankings: Sequence[Ranking], method: Method, limit: int) -> None:
    if method.test != "t" and sum(ranking.draws for ranking in rankings) > limit:
        samples = max(ranking.samples for ranking in rankings)
        raise InputError(
            f"The {TESTS[method.test]} would take too long with {samples:,} samples on a board of "
            "this size. Use the t-test, which agrees with it on so much data, or fewer systems."
        )
