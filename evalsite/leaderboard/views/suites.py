from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from evalsite.leaderboard.forms import SuiteForm, SuiteRunsForm
from evalsite.leaderboard.models import Suite
from evalsite.projects.access import MemberRequest, for_editors, for_viewers
from evalsite.projects.deleting import Deletion, counted
from evalsite.projects.deletions import confirm_delete
from evalsite.projects.pages import form_page

INTRO = (
    "A suite puts several splits side by side, with their studies and judges, each metric's mean "
    "and the mean rank. A system has those two only once it has a score on every split."
)


@for_viewers
def index(request: MemberRequest) -> HttpResponse:
    return render(request, "leaderboard/suites.html", {"intro": INTRO})


@for_editors
def new(request: MemberRequest) -> HttpResponse:
    context = {"title": "New suite", "intro": INTRO, "submit": "Create suite"}
    suite = Suite(project=request.project)
    return form_page(request, SuiteForm, "projects/form.html", context, suite=suite)


@for_editors
def edit(request: MemberRequest, suite_id: int) -> HttpResponse:
    suite = get_object_or_404(request.project.suites, pk=suite_id)
    context = {"title": f"Change {suite.name}", "intro": INTRO, "submit": "Save"}
    return form_page(request, SuiteForm, "projects/form.html", context, suite=suite)


@for_editors
def run(request: MemberRequest, suite_id: int) -> HttpResponse:
    suite = get_object_or_404(request.project.suites, pk=suite_id)
    context = {
        "title": f"Run variants on {suite.name}",
        "intro": "Each runs on every split that it has not run on yet. For a system whose outputs "
        "come from files, upload each split's file under the same name.",
        "submit": "Run",
    }
    return form_page(
        request,
        SuiteRunsForm,
        "projects/form.html",
        context,
        suite=suite,
        warn=lambda text: messages.error(request, text),
        initial={"variants": request.GET.getlist("variant")},
    )


@for_editors
def delete(request: MemberRequest, suite_id: int) -> HttpResponse:
    suite = get_object_or_404(request.project.suites, pk=suite_id)
    losses = counted(suite.views.count(), "named view")
    deletion = Deletion(request.project, suite, f"the suite “{suite.name}”", losses)
    return confirm_delete(request, deletion, reverse("suites", args=[request.project.pk]))
