from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from msgspec.structs import replace

from evalsite.leaderboard.downloads import board_download
from evalsite.leaderboard.forms import SnapshotForm
from evalsite.leaderboard.models import Snapshot
from evalsite.leaderboard.views.boards import figures_context, table_context
from evalsite.leaderboard.views.opening import with_reading
from evalsite.leaderboard.views.reading import AnyReading
from evalsite.projects.access import MemberRequest, for_owners, for_viewers
from evalsite.projects.deleting import Deletion, Entry
from evalsite.projects.deletions import confirm_delete
from evalsite.projects.pages import form_page, page_of


@for_viewers
def index(request: MemberRequest) -> HttpResponse:
    snapshots = request.project.snapshots.defer("content")
    return render(request, "leaderboard/snapshots.html", {"page": page_of(request, snapshots, 50)})


@for_owners
@with_reading(page=False, suites=True)
def new(reading: AnyReading) -> HttpResponse:
    context = {"board": reading.board, "scope": reading.scope, "query": reading.query.urlencode()}
    arguments = {"scope": reading.scope, "choices": reading.choices}
    return form_page(
        reading.request, SnapshotForm, "leaderboard/publish.html", context, **arguments
    )


@for_owners
def withdraw(request: MemberRequest, snapshot_id: int) -> HttpResponse:
    snapshot = get_object_or_404(request.project.snapshots, pk=snapshot_id)
    name, then = f"the snapshot “{snapshot.title}”", reverse("snapshots", args=[request.project.pk])
    losses = [Entry("its public link, at once and for good", snapshot.get_absolute_url())]
    return confirm_delete(request, Deletion(request.project, snapshot, name, losses), then)


@login_not_required
@require_safe
@never_cache  # a withdrawn snapshot must not live on in a proxy
def published(request: HttpRequest, token: str) -> HttpResponseBase:
    snapshot = get_object_or_404(Snapshot, token=token)
    board = snapshot.published.board
    keys = [heading.key for heading in board.headings]
    wanted = request.GET.get("column", "")
    figures = figures_context(board, keys.index(wanted if wanted in keys else board.sort))
    context = {"snapshot": snapshot, **table_context(board), **figures}
    return _unlisted(render(request, "leaderboard/published.html", context))


@login_not_required
@require_safe
@never_cache
def export(request: HttpRequest, token: str, format_name: str) -> HttpResponseBase:
    board = get_object_or_404(Snapshot, token=token).published.board
    column = request.GET.get("column", "")
    if format_name.startswith("matrix") and column in board.signatures:
        board = replace(board, sort=column)
    return _unlisted(board_download(board, format_name))


def _unlisted(response: HttpResponseBase) -> HttpResponseBase:
    response["X-Robots-Tag"] = "noindex"
    return response
