"""A board's examples, outputs and ratings, as one download."""

from collections.abc import Iterable, Iterator
from itertools import islice

from msgspec.structs import replace

from annotation.dialogues.results import live_tables
from annotation.results import for_runs
from annotation.table import study_table
from evalsite.errors import InputError
from evalsite.judgements.table import COUNTED, Status
from evalsite.judging.storing import with_judges
from evalsite.leaderboard import stored
from evalsite.leaderboard.boards import Choices
from evalsite.leaderboard.scope import Scope
from evalsite.leaderboard.stored_tests import NeedsJob
from evalsite.leaderboard.suites import SuiteScope, board_of
from evalsite.report.board import TooSlow
from evalsite.report.bundle import Rated, Scored, SplitInputs, board_bundle, suite_bundle
from evalsite.runs.metric_options import for_readers
from evalsite.stats.column import Column


def bundle_of(scope: Scope | SuiteScope, choices: Choices) -> Iterable[bytes]:
    # A rating that arrives in between would be in the files but not in the board.
    for _ in range(5):
        try:
            board = board_of(scope, replace(choices, slice=""))
        except (NeedsJob, TooSlow):  # The bundle's commands still run the test that was asked for.
            board = board_of(scope, replace(choices, slice="", test="t"))
        later: Scope | SuiteScope
        if isinstance(scope, Scope):
            scored = _scored(scope, scope.subset.of(stored.metric_columns(scope)))
            archive = board_bundle(board, scored, list(_studies(scope)), choices.method)
            later = Scope(scope.split, scope.size, scope.subset)
        else:
            splits = [_in_suite(scope, one) for one in scope.scopes if one.runs]
            archive = suite_bundle(board, splits, choices.method)
            later = SuiteScope(scope.suite, scope.subset)
        if later.ratings_version == scope.ratings_version:
            return archive
        scope = later
    raise InputError("Ratings keep arriving. Close the study, or try again when it is quiet.")


def _in_suite(suite: SuiteScope, scope: Scope) -> SplitInputs:
    """The means rest on all the metrics, shown or not. A study that is not shown is left out."""
    start = f"{scope.split}: "
    shown = [key.removeprefix(start) for key in suite.subset.columns]
    chosen = Scope(scope.split, scope.size, replace(scope.subset, columns=tuple(shown)))
    metrics = [column for column in suite.metrics_of(scope) if column.entries]
    scored = _scored(scope, metrics) if metrics else None
    return SplitInputs(str(scope.split), scored, list(_studies(chosen)))


def _scored(scope: Scope, columns: list[Column]) -> Scored:
    split = scope.split
    return Scored(
        split.name,
        split.read_dialogues,
        lambda: islice(split.iter_examples(), scope.size),
        {name: run.iter_responses for name, run in sorted(scope.runs.items())},
        for_readers(scope.plan.options, scope.plan.metrics),
        scope.size if scope.size < split.examples else None,
        columns,
    )


def _studies(scope: Scope) -> Iterator[Rated]:
    """The ratings that the board counts. Z-scores and an adaptive study's verdicts also rest on
    those that it doesn't show."""
    shown = {one.key for one in scope.subset.of(stored.rating_columns(scope)) if one.entries}
    talked = {one.study for one in scope.subset.of(stored.live_columns(scope))}
    for name, live in live_tables(scope.split, scope.runs):
        if name in talked:
            yield Rated(name, *live)
    for study in scope.split.studies.all():
        # A question with several columns adds a part to its key for each, and so does a judge.
        keys = {
            key.removeprefix(f"{study.name}: ")
            for key in shown
            if key.startswith(f"{study.name}: ")
        }
        keys |= {part for key in keys for part in key.split(": ")}
        if questions := [one for one in study.questions if one.key in keys]:
            table, z_scores = (
                with_judges(study, for_runs(study, study_table(study), scope.runs), scope.runs),
                study.options.z_scores,
            )
            wanted = COUNTED | {Status.NOT_SHOWN} if z_scores or table.standing else COUNTED
            yield Rated(study.name, table[table.status.among(wanted)], questions, z_scores)
