"""The rating page, and the requests of its script."""

from typing import Any

import msgspec
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.templatetags.static import static
from django.urls import reverse
from django.views.decorators.http import require_POST

from annotation import assignment, protocol
from annotation.criteria import Criterion
from annotation.models import Annotator, Study
from annotation.rating_session import LinkGone
from annotation.saving import StaleAnswer
from annotation.schemas import Design, Options
from annotation.views.links import GONE, by_link, crowd_page, notice
from evalsite.errors import InputError

# rating.js imports these. The page names them all, so that the browser fetches them together.
MODULES = ["drawing", "notices", "question", "requests", "saving", "screen", "state", "submitting"]


def _script(criterion: Criterion) -> str:
    return static(f"annotation/answer_types/{criterion.answers.script}")


def rating_page(
    request: HttpRequest, design: Design, options: Options, instructions: str, **setup: Any
) -> HttpResponse:
    """Without the study's name, which may well name its systems."""
    setup |= {
        "criteria": {
            one.key: msgspec.to_builtins(one)
            | {"options": list(one.answers.options), "script": _script(one)}
            for one in design.criteria
        },
        "sideBySide": options.side_by_side and not design.compares,
        "checks": bool(options.check_every),
        "longestComment": protocol.LONGEST_COMMENT,
    }
    context = {"setup": setup, "criteria": design.criteria, "instructions": instructions}
    modules = (static(f"annotation/{name}.js") for name in MODULES)
    context["scripts"] = dict.fromkeys([*modules, *map(_script, design.criteria)])
    return render(request, "rating/page.html", context)


@by_link
def page(request: HttpRequest, token: str) -> HttpResponse:
    """It hands out no work, so a chat program that fetches the link holds none up."""
    annotator = Annotator.objects.select_related("study").filter(token=token).first()
    if annotator is None:
        return notice(request, GONE, 404)
    study = annotator.study
    return rating_page(
        request,
        *(study.design, study.options, study.instructions),
        address=reverse("rate-work", args=[token]),
        begun=bool(annotator.handed or annotator.lessons),
        drafts=f"evalsite-drafts-{annotator.created_at.timestamp()}-{annotator.number}",
    )


@by_link
@require_POST
def work(request: HttpRequest, token: str) -> HttpResponse:
    body = request.read(protocol.LARGEST_REQUEST + 1)
    if len(body) > protocol.LARGEST_REQUEST:
        return JsonResponse({"error": "The request is larger than 1 MB."}, status=413)
    try:
        return HttpResponse(protocol.answer(token, body), content_type="application/json")
    except StaleAnswer as error:
        return JsonResponse({"error": str(error), "stale": True}, status=409)
    except InputError as error:
        return JsonResponse({"error": str(error)}, status=400)
    except LinkGone:
        return JsonResponse({"error": GONE}, status=404)


@by_link
def crowd(request: HttpRequest, token: str) -> HttpResponse:
    return crowd_page(request, token, Study, assignment.has_work, "rating/crowd.html")
