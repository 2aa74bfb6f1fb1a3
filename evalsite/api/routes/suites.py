"""Suites, and the named views of suites and splits."""

from typing import Annotated, Any

from django.shortcuts import get_object_or_404
from msgspec import structs
from ninja import Field, Query, Router

from evalsite.api import schemas
from evalsite.api.board_queries import BoardQuery, Plot, Test, check_choices, scope_of
from evalsite.api.bodies import (
    MOST_IDS,
    Body,
    ExactText,
    Id,
    Limit,
    Name,
    Real,
    one_of,
    row_named,
    rows_named,
    split_named,
    unchanged,
)
from evalsite.api.paging import paged
from evalsite.api.routes.leaderboards import (
    CONTENT_TYPES,
    PLOT_TYPES,
    Format,
    LeaderboardJson,
    as_json,
)
from evalsite.errors import InputError
from evalsite.leaderboard.addresses import Address
from evalsite.leaderboard.boards import Choices
from evalsite.leaderboard.bundles import bundle_of
from evalsite.leaderboard.downloads import board_download
from evalsite.leaderboard.models import NamedView, Suite
from evalsite.leaderboard.named_views import address_of, save_view
from evalsite.leaderboard.subsets import Subset
from evalsite.leaderboard.suites import run_on_suite, save_suite, suite_metrics
from evalsite.projects.access import MemberRequest
from evalsite.projects.editing import changing
from evalsite.projects.models import Split
from evalsite.projects.pages import download
from evalsite.runs.registering import runnable_variants

router = Router(tags=["Suites and views"])
ALL = "/projects/{int:project_id}/suites"
ONE = ALL + "/{int:suite_id}"
VIEWS = "/projects/{int:project_id}/views"
VIEW = VIEWS + "/{int:view_id}"
Splits = Annotated[list[Id], Field(min_length=1, max_length=MOST_IDS)]
Metrics = Annotated[list[Annotated[str, one_of(suite_metrics)]], Field(min_length=1)]
Names = Annotated[list[ExactText], Field(max_length=MOST_IDS)]


class NewSuite(Body):
    name: Name
    splits: Splits = Field(description="Two or more, in the order of their columns.")
    metrics: Metrics = ["bleu"]


class SuiteChange(Body):
    name: Name = unchanged()
    splits: Splits = unchanged()
    metrics: Metrics = unchanged()


class SuiteRuns(Body):
    variants: list[Id] = Field(min_length=1, max_length=MOST_IDS)


class SuiteJson(schemas.Linked):
    name: str
    splits: list[schemas.SplitJson]
    metrics: list[str]


class StartedSuiteRunsJson(schemas.Schema):
    runs: list[schemas.RunJson]
    refused: list[str] = Field(description="Why any others could not start.")


class SuiteLeaderboardJson(LeaderboardJson):
    splits: list[str]
    unfinished: list[int] = Field(description="The runs that are not wholly generated and scored.")


class ViewChoices(Body):
    size: Limit = None
    columns: Names = Field(default=[], description="Keys. By default, all.")
    systems: Names = Field(
        default=[], description="Names. By default, all, with any that come later."
    )
    test: Test = "t"
    level: Real = 0.05
    sort: ExactText = ""
    baseline: ExactText = ""
    slice: ExactText = ""

    @property
    def address(self) -> Address:
        subset = Subset(tuple(sorted(set(self.columns))), tuple(sorted(set(self.systems))))
        choices = Choices(self.test, self.level, self.sort, self.baseline, self.slice)
        return Address(self.size, subset, choices)


class ViewChange(Body):
    name: Name
    choices: ViewChoices = ViewChoices()


class NewView(ViewChange):
    split: Id | None = Field(None, description="Give this or `suite`.")
    suite: Id | None = None


class SavedViewJson(schemas.Linked):
    name: str
    split_id: int | None
    suite_id: int | None
    choices: ViewChoices

    @staticmethod
    def resolve_choices(view: NamedView) -> dict[str, Any]:
        address = address_of(view)
        lists = {"columns": list(address.subset.columns), "systems": list(address.subset.systems)}
        return {"size": address.size, **lists, **structs.asdict(address.choices)}


def find(request: MemberRequest, suite_id: int) -> Suite:
    return get_object_or_404(request.project.suites, pk=suite_id)


def _splits(request: MemberRequest, ids: list[int]) -> list[Split]:
    found = rows_named(request.project.splits(), ids, "splits")
    return sorted(found, key=lambda split: ids.index(split.pk))


@router.get(ALL, response=list[SuiteJson])
@paged
def list_suites(request: MemberRequest, project_id: int) -> Any:
    return request.project.suites.all()


@router.post(ALL, response={201: SuiteJson})
def add_suite(request: MemberRequest, project_id: int, body: NewSuite) -> Any:
    with changing(request.project):
        suite = Suite(project=request.project)
        return save_suite(suite, body.name, _splits(request, body.splits), body.metrics)


@router.get(ONE, response=SuiteJson)
def get_suite(request: MemberRequest, project_id: int, suite_id: int) -> Any:
    return find(request, suite_id)


@router.patch(ONE, response=SuiteJson)
def change_suite(request: MemberRequest, project_id: int, suite_id: int, body: SuiteChange) -> Any:
    with changing(request.project):
        suite = find(request, suite_id)
        splits = _splits(request, body.splits) if body.splits else suite.splits
        return save_suite(suite, body.name or suite.name, splits, body.metrics or suite.metrics)


@router.delete(ONE, response={204: None})
def remove_suite(request: MemberRequest, project_id: int, suite_id: int) -> None:
    """Its views go with it. Its splits and their runs stay."""
    find(request, suite_id).delete()


@router.post(ONE + "/runs", response={201: StartedSuiteRunsJson})
def run_suite(request: MemberRequest, project_id: int, suite_id: int, body: SuiteRuns) -> Any:
    """Runs each variant on every split. A run that exists already is given back, not repeated."""
    with changing(request.project):
        suite = find(request, suite_id)
        variants = rows_named(runnable_variants(request.project), body.variants, "variants")
        runs, refused = run_on_suite(suite, variants)
    return {"runs": runs, "refused": refused}


@router.get(ONE + "/leaderboard", response=SuiteLeaderboardJson)
def get_suite_leaderboard(
    request: MemberRequest, project_id: int, suite_id: int, query: Query[BoardQuery]
) -> Any:
    """Each split's ratings and metrics, the means and the mean rank, with every pair's test."""
    scope, _, board = query.read(request, find(request, suite_id))
    return as_json(board, unfinished=[run.pk for run in scope.unfinished])


@router.get(ONE + "/leaderboard/export", openapi_extra=schemas.download(*CONTENT_TYPES))
def export_suite_leaderboard(
    request: MemberRequest, project_id: int, suite_id: int, format: Format, query: Query[BoardQuery]
) -> Any:
    return board_download(query.read(request, find(request, suite_id)).board, format)


@router.get(ONE + "/leaderboard/bundle", openapi_extra=schemas.download("application/zip"))
def export_suite_bundle(
    request: MemberRequest, project_id: int, suite_id: int, query: Query[BoardQuery]
) -> Any:
    """Each split's examples, outputs and ratings, with the command that gives the same numbers."""
    scope, choices = query.open(request, find(request, suite_id))
    return download(bundle_of(scope, choices), f"bundle {scope.title}", "zip", "application/zip")


@router.get(ONE + "/leaderboard/plot", openapi_extra=schemas.download(*PLOT_TYPES))
def plot_suite_leaderboard(
    request: MemberRequest,
    project_id: int,
    suite_id: int,
    query: Query[BoardQuery],
    plot: Query[Plot],
) -> Any:
    return plot.download(query.read(request, find(request, suite_id)))


@router.get(VIEWS, response=list[SavedViewJson])
@paged
def list_views(request: MemberRequest, project_id: int) -> Any:
    return request.project.views.exclude(split__dataset__deleted=True)


@router.post(VIEWS, response={201: SavedViewJson})
def add_view(request: MemberRequest, project_id: int, body: NewView) -> Any:
    """A leaderboard's routes then take its id as `view`."""
    if bool(body.split) == bool(body.suite):
        raise InputError("Give either a split or a suite.")
    with changing(request.project):
        if body.split:
            return _save(split_named(request, body.split), body, None)
        return _save(row_named(request.project.suites.all(), body.suite or 0, "suite"), body, None)


@router.get(VIEW, response=SavedViewJson)
def get_view(request: MemberRequest, project_id: int, view_id: int) -> Any:
    return get_object_or_404(request.project.views, pk=view_id)


@router.put(VIEW, response=SavedViewJson)
def replace_view(request: MemberRequest, project_id: int, view_id: int, body: ViewChange) -> Any:
    with changing(request.project):
        view = get_object_or_404(request.project.views, pk=view_id)
        place = view.split or view.suite
        assert place
        return _save(place, body, view)


@router.delete(VIEW, response={204: None})
def remove_view(request: MemberRequest, project_id: int, view_id: int) -> None:
    get_object_or_404(request.project.views, pk=view_id).delete()


def _save(place: Split | Suite, body: ViewChange, old: NamedView | None) -> NamedView:
    address = body.choices.address
    scope = scope_of(place, address)
    check_choices(scope, address)
    return save_view(scope, body.name, address, old)
