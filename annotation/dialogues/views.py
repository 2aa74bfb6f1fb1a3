"""The pages of a project's members."""

from django.db.models import Count, Q
from django.http import Http404, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from annotation.dialogues import exporting, forms, freezing, results, studies
from annotation.dialogues.datasheet import datasheet
from annotation.dialogues.design import TITLES, Kind
from annotation.dialogues.models import DialogueStudy, Task
from annotation.forms.annotators import NamesForm
from annotation.views.annotators import change_annotator, save_crowd_link
from annotation.views.studies import datasheet_download
from evalsite.projects.access import MemberRequest, View, for_editors, for_viewers
from evalsite.projects.deletions import confirm_delete
from evalsite.projects.pages import download, form_page, page_of

ABOUT = {
    Kind.RELAY: "Collect dialogues a message at a time, each from another worker.",
    Kind.PAIRS: "Collect dialogues from two people who talk at the same time.",
    Kind.LIVE: "People talk to a hidden variant, and then rate the conversation.",
    Kind.STORED: "People rate whole dialogues of your datasets, such as imported logs.",
}


def study_of(request: MemberRequest, dialogue_study_id: int) -> DialogueStudy:
    return get_object_or_404(request.project.dialogue_studies, pk=dialogue_study_id)


@for_viewers
def index(request: MemberRequest) -> HttpResponse:
    page = page_of(request, request.project.dialogue_studies.order_by("-pk"), 25)
    context = {
        "page": page,
        "rows": [(study, studies.tasks_done(study)) for study in page],
        "kinds": [(kind, TITLES[kind], ABOUT[kind]) for kind in Kind],
    }
    return render(request, "dialogues/index.html", context)


@for_editors
def new(request: MemberRequest, study_kind: str) -> HttpResponse:
    if study_kind not in TITLES:
        raise Http404
    kind = Kind(study_kind)
    context = {"title": TITLES[kind], "intro": ABOUT[kind]}
    return form_page(request, forms.NewStudyForm, "dialogues/new.html", context, kind=kind)


@for_viewers
def detail(request: MemberRequest, dialogue_study_id: int) -> HttpResponse:
    study = study_of(request, dialogue_study_id)
    progress = results.progress(study)
    done = Count("tasks", filter=Q(tasks__state=Task.State.DONE))
    frozen = list(study.frozen.select_related("dataset__job"))
    context = {
        "study": study,
        "progress": progress,
        "states": next(iter(progress.values())),
        "kept": sum(counts.get(results.Verdict.KEPT, 0) for counts in progress.values()),
        "board": None if study.collects else results.study_board(study),
        "page": page_of(request, study.annotators.annotate(done=done).order_by("number"), 50),
        "frozen": frozen,
        "live": any(one.dataset.job.is_open for one in frozen),
    }
    if request.membership.can_edit:
        for name, form in [("form", NamesForm), ("crowd_form", forms.DialogueCrowdForm)]:
            context[name] = form(request.project, request.user, study=study)
    response = render(request, "dialogues/detail.html", context)
    response["Cache-Control"] = "no-store"  # It shows people's links.
    return response


@for_viewers
def dialogues(request: MemberRequest, dialogue_study_id: int) -> HttpResponse:
    study = study_of(request, dialogue_study_id)
    # A live conversation that is still open may lack a reply.
    shown = Q(length__gt=1) if study.collects else Q(state="finished", stored=None)
    page = page_of(request, study.items.filter(shown), 20)
    found = freezing.dialogues_in(study, [item.number for item in page])
    verdicts = results.verdicts(study) if study.collects else {}
    writers = {
        item.unit: (verdicts.get(item.number), item.tasks.filter(state=Task.State.DONE))
        for item in page
    }
    context = {"study": study, "page": page, "rows": [(one, *writers[one.id]) for one in found]}
    return render(request, "dialogues/dialogues.html", context)


def _form_view(form: type[forms.InProjectForm], title: str, submit: str) -> View:
    @for_editors
    def view(request: MemberRequest, dialogue_study_id: int) -> HttpResponse:
        study, context = study_of(request, dialogue_study_id), {"title": title, "submit": submit}
        return form_page(request, form, "projects/form.html", context, study=study)

    return view


settings = _form_view(forms.SettingsForm, "Settings", "Save")
add_people = _form_view(NamesForm, "Personal links", "Add people")
freeze = _form_view(forms.FreezeForm, "Make a dataset", "Make a dataset")


@for_editors
@require_POST
def change_person(request: MemberRequest, dialogue_study_id: int, person_id: int) -> HttpResponse:
    return change_annotator(request, study_of(request, dialogue_study_id), person_id)


@for_editors
@require_POST
def crowd(request: MemberRequest, dialogue_study_id: int) -> HttpResponse:
    return save_crowd_link(request, study_of(request, dialogue_study_id), forms.DialogueCrowdForm)


@for_editors
@require_POST
def close(request: MemberRequest, dialogue_study_id: int) -> HttpResponse:
    studies.set_closed(study := study_of(request, dialogue_study_id), "reopen" not in request.POST)
    return redirect(study)


@for_viewers
def export_dialogues(request: MemberRequest, dialogue_study_id: int) -> StreamingHttpResponse:
    study = study_of(request, dialogue_study_id)
    lines = exporting.dialogue_lines(study, everything="everything" in request.GET)
    return download(lines, study.name, "jsonl", "application/jsonl")


@for_viewers
def export_ratings(request: MemberRequest, dialogue_study_id: int) -> StreamingHttpResponse:
    study, preferences = study_of(request, dialogue_study_id), "preferences" in request.GET
    name = f"{study.name} {'preferences' if preferences else 'ratings'}"
    pieces = exporting.judgements_csv(study, preferences=preferences)
    return download(pieces, name, "csv", "text/csv; charset=utf-8")


@for_viewers
def export_datasheet(request: MemberRequest, dialogue_study_id: int) -> StreamingHttpResponse:
    return datasheet_download(study := study_of(request, dialogue_study_id), datasheet(study))


@for_editors
def delete(request: MemberRequest, dialogue_study_id: int) -> HttpResponse:
    deletion = studies.DialogueStudyDeletion(study_of(request, dialogue_study_id))
    return confirm_delete(request, deletion, reverse("dialogue-studies", args=[request.project.pk]))
