"""Deleting, after saying what would go."""

from collections.abc import Callable

from django.contrib import messages
from django.db import transaction
from django.db.models import QuerySet, RestrictedError
from django.http import HttpResponse
from django.shortcuts import redirect, render

from evalsite.jobs.models import Job
from evalsite.projects import uploads
from evalsite.projects.access import MemberRequest
from evalsite.projects.models import Upload


def delete_jobs(jobs: QuerySet[Job]) -> None:
    """With their uploads, and the dataset, checkpoint or run that each one makes."""
    doomed = list(jobs.values_list("pk", flat=True))
    uploads.discard(Upload.objects.filter(job__in=doomed))
    Job.objects.filter(pk__in=doomed).delete()


def confirm_delete(
    request: MemberRequest, name: str, loses: str, delete: Callable[[], object], then: str
) -> HttpResponse:
    blockers: list[str] = []
    if request.method == "POST":
        try:
            with transaction.atomic():
                delete()
        except RestrictedError as error:
            blockers = sorted({str(row) for row in error.restricted_objects})
        else:
            messages.success(request, f"Deleted {name}.")
            return redirect(then)
    context = {"name": name, "loses": loses, "blockers": blockers, "then": then}
    return render(request, "projects/delete.html", context, status=409 if blockers else 200)
