"""A suite's leaderboard, and its runs. Pages and the API share them."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from django.db.models import QuerySet
from django.utils.functional import cached_property
from msgspec.structs import replace

from evalsite.errors import InputError
from evalsite.leaderboard import stored
from evalsite.leaderboard.boards import (
    Choices,
    build_board,
    references_in,
    systems_of,
    turn_for,
    weigh,
)
from evalsite.leaderboard.models import NamedView, Suite
from evalsite.leaderboard.scope import Scope
from evalsite.leaderboard.subsets import EVERYTHING, Subset
from evalsite.metrics.registry import METRICS
from evalsite.projects.models import Project, Split
from evalsite.report.board import PAGE_DRAWS, rank_columns
from evalsite.report.columns import metric_column
from evalsite.report.model import Leaderboard
from evalsite.report.ranking import Ranking
from evalsite.report.suites import (
    arrange_suite,
    fingerprints,
    in_suite_order,
    joined_systems,
    overlap,
    rated_on,
    suite_columns,
)
from evalsite.runs.models import Run, Variant
from evalsite.runs.variants import start_run
from evalsite.stats.column import Column
from evalsite.stats.samples import Codes
from evalsite.web.cache import PAIR_BYTES, remembered

MOST_COLUMNS = 120  # splits times metrics
NOT_PLANNED = "The split is not scored with this metric. Add it under Manage, Metrics."


def suite_metrics() -> dict[str, str]:
    return {name: METRICS.load(name).title for name in METRICS.names()}


def save_suite(suite: Suite, name: str, splits: Sequence[Split], metrics: Sequence[str]) -> Suite:
    """For a new suite or an old one. Call it in a transaction."""
    if suite.project.suites.filter(name=name).exclude(pk=suite.pk).exists():
        raise InputError(f"There is a suite named “{name}” already. Choose another name.")
    ids, metrics = list(dict.fromkeys(one.pk for one in splits)), list(dict.fromkeys(metrics))
    if len(ids) < 2:
        raise InputError("A suite needs two splits or more.")
    if len(ids) * len(metrics) > MOST_COLUMNS:
        raise InputError(
            f"A suite has at most {MOST_COLUMNS} columns: its splits times its metrics."
        )
    suite.name, suite.split_ids, suite.metrics = name, ids, metrics
    suite.save()
    return suite


def run_on_suite(suite: Suite, variants: Iterable[Variant]) -> tuple[list[Run], list[str]]:
    """The runs, old and new, and why any others can't start. Call it in a transaction."""
    runs, refusals = [], []
    for variant in variants:
        for split in suite.splits:
            try:
                runs.append(start_run(variant, split))
            except InputError as error:
                refusals.append(str(error))
    return runs, list(dict.fromkeys(refusals))


@dataclass
class SuiteScope:
    """What a suite's board covers: on each split, what that split's own board does."""

    suite: Suite
    subset: Subset = EVERYTHING

    @cached_property
    def scopes(self) -> list[Scope]:
        subset = replace(self.subset, columns=())
        return [Scope(split, None, subset) for split in self.suite.splits]

    @property
    def project(self) -> Project:
        return self.suite.project

    @property
    def place(self) -> dict[str, Any]:
        return {"suite": self.suite}

    @property
    def views(self) -> QuerySet[NamedView]:
        return self.suite.views.all()

    @property
    def title(self) -> str:
        return self.suite.name

    @property
    def description(self) -> str:
        return " ".join(dict.fromkeys(scope.description for scope in self.scopes)).strip()

    @cached_property
    def all_systems(self) -> list[str]:
        return sorted({name for scope in self.scopes for name in scope.all_systems})

    @cached_property
    def runs(self) -> dict[str, Run]:
        """One of each system's runs."""
        return {name: run for scope in self.scopes for name, run in scope.runs.items()}

    @property
    def unfinished(self) -> list[Run]:
        return [run for scope in self.scopes for run in scope.unfinished]

    @property
    def incomplete(self) -> list[Variant]:
        """Those that could be run on a split that they lack."""
        started = [{run.variant_id for run in scope.all_runs} for scope in self.scopes]
        runs = (*self.runs.values(), *(run for run in self.unfinished if run.job.is_open))
        variants = dict.fromkeys(run.variant for run in runs if not run.variant.is_outputs)
        return [one for one in variants if not all(one.pk in own for own in started)]

    @cached_property
    def scores_version(self) -> Hashable:
        splits = tuple((str(scope.split), scope.scores_version) for scope in self.scopes)
        return splits, tuple(self.suite.metrics)

    @cached_property
    def ratings_version(self) -> Hashable:
        return tuple((str(scope.split), scope.ratings_version) for scope in self.scopes)

    @property
    def titles(self) -> list[str]:
        return [str(scope.split) for scope in self.scopes]

    def metrics_of(self, scope: Scope) -> list[Column]:
        found = {column.key: column for column in stored.metric_columns(scope)}
        unplanned = dict.fromkeys(scope.runs, NOT_PLANNED)
        return [found.get(key) or metric_column(key, unplanned, []) for key in self.suite.metrics]

    @cached_property
    def metric_columns(self) -> list[Column]:
        """With the overall ones. The reader's choice of columns changes no mean."""

        def make() -> list[Column]:
            splits = {str(one.split): self.metrics_of(one) for one in self.scopes}
            shared = overlap(
                {str(one.split): _fingerprints(one) for one in self.scopes if one.runs}
            )
            with turn_for(len(self.runs)):
                return suite_columns(splits, sorted(self.runs), shared)

        # Each overall column keeps a number for every system and dialogue of every metric.
        numbers = len(self.runs) * len(self.suite.metrics) * sum(s.size for s in self.scopes)
        return remembered(("suite", self.scores_version), make, lambda _: 16 * numbers)

    @cached_property
    def rating_columns(self) -> list[Column]:
        own = {str(s.split): stored.rating_columns(s) + stored.live_columns(s) for s in self.scopes}
        return [column for title, columns in own.items() for column in rated_on(title, columns)]

    @property
    def columns(self) -> list[Column]:
        """In the board's order, whether the reader has chosen them or not."""
        columns, titles = (*self.metric_columns, *self.rating_columns), self.titles
        return sorted(columns, key=lambda column: in_suite_order(column, titles))


def board_of(scope: Scope | SuiteScope, choices: Choices) -> Leaderboard:
    if isinstance(scope, Scope):
        return build_board(scope, choices)
    return build_suite_board(scope, choices)


def build_suite_board(scope: SuiteScope, choices: Choices) -> Leaderboard:
    """It is always of whole splits."""
    subset, method, notes = scope.subset, choices.method, []
    systems = joined_systems({str(one.split): systems_of(one, None) for one in scope.scopes})
    systems += tuple(references_in(subset.of(scope.rating_columns), scope.runs))
    if deleted := len(scope.suite.split_ids) - len(scope.scopes):
        notes.append(f"Splits that were deleted, and so count for no mean: {deleted}.")
    notes += [
        f"{one.split} is scored on its first {one.size:,} of {one.split.examples:,} examples."
        for one in scope.scopes
        if one.size < one.split.examples
    ]
    selection = subset.cautions(scope.all_systems, [column.key for column in scope.columns])

    def ranked(version: Hashable, columns: list[Column]) -> list[Ranking]:
        chosen = subset.of(columns)
        key = ("suite rankings", version, method, *(column.key for column in chosen))
        return remembered(key, lambda: rank_columns(chosen, method, PAGE_DRAWS), weigh)

    def make() -> Leaderboard:
        with turn_for(len(scope.runs)):
            # Apart, so that a new rating tests no metric again.
            metrics = ranked(scope.scores_version, scope.metric_columns)
            return arrange_suite(
                metrics + ranked(scope.ratings_version, scope.rating_columns),
                systems,
                scope.titles,
                method,
                sort=choices.sort,
                baseline=choices.baseline,
                title=scope.title,
                cautions=notes,
                selection=selection,
            )

    versions = scope.scores_version, scope.ratings_version
    key = ("suite board", versions, systems, choices, subset, scope.title, selection, *notes)
    return remembered(key, make, lambda board: PAIR_BYTES * len(board.comparisons))


def _fingerprints(scope: Scope) -> Codes:
    return remembered(
        ("fingerprints", scope.split_version, scope.size),
        lambda: fingerprints(islice(scope.split.iter_examples(), scope.size)),
        lambda found: found.nbytes,
    )
