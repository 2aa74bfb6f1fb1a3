"""From a request's address to its board, or to a page that says why there is none."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import Http404, HttpResponse, QueryDict
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, render

from evalsite.errors import InputError
from evalsite.leaderboard.addresses import Address, whole_number
from evalsite.leaderboard.boards import find_slice
from evalsite.leaderboard.checklist import checklist
from evalsite.leaderboard.named_views import address_of
from evalsite.leaderboard.scope import Scope
from evalsite.leaderboard.stored_tests import NeedsJob
from evalsite.leaderboard.suites import SuiteScope
from evalsite.leaderboard.views.reading import AnyReading, Reading, SuiteReading
from evalsite.projects.access import MemberRequest, View


def _open(request: MemberRequest, query: QueryDict, suites: bool) -> AnyReading | None:
    """None where the project has no run."""
    project, view = request.project, None
    split_id, suite_id = whole_number(query, "split"), whole_number(query, "suite")
    if view_id := whole_number(query, "view"):
        view = get_object_or_404(project.views, pk=view_id)
        split_id, suite_id = view.split_id, view.suite_id
    address = (address_of(view) if view else Address()).changed_by(query)
    if suite_id and not split_id:
        if not suites:
            raise Http404
        scope = SuiteScope(get_object_or_404(project.suites, pk=suite_id), address.subset)
        return SuiteReading(request, scope, address, view)
    with_runs = project.splits().exclude(runs=None).order_by("-dataset_id")
    if split_id:
        split = get_object_or_404(project.splits(), pk=split_id)
    elif not (split := with_runs.filter(name="test").first() or with_runs.first()):  # type: ignore[assignment]
        return None
    return Reading(request, Scope(split, address.size, address.subset), address, view)


def with_reading(
    *, page: bool, suites: bool = False
) -> Callable[[Callable[..., HttpResponseBase]], View]:
    """Where no run has finished, a page says so and anything else is not found."""

    def decorate(view: Callable[..., HttpResponseBase]) -> View:
        @wraps(view)
        def opened(request: MemberRequest, **path: Any) -> HttpResponseBase:
            reading = None
            try:
                reading = _open(request, request.GET, suites)
                if isinstance(reading, Reading) and reading.scope.runs:
                    find_slice(reading.scope, reading.choices.slice)
            except InputError as error:
                return _refusal(_without_bad_choices(request, suites), error)
            if not page and not (reading and reading.scope.runs):
                raise Http404
            if reading is None:
                return _empty(request)
            if not reading.scope.runs:
                return reading.page("board")
            try:
                return view(reading, **path)
            except NeedsJob as missing:
                reading = _with_t_test(reading, missing)
                return view(reading, **path) if page else _refusal(reading, missing)
            except InputError as error:
                return _refusal(reading, error)

        return opened

    return decorate


def _empty(request: MemberRequest) -> HttpResponse:
    tasks = checklist(request)
    next_task = next((task for task in tasks if not task.done), None)
    return render(request, "leaderboard/empty.html", {"checklist": tasks, "next_task": next_task})


def _with_t_test(reading: Any, missing: NeedsJob) -> Reading:
    return Reading(reading.request, reading.scope, reading.address, reading.view, missing)


def _without_bad_choices(request: MemberRequest, suites: bool) -> AnyReading | None:
    """Each choice is tried alone, so that one mistake doesn't cost the reader the others."""
    query = request.GET.copy()
    for name in "test", "level", "slice":
        query[name] = ""
    reading = _open(request, query, suites)
    for name in "test", "level", "slice":
        query[name] = request.GET.get(name, "")
        try:
            tried = _open(request, query, suites)
            if isinstance(tried, Reading):
                find_slice(tried.scope, tried.choices.slice)
            reading = tried
        except InputError:
            query[name] = ""
    request.GET = query  # type: ignore[assignment]
    return reading


def _refusal(reading: AnyReading | None, error: InputError) -> HttpResponse:
    """It has the tabs and the menus, with which the reader can choose something else."""
    if reading is None:
        raise Http404
    return reading.page("refused", 400, reason=str(error))
