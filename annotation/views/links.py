"""What the pages of annotators share. They have no account: a link is all that they hold."""

from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.csrf import csrf_exempt

from annotation.annotators import TooManyJoins, join_crowd, study_of_crowd_link
from annotation.base_models import BaseStudy
from annotation.forms.annotators import WorkerForm
from annotation.views import mturk
from evalsite.errors import InputError
from evalsite.projects.models import new_token

View = Callable[..., HttpResponse]

GONE = "This link doesn't work. It may have been replaced or withdrawn: ask whoever sent it."
WORKER_PARAMETERS = ["prolific_pid", "workerid", "worker"]  # Prolific's, MTurk's, anybody's
BROWSER_COOKIE = "evalsite_worker"
PRIVATE = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer", "X-Robots-Tag": "noindex"}


def by_link(view: View) -> View:
    """Rating needs no cookie, so none can expire overnight or be ridden by another site."""

    @login_not_required
    @csrf_exempt
    @wraps(view)
    def private(request: HttpRequest, token: str) -> HttpResponse:
        response = view(request, token if token.isprintable() else "")
        for name, value in PRIVATE.items():
            response[name] = value
        return response

    return private


def notice(request: HttpRequest, text: str, status: int) -> HttpResponse:
    return render(request, "rating/notice.html", {"text": text}, status=status)


def crowd_page(
    request: HttpRequest,
    token: str,
    model: type[BaseStudy],
    has_work: Callable[[Any], object],
    template: str,
) -> HttpResponse:
    """Asks for a worker's id, and leads to their own link. See `join_crowd` for `has_work`."""
    study = study_of_crowd_link(model, token)
    if study is None:
        return notice(request, GONE, 404)
    given = {name.lower(): str(value) for name, value in request.GET.items()}
    if mturk.is_in_frame(request, given):
        return mturk.frame_page(request, given)
    if given.get("assignmentid") == mturk.PREVIEW:
        return notice(request, "This is a preview. Accept the task, then open its link.", 200)
    # A placeholder that the platform failed to fill in would make everybody one annotator.
    ids = (given.get(name, "") for name in WORKER_PARAMETERS)
    worker = next((one for one in ids if one and "{" not in one), "")
    data = request.POST if request.method == "POST" else None
    form, status = WorkerForm(data, initial={"worker": worker}), 200
    form.fields["worker"].disabled = bool(worker)  # the platform's word, which it pays by
    browser, response = request.COOKIES.get(BROWSER_COOKIE) or new_token(), None
    if form.is_valid():
        try:
            name = form.cleaned_data["worker"]
            annotator = join_crowd(study, token, name, browser, bool(worker), has_work)
            response = redirect(annotator) if annotator.token else notice(request, GONE, 404)
        except InputError as error:
            form.add_error(None, str(error))
            status = 429 if isinstance(error, TooManyJoins) else 409
    context = {"form": form, "study": study, "withdrawn": token != study.crowd_token}
    response = response or render(request, template, context, status=status)
    # It is set with the form already, so that both halves of a double click carry the same one.
    response.set_cookie(
        BROWSER_COOKIE,
        browser,
        timedelta(days=365),
        path="/rate/crowd/",
        secure=request.is_secure(),
        httponly=True,
        samesite="Lax",
    )
    return response
