"""Each response's own scores, in and out, and how well the metrics agree with people."""

from typing import Any, Literal

from django.http import HttpResponse
from ninja import Field, Query, Router, Schema
from pydantic import BaseModel

from evalsite.api import schemas
from evalsite.api.board_queries import view_named
from evalsite.api.bodies import Body, Files, uploads_named
from evalsite.api.problems import Conflict
from evalsite.api.routes.datasets import SPLIT, find_split
from evalsite.errors import InputError
from evalsite.leaderboard.boards import Choices, split_correlations
from evalsite.leaderboard.downloads import correlations_download, per_response_download
from evalsite.leaderboard.scope import Scope
from evalsite.projects.access import MemberRequest
from evalsite.projects.editing import changing
from evalsite.report.correlation_table import CorrelationTable
from evalsite.report.formats import FORMATS, Format
from evalsite.report.imported import Direction
from evalsite.report.per_response import PER_RESPONSE_FORMATS
from evalsite.runs import imported_scores
from evalsite.stats.correlation import Kind

router = Router(tags=["Scores"])
TableFormat: Any = Literal[tuple(FORMATS)]


class CorrelationsJson(BaseModel):
    """The document that `evalsite correlate --format json` writes."""

    version: int
    title: str
    summary: str
    kind: Kind
    level: float
    correlations: list[dict[str, Any]] = Field(description="Each metric against each criterion.")
    comparisons: list[dict[str, Any]] = Field(description="Does metric `a` agree better than `b`?")
    notes: list[str]
    signatures: dict[str, str]


class Size(Schema):
    size: int | None = Field(None, ge=1, description="A finished run's. By default, the largest.")
    view: int | None = Field(None, ge=1, le=2**31, description="Only a named view's systems.")

    def scope(self, request: MemberRequest, split_id: int) -> Scope:
        split = find_split(request, split_id)
        saved = view_named(split, self.view)
        scope = Scope(split, self.size or saved.size, saved.subset)
        if not scope.runs:
            raise Conflict(f"No run on {scope.split} has finished yet.")
        if self.size and self.size not in scope.sizes:
            raise InputError(f"No finished run has {self.size:,} examples.")
        return scope


class RowsView(Size):
    format: str = Field("csv", json_schema_extra={"enum": list(PER_RESPONSE_FORMATS)})


class CorrelationsView(Size):
    kind: Kind = "spearman"
    level: float = Field(0.05, gt=0, lt=1, description="The significance level.")
    slice: str = Field("", description="Only some examples, such as domain:hotel.")

    def table(self, request: MemberRequest, split_id: int) -> CorrelationTable:
        choices = Choices(level=self.level, slice=self.slice)
        return split_correlations(self.scope(request, split_id), choices, self.kind)


class NewScores(Body):
    files: Files


class ImportedScoresChange(Body):
    better: dict[str, Direction] = Field({}, description="By the score's name.")
    delete: list[str] = Field([], description="Names of scores.")


class ImportedScoresJson(BaseModel):
    better: dict[str, Direction] = Field(description="For each imported score, by its name.")


def _download(formats: dict[str, Format]) -> Any:
    return schemas.download(*(one.content_type.split(";")[0] for one in formats.values()))


@router.get(SPLIT + "/correlations", response=CorrelationsJson)
def get_correlations(
    request: MemberRequest, project_id: int, split_id: int, view: Query[CorrelationsView]
) -> Any:
    """Each metric against each human criterion, per response and per system."""
    document = view.table(request, split_id).export("json")
    return HttpResponse(document, content_type="application/json")


@router.get(SPLIT + "/correlations/export", openapi_extra=_download(FORMATS))
def export_correlations(
    request: MemberRequest,
    project_id: int,
    split_id: int,
    format: TableFormat,
    view: Query[CorrelationsView],
) -> Any:
    return correlations_download(view.table(request, split_id), format)


@router.get(SPLIT + "/scores/export", openapi_extra=_download(PER_RESPONSE_FORMATS))
def export_scores(
    request: MemberRequest,
    project_id: int,
    split_id: int,
    view: Query[RowsView],
) -> Any:
    """A row for each response, with `id`, `system` and a column for each metric."""
    scope = view.scope(request, split_id)  # First, so that another project's split is not found.
    if view.format not in PER_RESPONSE_FORMATS:
        raise InputError(f"Choose a format from: {', '.join(PER_RESPONSE_FORMATS)}.")
    return per_response_download(scope, view.format)


@router.post(SPLIT + "/scores", response={201: schemas.JobJson})
def import_scores(request: MemberRequest, project_id: int, split_id: int, body: NewScores) -> Any:
    """From tables with `id`, `system` and a column for each score. Each becomes a column."""
    split = find_split(request, split_id)
    with changing(request.project):
        return imported_scores.start_import(split, uploads_named(request, body.files))


@router.get(SPLIT + "/scores", response=ImportedScoresJson)
def get_imported_scores(request: MemberRequest, project_id: int, split_id: int) -> Any:
    return {"better": imported_scores.directions(find_split(request, split_id))}


@router.patch(SPLIT + "/scores", response=ImportedScoresJson)
def change_imported_scores(
    request: MemberRequest, project_id: int, split_id: int, body: ImportedScoresChange
) -> Any:
    split = find_split(request, split_id)
    with changing(request.project):
        imported_scores.change_scores(split, body.better, body.delete)
    return {"better": imported_scores.directions(split)}
