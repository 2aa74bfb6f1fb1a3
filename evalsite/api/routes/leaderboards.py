from typing import Any, Literal

import msgspec
from django.http import HttpResponse, StreamingHttpResponse
from ninja import Field, Query, Router, Schema
from pydantic import BaseModel

from annotation.results import study_board
from annotation.views.studies import study_of
from evalsite.api import schemas
from evalsite.api.board_queries import Plot, View
from evalsite.api.routes.datasets import SPLIT, find_split
from evalsite.api.routes.studies import ONE as STUDY
from evalsite.errors import InputError
from evalsite.leaderboard import stored
from evalsite.leaderboard.boards import Scope
from evalsite.leaderboard.bundles import bundle_of
from evalsite.leaderboard.downloads import PLOT_FORMATS, board_download
from evalsite.leaderboard.slow_tests import start_tests
from evalsite.projects.access import MemberRequest
from evalsite.projects.editing import changing
from evalsite.projects.pages import download
from evalsite.report.formats import EXPORTS
from evalsite.report.gate import UNTESTED, Verdict, gate_verdict, metric_keys
from evalsite.report.model import Leaderboard
from evalsite.report.tables import MAX_LISTED_COMPARISONS
from evalsite.report.writers import json
from evalsite.stats.method import Method

router = Router(tags=["Leaderboards"])
CONTENT_TYPES = [one.content_type.split(";")[0] for one in EXPORTS.values()]
PLOT_TYPES = [EXPORTS[name].content_type for name in PLOT_FORMATS]
Format: Any = Literal[tuple(EXPORTS)]


class LeaderboardJson(BaseModel):
    """The document that `evalsite score --format json` writes."""

    version: int
    title: str
    baseline: str | None
    summary: str = Field(description="What the data supports, in one sentence.")
    systems: list[dict[str, Any]] = Field(description="Each with `name`, and `scores` by column.")
    comparisons: list[dict[str, Any]] = Field(description="Every pair's test, in each column.")
    columns: dict[str, dict[str, Any]]
    signatures: dict[str, str]
    agreement: dict[str, dict[str, Any]]
    left_out: dict[str, str]
    method: dict[str, Any]
    notes: list[str]


class SplitLeaderboardJson(LeaderboardJson):
    size: int = Field(description="It covers so many of the split's first examples.")
    unfinished: list[int] = Field(description="The runs that are not wholly generated and scored.")


class Gate(Schema):
    candidate: str = Field(max_length=200, description="A system's name.")
    baseline: str = Field(max_length=200, description="A system's name.")
    metrics: str = Field("", description="Between commas. By default, all that can be tested.")
    size: int | None = Field(None, ge=1, description="A finished run's. By default, the largest.")
    level: float = Field(0.05, gt=0, lt=1, description="The significance level.")


class VerdictJson(BaseModel):
    status: int = Field(description="0 passes, 3 is worse, and 4 could not be tested.")
    lines: list[str] = Field(description="The comparison and the verdict, in words.")
    comparisons: list[dict[str, Any]] = Field(description="The candidate less the baseline.")
    worse_on: list[str] = Field(description="The metrics on which it is significantly worse.")


def as_json(board: Leaderboard, **more: Any) -> HttpResponse | StreamingHttpResponse:
    is_large = len(board.comparisons) > MAX_LISTED_COMPARISONS
    answer = StreamingHttpResponse if is_large else HttpResponse
    return answer(json.pieces(board, **more), content_type="application/json")


@router.get(SPLIT + "/leaderboard", response=SplitLeaderboardJson)
def get_leaderboard(
    request: MemberRequest, project_id: int, split_id: int, query: Query[View]
) -> Any:
    """Human criteria and metrics, with intervals, rank ranges and every pair's test."""
    scope, _, board = query.read(request, find_split(request, split_id))
    return as_json(board, size=scope.size, unfinished=[run.pk for run in scope.unfinished])


@router.get(SPLIT + "/leaderboard/export", openapi_extra=schemas.download(*CONTENT_TYPES))
def export_leaderboard(
    request: MemberRequest, project_id: int, split_id: int, format: Format, query: Query[View]
) -> Any:
    return board_download(query.read(request, find_split(request, split_id)).board, format)


@router.get(SPLIT + "/leaderboard/plot", openapi_extra=schemas.download(*PLOT_TYPES))
def plot_leaderboard(
    request: MemberRequest,
    project_id: int,
    split_id: int,
    query: Query[View],
    plot: Query[Plot],
) -> Any:
    """One column against another, or against the training step."""
    return plot.download(query.read(request, find_split(request, split_id)))


@router.get(SPLIT + "/leaderboard/bundle", openapi_extra=schemas.download("application/zip"))
def export_bundle(
    request: MemberRequest, project_id: int, split_id: int, query: Query[View]
) -> Any:
    """The examples, outputs and ratings, with the commands that give the same numbers."""
    scope, choices = query.open(request, find_split(request, split_id))
    return download(bundle_of(scope, choices), f"bundle {scope.title}", "zip", "application/zip")


@router.post(SPLIT + "/leaderboard/tests", response={202: schemas.JobJson})
def start_slow_test(
    request: MemberRequest, project_id: int, split_id: int, query: Query[View]
) -> Any:
    """Runs a test that is too slow for a request. Once the job is done, ask for the leaderboard."""
    scope, choices = query.open(request, find_split(request, split_id))
    with changing(request.project):
        return start_tests(scope, choices)


@router.get(SPLIT + "/gate", response=VerdictJson)
def get_gate_verdict(
    request: MemberRequest, project_id: int, split_id: int, gate: Query[Gate]
) -> Any:
    """Is the candidate significantly worse than the baseline? No other system affects this."""
    scope = Scope(find_split(request, split_id), gate.size)
    if gate.size and gate.size not in scope.sizes:
        raise InputError(f"No finished run has {gate.size:,} examples.")
    if gate.candidate == gate.baseline:
        raise InputError("The candidate and the baseline must be two systems.")
    required = metric_keys(gate.metrics, [*scope.plan.metrics, *stored.imported_keys(scope)])
    if absent := [name for name in (gate.candidate, gate.baseline) if name not in scope.runs]:
        verdict = Verdict(UNTESTED, [f"Not tested: {absent[0]} is not on this leaderboard."])
    else:
        columns, method = stored.metric_columns(scope), Method(level=gate.level)
        verdict = gate_verdict(columns, gate.baseline, gate.candidate, method, required)
    return msgspec.to_builtins(verdict)


@router.get(STUDY + "/leaderboard", response=LeaderboardJson)
def get_study_results(request: MemberRequest, project_id: int, study_id: int) -> Any:
    return as_json(study_board(study_of(request, study_id)))
