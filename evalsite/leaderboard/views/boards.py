from django.http import Http404, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render

from evalsite.leaderboard.boards import Scope, build_board
from evalsite.projects.access import MemberRequest, for_viewers
from evalsite.projects.pages import download
from evalsite.report.formats import FORMATS


def number(request: MemberRequest, name: str) -> int | None:
    text = request.GET.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 10 else None


def scope_of(request: MemberRequest) -> Scope | None:
    splits = request.project.splits()
    if split_id := number(request, "split"):
        return Scope(get_object_or_404(splits, pk=split_id), number(request, "size"))
    with_runs = splits.exclude(runs=None).order_by("-dataset_id")
    split = with_runs.filter(name="test").first() or with_runs.first()
    return Scope(split, number(request, "size")) if split else None


@for_viewers
def board(request: MemberRequest) -> HttpResponse:
    scope = scope_of(request)
    if scope is None:
        return render(request, "leaderboard/empty.html")
    context = {
        "scope": scope,
        "splits": request.project.splits().exclude(runs=None),
        "board": build_board(scope) if scope.runs else None,
        "formats": FORMATS,
        "live": any(run.current_job.is_open for run in scope.unfinished),
    }
    return render(request, "leaderboard/board.html", context)


@for_viewers
def export(request: MemberRequest, format_name: str) -> StreamingHttpResponse:
    scope = scope_of(request)
    if format_name not in FORMATS or scope is None or not scope.runs:
        raise Http404
    kind = FORMATS[format_name]
    content = build_board(scope).export(format_name)
    return download([content], f"leaderboard {scope.title}", kind.extension, kind.content_type)
