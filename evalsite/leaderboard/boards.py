"""A split's leaderboard, from stored statistics and ratings alone. Pages and the API share it."""

import threading
from collections.abc import Callable, Collection, Hashable, Iterable
from contextlib import AbstractContextManager, nullcontext

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from evalsite.errors import InputError
from evalsite.leaderboard import stored
from evalsite.leaderboard.correlations import agreement_of, correlations_of
from evalsite.leaderboard.designs import decoding_of, families
from evalsite.leaderboard.scope import Scope
from evalsite.leaderboard.stored_tests import rank_or_read
from evalsite.report.board import PAGE_DRAWS, arrange
from evalsite.report.correlation_table import CorrelationTable
from evalsite.report.model import Leaderboard, System, place_of
from evalsite.report.ranking import Ranking
from evalsite.report.slicing import DIMENSIONS, restrict
from evalsite.report.wording import cuts
from evalsite.stats.column import Column
from evalsite.stats.correlation import Kind
from evalsite.stats.method import Method
from evalsite.stats.samples import Codes, Mask
from evalsite.web.cache import PAIR_BYTES, remembered
from generators.registry import BASELINES

__all__ = ["Choices", "Scope", "build_board"]

CHEAP = (*BASELINES, "nearest-landmark")
# Every pair is tested, so time and memory grow with the square of the systems.
MOST_SYSTEMS = 500
MANY_SYSTEMS = 100
SLICES_SHOWN = 8

_large_board = threading.Lock()


class Choices(Struct, frozen=True):
    """The reader's. A `sort` or `baseline` that is not on the board is ignored."""

    test: str = "t"
    level: float = 0.05
    sort: str = ""
    baseline: str = ""
    slice: str = ""  # such as "domain:hotel"

    def __post_init__(self) -> None:
        Method(self.test, self.level)  # which refuses a bad one

    @property
    def method(self) -> Method:
        return Method(self.test, self.level)


DEFAULT_CHOICES = Choices()


class Slice(Struct, frozen=True):
    dimension: str
    label: str
    positions: Codes
    among: int  # the slices of its dimension

    @property
    def key(self) -> str:
        return f"{self.dimension}:{self.label}"

    @property
    def title(self) -> str:
        return f"{DIMENSIONS[self.dimension].lower()}: {self.label}"

    def holds(self, positions: Codes) -> Mask:
        return np.isin(positions, self.positions)


def slices_of(scope: Scope) -> dict[str, list[Slice]]:
    """By dimension, without any that can't divide these examples."""
    found = {}
    for dimension, parts in stored.facets(scope).slices.items():
        kept = {label: own[own < scope.size] for label, own in parts.items() if own[0] < scope.size}
        if len(kept) > 1:
            found[dimension] = [Slice(dimension, *part, len(kept)) for part in kept.items()]
    return found


def find_slice(scope: Scope, key: str) -> Slice | None:
    if not key:
        return None
    for part in slices_of(scope).get(key.partition(":")[0], ()):
        if part.key == key:
            return part
    raise InputError(f"These examples have no slice '{key[:200]}'.")


def build_board(scope: Scope, choices: Choices = DEFAULT_CHOICES) -> Leaderboard:
    """Raises `NeedsJob` if the test is too slow for a page, and no job has stored it."""
    method, part, subset = choices.method, find_slice(scope, choices.slice), scope.subset
    turn = turn_for(len(scope.runs))
    systems = (
        *systems_of(scope, part),
        *references_in(subset.of(stored.rating_columns(scope)), scope.runs),
    )
    selection = selection_of(scope)
    title = _title(scope, part)

    def ranked(version: Hashable, read: Callable[[Scope], list[Column]]) -> list[Ranking]:
        columns = subset.of(read(scope))
        key = (read.__name__, version, method, choices.slice, *(one.key for one in columns))
        return remembered(key, lambda: _rank(scope, version, columns, method, part), weigh)

    def make() -> Leaderboard:
        # Apart, so that a new rating tests no metric again.
        metrics = ranked(scope.scores_version, stored.metric_columns)
        ratings = ranked(scope.ratings_version, stored.rating_columns)
        # A whole conversation is in no slice of the split's examples.
        live = [] if part else ranked(scope.ratings_version, stored.live_columns)
        cautions = []
        if ratings and not part and scope.size < scope.split.examples:
            cautions.append(
                "Human ratings are of their study's examples, which need not be among the first "
                f"{scope.size:,}."
            )
        with turn:
            board = arrange(
                sorted([*ratings, *live, *metrics], key=lambda one: place_of(one.column.kind)),
                systems,
                method,
                sort=choices.sort,
                baseline=choices.baseline,
                title=title,
                cautions=cautions,
                selection=selection,
            )
        agreement = agreement_of(scope, title, part.positions if part else None)
        keys = board.signatures.keys()
        shown = {
            key: {k: rho for k, rho in own.items() if k in keys} for key, own in agreement.items()
        }
        headings = (replace(h, agreement=shown.get(h.key, {})) for h in board.headings)
        return replace(board, headings=tuple(headings))

    versions = scope.scores_version, scope.ratings_version
    key = ("board", versions, systems, choices, title, subset.columns, selection)
    return remembered(key, make, lambda board: PAIR_BYTES * len(board.comparisons))


def selection_of(scope: Scope) -> tuple[str, ...]:
    """What a reader must know of the choice of systems and columns."""
    chosen = scope.subset.columns
    columns = (*stored.metric_columns(scope), *stored.rating_columns(scope)) if chosen else ()
    return scope.subset.cautions(scope.all_systems, [column.key for column in columns])


def split_correlations(scope: Scope, choices: Choices, kind: Kind) -> CorrelationTable:
    part = find_slice(scope, choices.slice)
    with turn_for(len(scope.runs)):
        only = part.positions if part else None
        return correlations_of(scope, kind, choices.level, _title(scope, part), only)


def _title(scope: Scope, part: Slice | None) -> str:
    return f"{scope.title}, {part.title}" if part else scope.title


def sliced_boards(
    scope: Scope, column: Column, parts: list[Slice], choices: Choices
) -> list[Leaderboard]:
    """One column on each of these slices, without the pairs' comparisons."""
    method = choices.method

    def make(part: Slice) -> Leaderboard:
        rankings = _rank(scope, stored.version(scope, column), [column], method, part, len(parts))
        return replace(arrange(rankings, (), method, baseline=choices.baseline), comparisons=())

    keys = tuple(part.key for part in parts)
    key = ("slices", stored.version(scope, column), keys, method, choices.baseline)
    return remembered(key, lambda: list(map(make, parts)))


def _rank(
    scope: Scope,
    version: Hashable,
    columns: list[Column],
    method: Method,
    part: Slice | None,
    shares: int = 1,
) -> list[Ranking]:
    if part:
        columns = [restrict(one, part.holds(stored.positions_of(scope, one))) for one in columns]
    key, slices = (version, part and part.key), part.among if part else 1
    with turn_for(len(scope.runs)):
        return rank_or_read(scope.split, key, columns, method, PAGE_DRAWS // shares, slices)


def turn_for(systems: int) -> AbstractContextManager[object]:
    """Large boards are computed one at a time, which bounds their memory. Small ones never wait."""
    if systems > MOST_SYSTEMS:
        raise InputError(
            f"A leaderboard compares at most {MOST_SYSTEMS} systems, and this one has "
            f"{systems:,}. Choose some of them, under Columns and systems."
        )
    return _large_board if systems > MANY_SYSTEMS else nullcontext()


def weigh(rankings: Iterable[Ranking]) -> int:
    return sum(PAIR_BYTES * len(one.pairs) + stored.weight([one.column]) for one in rankings)


def systems_of(scope: Scope, part: Slice | None) -> list[System]:
    def counts(flag: str) -> dict[str, int]:
        found = stored.flagged(scope, flag).items()
        return {name: int(part.holds(own).sum()) if part else len(own) for name, own in found}

    empty, truncated, cut_off = map(counts, ("empty", "truncated", "cut_off"))
    family = families(scope)
    return [
        System(
            name,
            empty[name],
            cuts(truncated[name], cut_off[name]),
            "baseline" if run.variant.generator in CHEAP else "",
            family[name],
            decoding_of(run.variant),
        )
        for name, run in sorted(scope.runs.items())
    ]


def references_in(columns: Iterable[Column], runs: Collection[str]) -> list[System]:
    """What people rated beside the runs is the dataset's own text."""
    rated = {name for column in columns for name in column.entries}
    return [System(name, kind="reference") for name in sorted(rated - {*runs})]
