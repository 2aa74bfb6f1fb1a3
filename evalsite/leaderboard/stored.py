"""A scope's stored numbers as columns, each read once for a version."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from annotation.dialogues import results as dialogues
from annotation.results import study_columns
from evalsite.judging.storing import with_judges
from evalsite.leaderboard.scope import Scope
from evalsite.metrics.base import Details
from evalsite.report.columns import metric_column
from evalsite.report.imported import imported_columns, imported_key
from evalsite.report.marking import SplitValues
from evalsite.report.model import place_of
from evalsite.report.slicing import Facets, example_scores, find_facets, places
from evalsite.runs.measuring import unpack
from evalsite.runs.models import Response
from evalsite.stats.column import Column
from evalsite.stats.samples import Codes, Floats
from evalsite.web.cache import remembered


def weight(columns: Iterable[Column]) -> int:
    samples = [entry.sample for column in columns for entry in column.entries.values()]
    ratings = sum(4 * s.ratings.values.nbytes for s in samples if s.ratings)
    details = sum(s.details.nbytes for s in samples if s.details is not None)
    return ratings + details + sum(sample.rows.nbytes for sample in samples)


def metric_columns(scope: Scope) -> list[Column]:
    def read() -> list[Column]:
        found = {
            (score.run_id, score.metric): score.statistics(scope.size, narrow=True)
            for score in scope.scores().iterator(chunk_size=20)
        }
        results = scope.unscored | found
        conversations = np.array(scope.split.conversation_numbers(scope.size), np.intp)
        computed = [
            metric_column(
                metric,
                {
                    name: results.get((run.pk, metric), "Not scored yet.")
                    for name, run in sorted(scope.runs.items())
                },
                conversations,
            )
            for metric in scope.plan.metrics
        ]
        return computed + _imported_columns(scope, conversations)

    return remembered(("metrics", scope.scores_version), read, weight)


def _imported_columns(scope: Scope, conversations: Codes) -> list[Column]:
    names = {run.pk: name for name, run in scope.runs.items()}
    found: dict[str, dict[str, Floats]] = {name: {} for name in sorted(scope.runs)}
    directions: dict[str, str] = {}
    for score in scope.imported_scores().iterator(chunk_size=20):
        assert score.rows is not None
        found[names[score.run_id]][score.metric] = unpack(bytes(score.rows), scope.size)[0]
        directions |= {score.metric: score.signature} if score.signature else {}
    return imported_columns(found, conversations, scope.plan.metrics, directions)


def imported_keys(scope: Scope) -> list[str]:
    names = sorted(set(scope.imported_scores().values_list("metric", flat=True)))
    return [imported_key(name, scope.plan.metrics) for name in names]


def rating_columns(scope: Scope) -> list[Column]:
    key = ("ratings", scope.ratings_version)
    return remembered(key, lambda: study_columns(scope.split, scope.runs, with_judges), weight)


def live_columns(scope: Scope) -> list[Column]:
    """They are about whole conversations, so no page of examples shows them."""
    return dialogues.live_columns(scope.split, scope.runs)


def scored_columns(scope: Scope) -> list[Column]:
    """In the board's order, whether the reader has chosen them or not."""
    columns = (*rating_columns(scope), *metric_columns(scope))
    return sorted((one for one in columns if one.entries), key=lambda one: place_of(one.kind))


def leading_column(scope: Scope, sort: str) -> Column | None:
    """The column that orders the board."""
    columns = scope.subset.of(scored_columns(scope))
    return min(columns, key=lambda one: (one.key != sort, not one.ranked), default=None)


def version(scope: Scope, column: Column) -> Hashable:
    return column.key, scope.ratings_version if column.study else scope.scores_version


def flagged(scope: Scope, flag: str) -> dict[str, Codes]:
    """The positions of each system's responses that are "empty", "truncated" or "cut_off"."""

    def read() -> dict[str, Codes]:
        found: dict[int, list[int]] = {run.pk: [] for run in scope.runs.values()}
        rows = Response.objects.filter(run__in=list(found), **{flag: True}).order_by()
        for run, position in rows.values_list("run", "position"):
            if position < scope.size:
                found[run].append(position)
        return {name: np.array(found[run.pk], np.intp) for name, run in scope.runs.items()}

    key = (flag, scope.responses_version)
    return remembered(key, read, lambda found: sum(own.nbytes for own in found.values()))


def facets(scope: Scope) -> Facets:
    def read() -> Facets:
        return find_facets(scope.split.iter_examples())

    return remembered(("facets", scope.split_version), read, lambda f: 200 * len(f.positions))


def split_values(scope: Scope) -> SplitValues:
    return remembered(
        ("values", scope.split_version),
        lambda: SplitValues(scope.split.read_examples()),
        lambda found: 600 * len(found.lexicon) + 200 * scope.split.examples * bool(found.slots),
    )


def claims(scope: Scope, name: str) -> Details | None:
    """The claims that faithfulness has judged in a system's responses, if it is scored."""
    if "faithfulness" not in scope.plan.metrics:
        return None
    column = next(one for one in metric_columns(scope) if one.key == "faithfulness")
    return column.entries[name].sample.details if name in column.entries else None


def positions_of(scope: Scope, column: Column) -> Codes:
    """Where in the split each of the column's rows is."""
    if not column.example_ids:
        return places(column, {})
    key = ("places", version(scope, column))
    return remembered(key, lambda: places(column, facets(scope).positions), lambda own: own.nbytes)


def scores_at(scope: Scope, column: Column, name: str, positions: Sequence[int] | Codes) -> Floats:
    """A system's score on each of these examples alone; NaN where it has none."""
    if name not in column.entries:
        return np.full(len(positions), np.nan)
    if not column.example_ids:
        return example_scores(column, name, np.asarray(positions, np.intp))
    scores = np.full(scope.split.examples, np.nan)
    scores[positions_of(scope, column)] = example_scores(column, name)
    return scores[np.asarray(positions, np.intp)]
