from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from evalsite.errors import InputError
from evalsite.jobs import lifecycle
from evalsite.jobs.models import Job
from evalsite.projects.access import MemberRequest, for_editors, for_viewers
from evalsite.projects.question_form import QuestionForm
from evalsite.projects.questions import answer_question, asked_alike, earlier_answer
from evalsite.web.stale import is_current


def back(request: MemberRequest, job: Job) -> HttpResponse:
    address = request.GET.get("next", "")
    return redirect(address if address.startswith("/") and is_local(address) else job)


def is_local(address: str) -> bool:
    return url_has_allowed_host_and_scheme(address, allowed_hosts=None)


@for_viewers
def detail(request: MemberRequest, job_id: int) -> HttpResponse:
    job = get_object_or_404(request.project.jobs, pk=job_id)
    return render(request, "jobs/detail.html", {"job": job})


@for_editors
@require_POST
def cancel(request: MemberRequest, job_id: int) -> HttpResponse:
    job = get_object_or_404(request.project.jobs, pk=job_id)
    if is_current(request, job.is_open):
        lifecycle.cancel(job)
    return back(request, job)


@for_editors
@require_POST
def retry(request: MemberRequest, job_id: int) -> HttpResponse:
    job = get_object_or_404(request.project.jobs, pk=job_id)
    if is_current(request, job.state, job.attempt):
        lifecycle.retry(job)
    return back(request, job)


@for_editors
def columns(request: MemberRequest, job_id: int) -> HttpResponse:
    job = get_object_or_404(request.project.jobs, pk=job_id)
    question = job.result.get("question")
    if not is_current(request, job.state, job.attempt) or not question:
        response = back(request, job)
        return (
            HttpResponseClientRedirect(response["Location"])
            if "HX-Request" in request.headers
            else response
        )
    data = request.POST or (request.GET if "shown" in request.GET else None)
    form = QuestionForm(question, earlier_answer(job), data)
    alike = {other: other.result["question"]["file"] for other in asked_alike(job)}
    if alike and not form.has_layout_as_asked():
        alike = {}
    ticked = [other for other in alike if not data or str(other.pk) in data.getlist("alike")]
    if request.POST and form.is_valid() and form.is_current and not form.preview.problem:
        try:
            with transaction.atomic():
                answer_question(job, form.answer, is_form=True)
                for other in ticked:  # Each keeps its own sheet and header row.
                    answer_question(other, {"columns": form.answer["columns"]}, is_form=True)
        except InputError as error:
            form.add_error(None, str(error))
        else:
            return back(request, job)
    context = {"job": job, "question": question, "form": form, "next": request.GET.get("next", "")}
    return render(request, "jobs/columns.html", context | {"alike": alike, "ticked": ticked})
