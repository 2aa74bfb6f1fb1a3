from django.contrib import messages
from django.core.exceptions import BadRequest, PermissionDenied
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from annotation import annotators, quality
from annotation.base_models import BaseStudy
from annotation.forms.annotators import CrowdForm, NamesForm
from annotation.views.studies import study_of
from evalsite.projects.access import MemberRequest, for_editors, for_viewers
from evalsite.projects.pages import page_of
from evalsite.web.stale import is_current

CHANGES = {
    "exclude": (
        lambda annotator: annotators.set_excluded(annotator, True),
        "{} is excluded. Their work is kept but doesn't count, and others do it again.",
    ),
    "include": (lambda annotator: annotators.set_excluded(annotator, False), "{} counts again."),
    "revoke": (annotators.revoke, "The link of {} no longer works. Their work still counts."),
    "renew": (annotators.renew_link, "{} has a new link. Any earlier one no longer works."),
}


@for_viewers
@never_cache
def index(request: MemberRequest, study_id: int) -> HttpResponse:
    study = study_of(request, study_id)
    if request.method == "POST" and not request.membership.can_edit:
        raise PermissionDenied("Only a project's editors can do this.")
    data = request.POST if request.method == "POST" else None
    form = NamesForm(request.project, request.user, data, study=study)
    if address := form.submit():
        return redirect(address)
    context = {
        "study": study,
        "form": form,
        "crowd_form": CrowdForm(request.project, request.user, study=study),
        "page": page_of(request, quality.survey(study), 100),
        "remarks": quality.remarks(study),
    }
    return render(request, "studies/annotators.html", context)


@for_editors
@require_POST
def crowd(request: MemberRequest, study_id: int) -> HttpResponse:
    return save_crowd_link(request, study_of(request, study_id, job=None), CrowdForm)


@for_editors
@require_POST
def change(request: MemberRequest, study_id: int, annotator_id: int) -> HttpResponse:
    return change_annotator(request, study_of(request, study_id), annotator_id)


def save_crowd_link(
    request: MemberRequest, study: BaseStudy, form_class: type[CrowdForm]
) -> HttpResponse:
    form = form_class(request.project, request.user, request.POST, study=study)
    if not is_current(request, form.stored_state()):
        return redirect(study.annotators_url)
    if "withdraw" in request.POST:
        annotators.close_to_crowd(study)
    elif not form.submit():
        messages.error(request, " ".join(str(errors[0]) for errors in form.errors.values()))
    return redirect(study.annotators_url)


def change_annotator(request: MemberRequest, study: BaseStudy, annotator_id: int) -> HttpResponse:
    annotator = get_object_or_404(study.annotators, pk=annotator_id)
    if request.POST.get("change") not in CHANGES:
        raise BadRequest
    act, outcome = CHANGES[request.POST["change"]]
    if is_current(request, annotator.token, annotator.excluded):
        act(annotator)
        messages.success(request, outcome.format(annotator.name))
    return redirect(study.annotators_url)
