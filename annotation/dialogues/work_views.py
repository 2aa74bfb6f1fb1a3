"""The pages of the people who take part. They have no account: a link is all that they hold."""

from dataclasses import replace

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from annotation.dialogues import assignment, screens
from annotation.dialogues.answers import AnswersForm
from annotation.dialogues.models import DialogueStudy, Person
from annotation.views.links import GONE, by_link, crowd_page, notice
from evalsite.errors import InputError


@by_link
def talk(request: HttpRequest, token: str) -> HttpResponse:
    """A GET hands out no work, so a chat program that fetches the link holds none up."""
    person = Person.objects.select_related("study").filter(token=token).first()
    if person is None:
        return notice(request, GONE, 404)
    if request.method != "POST":
        return _page(request, screens.screen_of(person))
    if request.POST.get("do") == "poll":
        screen = screens.poll(person)
        is_same = screen.key == request.POST.get("screen")
        return HttpResponse(status=204) if is_same else _page(request, screen)
    if request.POST.get("do") == "decline":
        screen = screens.screen_of(person)
        return _page(
            request, replace(screen, step="declined") if screen.step == "consent" else screen
        )
    try:
        screens.act(person, request.POST)
    except InputError as error:
        return _page(request, screens.screen_of(person), str(error))
    return redirect(person)


def _page(request: HttpRequest, screen: screens.Screen, error: str = "") -> HttpResponse:
    """Without the study's name, which may well name its systems."""
    person, task = screen.person, screen.task
    # A stale tab's ticks and answers are about another dialogue, and must not fill this one's form.
    is_same_task = task and request.POST.get("task") == str(task.number)
    typed = request.POST if error and is_same_task else None
    context = {
        "screen": screen,
        "study": person.study,
        "task": task,
        "done": assignment.count_done(person),
        "error": error,
        "typed": request.POST.get("text", "") if error else "",
        "ticked": typed.getlist("facts") if typed else [],
        "longest": screens.LONGEST_MESSAGE,
    }
    if task and task.is_open:
        context["position"] = screens.position_of(screen)
        if screen.may_rate:
            context["answers"] = AnswersForm(task, typed if typed and "comment" in typed else None)
    return render(request, "dialogues/talk.html", context, status=409 if error else 200)


@by_link
def crowd(request: HttpRequest, token: str) -> HttpResponse:
    return crowd_page(request, token, DialogueStudy, assignment.find_work, "dialogues/crowd.html")
