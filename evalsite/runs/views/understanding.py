from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from evalsite.projects.access import MemberRequest, for_editors, for_viewers
from evalsite.projects.deletions import confirm_delete
from evalsite.projects.pages import form_page
from evalsite.runs.downloads import checkpoint_download
from evalsite.runs.forms.understanding import (
    LabellingForm,
    NluTrainingForm,
    NluUploadForm,
    NluVariantForm,
)
from evalsite.runs.models import NluModel
from evalsite.runs.understanding import NluDeletion

FORM = "projects/form.html"


def find(request: MemberRequest, nlu_id: int) -> NluModel:
    return get_object_or_404(
        request.project.nlu_models.select_related("checkpoint__job"), pk=nlu_id
    )


@for_viewers
def index(request: MemberRequest) -> HttpResponse:
    found = request.project.nlu_models.select_related("checkpoint__job").order_by("-pk")
    live = any(one.checkpoint.job.is_open for one in found)
    return render(request, "understanding/index.html", {"models": found, "live": live})


@for_editors
def new(request: MemberRequest) -> HttpResponse:
    return form_page(
        request, NluTrainingForm, FORM, {"title": "Train an NLU model", "submit": "Train"}
    )


@for_editors
def upload(request: MemberRequest) -> HttpResponse:
    context = {"title": "Upload an NLU model", "submit": "Add the model"}
    return form_page(request, NluUploadForm, FORM, context)


@for_editors
def label(request: MemberRequest, nlu_id: int) -> HttpResponse:
    nlu = find(request, nlu_id)
    context = {"title": f"Label a dataset with {nlu}", "submit": "Label"}
    return form_page(request, LabellingForm, FORM, context, nlu=nlu)


@for_editors
def add_variant(request: MemberRequest, nlu_id: int) -> HttpResponse:
    nlu = find(request, nlu_id)
    context = {"title": f"Give {nlu} to a variant", "submit": "Add the variant"}
    return form_page(request, NluVariantForm, FORM, context, nlu=nlu)


@for_viewers
def export(request: MemberRequest, nlu_id: int) -> StreamingHttpResponse:
    return checkpoint_download(find(request, nlu_id))


@for_editors
def delete(request: MemberRequest, nlu_id: int) -> HttpResponse:
    then = reverse("nlu-models", args=[request.project.pk])
    return confirm_delete(request, NluDeletion(find(request, nlu_id)), then)
