from collections.abc import Sequence
from itertools import chain

import msgspec
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from annotation import sampling, studies
from annotation.estimate import estimate
from annotation.forms.design import DesignForm
from annotation.forms.studies import ImportForm, RatedTableForm, SettingsForm
from annotation.models import Study
from annotation.schemas import Design, Options, Schedule
from annotation.shown_questions import Questionnaire, shuffled, to_rate
from annotation.views.links import notice
from annotation.views.rating import rating_page
from annotation.views.studies import study_of
from evalsite.projects.access import MemberRequest, for_editors
from evalsite.projects.models import Split
from evalsite.projects.pages import form_page
from evalsite.runs.models import Run


@for_editors
def new(request: MemberRequest) -> HttpResponse:
    splits = request.project.splits().filter(runs__job__state="done").distinct()
    if not splits:
        return render(request, "studies/no_runs.html")
    wanted = request.GET.get("split", "")
    usual = splits.filter(name="test").last() or splits[0]
    split = get_object_or_404(splits, pk=wanted) if wanted.isdecimal() else usual
    return design_page(request, split, None, splits=splits)


@for_editors
def design(request: MemberRequest, study_id: int) -> HttpResponse:
    study = study_of(request, study_id, job=None)
    if request.method == "GET" and study.count_ratings():
        return redirect("study-settings", request.project.pk, study.pk)
    return design_page(request, study.split, study)


def design_page(
    request: MemberRequest, split: Split, study: Study | None, **context: object
) -> HttpResponse:
    """One address saves the form, estimates it and previews it."""
    data = request.POST if request.method == "POST" else None
    form = DesignForm(request.project, request.user, data, split=split, study=study)
    if "estimate" in request.POST:
        found = estimate(form.runs, form.design) if form.is_valid() else None
        return render(request, "studies/estimate.html", {"estimate": found, "form": form})
    if "preview" in request.POST:
        if form.is_valid():
            instructions = form.cleaned_data["instructions"]
            return preview_page(request, form.runs, form.design, form.options, instructions)
    elif address := form.submit():
        return redirect(address)
    context |= {"form": form, "split": split, "study": study}
    return render(request, "studies/design.html", context)


@for_editors
def preview(request: MemberRequest, study_id: int) -> HttpResponse:
    study = study_of(request, study_id, job=None)
    return preview_page(request, study.runs(), study.design, study.options, study.instructions)


def preview_page(
    request: MemberRequest, runs: Sequence[Run], design: Design, options: Options, instructions: str
) -> HttpResponse:
    sample = sampling.draw(runs, design)
    # The first example nearly always has something to rate, so the others are read only if not.
    parts = (sampling.prepared(runs, design, part) for part in (sample[:1], sample[1:]))
    for _, _, content, credits in chain.from_iterable(parts):
        if responses := to_rate(design, credits, Schedule(1), 0):
            task = Questionnaire(design, content, credits, shuffled(responses)).for_browser()
            shown = msgspec.json.decode(msgspec.json.encode(task | {"number": 1}))
            reply = {"task": shown, "latest": 1, "done": 0, "most": design.examples}
            return rating_page(request, design, options, instructions, preview=reply)
    return notice(request, studies.NOTHING_TO_RATE, 200)


@for_editors
def settings(request: MemberRequest, study_id: int) -> HttpResponse:
    study = study_of(request, study_id)
    context = {"study": study, "rated": study.count_ratings()}
    return form_page(request, SettingsForm, "studies/settings.html", context, study=study)


@for_editors
def import_ratings(request: MemberRequest) -> HttpResponse:
    context = {
        "title": "Import ratings",
        "intro": "Ratings that were collected elsewhere become a study of their own. Add the "
        "systems' outputs first: ratings join to variants by name, and to examples by id.",
        "submit": "Import",
    }
    return form_page(request, ImportForm, "projects/form.html", context)


@for_editors
def import_rated_table(request: MemberRequest) -> HttpResponse:
    context = {
        "title": "Import rated responses",
        "intro": "One table becomes a dataset, a run for each of its systems, and a study with "
        "its ratings. Most published sets of ratings have this shape.",
        "submit": "Import",
    }
    return form_page(request, RatedTableForm, "projects/form.html", context)
