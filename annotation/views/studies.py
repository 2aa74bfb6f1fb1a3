from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from annotation import exporting, quality, studies
from annotation.base_models import BaseStudy
from annotation.datasheet import datasheet
from annotation.deletions import StudyDeletion
from annotation.models import Study
from annotation.results import study_board
from annotation.win_rates import win_rates
from evalsite.projects.access import MemberRequest, for_editors, for_viewers
from evalsite.projects.deletions import confirm_delete
from evalsite.projects.pages import download, page_of


def study_of(request: MemberRequest, study_id: int, **filters: object) -> Study:
    found = request.project.studies.select_related("split__dataset", "job")
    return get_object_or_404(found, pk=study_id, **filters)


@for_viewers
def index(request: MemberRequest) -> HttpResponse:
    found = request.project.studies.select_related("split__dataset", "job").order_by("-pk")
    page = page_of(request, found, 25)
    rows = [(study, study.count_ratings(), *quality.progress(study)) for study in page]
    return render(request, "studies/index.html", {"page": page, "rows": rows})


@for_viewers
def detail(request: MemberRequest, study_id: int) -> HttpResponse:
    study = study_of(request, study_id)
    if study.job and not study.job.is_done:
        return render(request, "studies/importing.html", {"study": study})
    if "HX-Request" in request.headers:  # The import has just ended, and this page is another.
        return HttpResponseClientRefresh()
    done, wanted = quality.progress(study)
    context = {
        "study": study,
        "board": (board := study_board(study)),
        "win_rates": list(win_rates(board)),
        "systems": study.system_names().values(),
        "size": min((run.size for run in study.runs()), default=0),
        "done": done,
        "wanted": wanted,
        "counts": quality.tally(study),
        "linked": study.annotators.exclude(token=None).filter(from_crowd=False, excluded=False)[:5],
    }
    response = render(request, "studies/detail.html", context)
    response["Cache-Control"] = "no-store"  # it shows annotators' links
    return response


@for_viewers
def export(request: MemberRequest, study_id: int) -> StreamingHttpResponse:
    study = study_of(request, study_id)
    pieces = exporting.as_csv(
        study,
        real_names="names" in request.GET and request.membership.can_edit,
        everything="everything" in request.GET,
    )
    return download(pieces, f"{study.name} ratings", "csv", "text/csv; charset=utf-8")


def datasheet_download(study: BaseStudy, text: str) -> StreamingHttpResponse:
    return download(
        [text.encode()], f"{study.name} datasheet", "md", "text/markdown; charset=utf-8"
    )


@for_viewers
def export_datasheet(request: MemberRequest, study_id: int) -> StreamingHttpResponse:
    return datasheet_download(study := study_of(request, study_id), datasheet(study))


@for_editors
@require_POST
def close(request: MemberRequest, study_id: int) -> HttpResponse:
    study = study_of(request, study_id, job=None)
    studies.set_closed(study, "reopen" not in request.POST)
    return redirect(study)


@for_editors
def delete(request: MemberRequest, study_id: int) -> HttpResponse:
    study = study_of(request, study_id)
    then = reverse("studies", args=[request.project.pk])
    return confirm_delete(request, StudyDeletion(study), then)
