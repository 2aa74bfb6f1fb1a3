"""A split's leaderboard, from stored statistics and ratings alone."""

from dataclasses import dataclass
from functools import cached_property

from django.db.models import Count

from annotation.results import study_columns
from evalsite.metrics.base import Statistics
from evalsite.projects.models import Split
from evalsite.report.board import build_leaderboard
from evalsite.report.columns import Column, metric_column
from evalsite.report.model import Leaderboard, System
from evalsite.runs.models import Response, Run, Score, ScoringPlan


@dataclass
class Scope:
    """What one board covers: every variant that has answered a split's first `size` examples."""

    split: Split
    wanted_size: int | None = None

    @cached_property
    def all_runs(self) -> list[Run]:
        return list(self.split.runs.with_jobs().order_by("size", "pk"))

    @cached_property
    def sizes(self) -> list[int]:
        return sorted({run.size for run in self.all_runs if run.job.is_done}, reverse=True)

    @property
    def size(self) -> int:
        """By default the most, so that a quick trial never shrinks the table for a paper."""
        if self.wanted_size and self.wanted_size in self.sizes:
            return self.wanted_size
        return max(self.sizes, default=self.split.examples)

    @cached_property
    def runs(self) -> dict[str, Run]:
        ready = [run for run in self.all_runs if run.job.is_done and run.size >= self.size]
        return {run.variant.name: run for run in reversed(ready)}

    @property
    def too_short(self) -> list[Run]:
        done = [run for run in self.all_runs if run.job.is_done]
        return [run for run in done if run.variant.name not in self.runs]

    @property
    def unfinished(self) -> list[Run]:
        return [run for run in self.all_runs if not run.current_job.is_done]

    @property
    def title(self) -> str:
        part = f", first {self.size:,} examples" if self.size < self.split.examples else ""
        return f"{self.split}{part}"


def metric_columns(scope: Scope) -> list[Column]:
    plan = ScoringPlan.of(scope.split)
    stored = Score.objects.filter(
        run__in=scope.runs.values(), metric__in=plan.metrics, stored_options=plan.stored_options
    )
    scores = {(score.run_id, score.metric): score for score in stored}
    conversations = scope.split.conversation_numbers(scope.size)

    def result(run: Run, metric: str) -> Statistics | str:
        score = scores.get((run.pk, metric))
        return score.statistics(scope.size) if score else "Not scored yet."

    return [
        metric_column(
            metric, {name: result(run, metric) for name, run in scope.runs.items()}, conversations
        )
        for metric in plan.metrics
    ]


def build_board(scope: Scope) -> Leaderboard:
    empties = Response.objects.filter(
        run__in=scope.runs.values(), empty=True, position__lt=scope.size
    )
    empty = dict(empties.order_by().values_list("run").annotate(Count("pk")))
    systems = [System(name, empty.get(run.pk, 0)) for name, run in sorted(scope.runs.items())]
    columns = metric_columns(scope) + study_columns(scope.split, scope.runs)
    return build_leaderboard(columns, systems, title=scope.title)
