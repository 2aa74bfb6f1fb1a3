"""Named views, and the job for a slow test."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from evalsite.leaderboard.forms import ViewForm
from evalsite.leaderboard.slow_tests import KIND, start_tests
from evalsite.leaderboard.views.opening import with_reading
from evalsite.leaderboard.views.reading import AnyReading, Reading, one_of
from evalsite.projects.access import MemberRequest, for_editors, for_viewers
from evalsite.projects.deleting import Deletion
from evalsite.projects.deletions import confirm_delete
from evalsite.projects.editing import changing
from evalsite.projects.pages import form_page
from evalsite.report.slicing import DIMENSIONS


@for_editors
@with_reading(page=False, suites=True)
def save_view(reading: AnyReading) -> HttpResponse:
    context = {"reading": reading, "query": reading.query.urlencode()}
    arguments = {"scope": reading.scope, "address": reading.address, "view": reading.view}
    return form_page(reading.request, ViewForm, "leaderboard/save_view.html", context, **arguments)


@for_editors
def delete_view(request: MemberRequest, view_id: int) -> HttpResponse:
    view = get_object_or_404(request.project.views, pk=view_id)
    place = {"split": view.split_id} if view.split_id else {"suite": view.suite_id}
    then = reverse("leaderboard", args=[request.project.pk], query=place)
    return confirm_delete(request, Deletion(request.project, view, f"the view “{view.name}”"), then)


@for_editors
@require_POST
@with_reading(page=False)
def start_slow_test(reading: Reading) -> HttpResponse:
    request = reading.request
    with changing(request.project):
        start_tests(reading.scope, reading.choices, one_of(request, "by", DIMENSIONS))
    query = request.GET.copy()
    section = query.pop("from", [""])[0]
    section = section if section in reading.sections else "leaderboard"
    return redirect(reverse(section, args=[request.project.pk], query=query))


@for_viewers
def slow_test_state(request: MemberRequest, job_id: int) -> HttpResponse:
    """A page asks this while it waits, and is loaded again once the job has ended."""
    job = get_object_or_404(request.project.jobs, pk=job_id)
    if job.kind != KIND or not job.is_open:
        return HttpResponse(content_type="text/plain", headers={"HX-Refresh": "true"})
    return render(request, "leaderboard/parts/test_state.html", {"job": job})
