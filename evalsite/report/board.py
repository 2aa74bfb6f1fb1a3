"""Columns of stored numbers to a significance-tested leaderboard."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from evalsite.errors import InputError
from evalsite.report import wording
from evalsite.report.model import Cell, Comparison, Heading, Leaderboard, Row, System, Versus
from evalsite.report.ranking import Ranking
from evalsite.report.seeds import spreads
from evalsite.stats.column import Column
from evalsite.stats.method import TESTS, Method

# Samples x systems x dialogues, summed over the columns; a few minutes of one core.
MAX_DRAWS = 4 * 10**11
PAGE_DRAWS = 8 * 10**9  # a few seconds


class TooSlow(InputError):
    def __init__(self, message: str, draws: int = 0) -> None:
        super().__init__(message)
        self.draws = draws


def build_leaderboard(
    columns: Sequence[Column],
    systems: Sequence[System | str] = (),
    *,
    test: str = "t",
    level: float = 0.05,
    seed: int = 0,
    samples: int | None = None,
    sort: str = "",
    baseline: str = "",
    title: str = "",
    max_draws: int = MAX_DRAWS,
) -> Leaderboard:
    """Rows are ordered by the column whose key is `sort`, or else by the first."""
    method = Method(test, level, seed, samples)
    rankings = rank_columns(columns, method, max_draws)
    return arrange(rankings, systems, method, sort=sort, baseline=baseline, title=title)


def rank_columns(
    columns: Sequence[Column], method: Method, max_draws: int = MAX_DRAWS, slices: int = 1
) -> list[Ranking]:
    """The slow half of building a board. Its results can be arranged many times."""
    rankings = [Ranking(column, method, slices) for column in columns]
    scored = [ranking for ranking in rankings if ranking.groups]
    _refuse_long_resampling(scored, method, max_draws)
    for ranking in scored:
        ranking.run(max_draws // len(scored))
    return rankings


def arrange(
    everything: Sequence[Ranking],
    systems: Sequence[System | str],
    method: Method,
    *,
    sort: str = "",
    baseline: str = "",
    title: str = "",
    cautions: Sequence[str] = (),
    selection: Sequence[str] = (),
) -> Leaderboard:
    """A `baseline` changes what is shown, never what is tested."""
    _refuse_repeats("columns", [ranking.column.key for ranking in everything])
    entrants = _entrants(systems, [ranking.column for ranking in everything])
    rankings = [ranking for ranking in everything if ranking.groups]
    left_out = [ranking for ranking in everything if not ranking.groups]

    # The other columns break ties, and order the systems that lack the first. Names come last.
    by_priority = sorted(rankings, key=lambda one: (one.column.key != sort, not one.column.ranked))
    last = (len(entrants), 0.0)
    entrants.sort(key=lambda one: ([r.order.get(one.name, last) for r in by_priority], one.name))
    names = [system.name for system in entrants]
    baseline = baseline if baseline in names else ""
    headings = tuple(ranking.heading() for ranking in rankings)
    comparisons = tuple(c for ranking in rankings for c in ranking.comparisons(names))
    versus = _versus(baseline, headings, comparisons)
    rows = tuple(
        Row(
            s.name,
            tuple(_cell(r, s, versus) for r in rankings),
            s.empty,
            s.note,
            s.kind,
            s.decoding,
        )
        for s in entrants
    )
    upsets = wording.upsets(rankings, rows)
    cautions = (*upsets, *selection, *cautions, *wording.cautions(rankings, rows))
    slices = max((ranking.slices for ranking in rankings), default=1)
    sentences = []
    if rankings:
        sentences.append(wording.summary(by_priority[0], names, comparisons))
        sentences.append(wording.against_baseline(by_priority[0], rows, baseline))
    return Leaderboard(
        title=title,
        method=method,
        sort=by_priority[0].column.key if rankings else "",
        headings=headings,
        rows=rows,
        comparisons=comparisons,
        agreement=tuple(r.column.agreement for r in rankings if r.column.agreement),
        left_out={ranking.column.key: wording.why_left_out(ranking) for ranking in left_out},
        summary=" ".join(filter(None, sentences)),
        legend=wording.legend(headings, method, baseline, slices),
        notes=(*cautions, *wording.asides(headings, left_out)),
        cautions=cautions,
        baseline=baseline,
        upsets=tuple(upsets),
        spreads=spreads(entrants, headings, rows),
        slices=slices,
        selection=tuple(selection),
        judges=tuple(r.column.check for r in rankings if r.column.check),
    )


def _versus(
    baseline: str, headings: Sequence[Heading], comparisons: Sequence[Comparison]
) -> dict[tuple[str, str], Versus]:
    higher = {heading.key: heading.higher_is_better for heading in headings}
    pairs = (c.seen_from(c.b) if c.a == baseline else c for c in comparisons)
    return {
        (c.a, c.metric): Versus(c.difference, c.p_adjusted, c.verdict(higher[c.metric]))
        for c in pairs
        if c.b == baseline and c.difference is not None
    }


def _cell(ranking: Ranking, system: System, versus: dict[tuple[str, str], Versus]) -> Cell:
    cell = ranking.cell(system.name)
    if system.kind == "reference" and ranking.source.on_reference:
        return replace(cell, missing=ranking.source.on_reference)
    return replace(cell, versus=versus.get((system.name, cell.key)))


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
    if method.test != "t" and (draws := sum(one.draws for one in rankings)) > limit:
        samples = max(ranking.samples for ranking in rankings)
        raise TooSlow(
            f"The {TESTS[method.test]} would take too long with {samples:,} samples on a board of "
            "this size. Use the t-test, which agrees with it on so much data, or fewer systems.",
            draws,
        )
