"""Deleting, in two steps.

1. The request marks the rows as deleted, which hides them, and stops their jobs. That is quick.
2. A job removes their files, and then their rows in short transactions. So other people's saves
   do not wait, and the database's journal needs little room.
"""

import shutil
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from django.apps import apps
from django.db import connection, models, transaction
from django.db.models import Q, QuerySet

from evalsite.errors import InputError
from evalsite.jobs import lifecycle
from evalsite.jobs.attempt import Attempt
from evalsite.jobs.models import OPEN_STATES, Job
from evalsite.projects import files, uploads
from evalsite.projects.deletable import Deletable
from evalsite.projects.models import Project, Upload

ROWS_PER_STATEMENT = 50
SECONDS_PER_TRANSACTION = 0.015


class Entry(NamedTuple):
    """A line of the page that asks before deleting."""

    text: str
    link: str = ""


def counted(count: int, noun: str, link: str = "") -> list[Entry]:
    """One entry such as "3 runs", or none if the count is 0."""
    plural = f"{noun[:-1]}ies" if noun.endswith("y") else f"{noun}s"
    return [Entry(f"{count:,} {noun if count == 1 else plural}", link)] if count else []


class Blocked(InputError):
    def __init__(self, blockers: Sequence[Entry]) -> None:
        names = "; ".join(blocker.text for blocker in blockers)
        super().__init__(f"It can't be deleted while these need it: {names}.")


class Deletion:
    """What deleting a row would take with it and what prevents it, and the deletion itself."""

    def __init__(self, project: Project, row: Any, name: str, losses: Sequence[Entry] = ()) -> None:
        self.project, self.row, self.name, self._losses = project, row, name, list(losses)

    def rows(self) -> list[models.Model]:
        """The row, and any others that would have no use without it."""
        return [self.row]

    def losses(self) -> list[Entry]:
        return self._losses

    def only_copies(self) -> list[Entry]:
        """The trained models that would go, each with the link that downloads it."""
        return []

    def state(self) -> object:
        """If this has changed since the page that asked, the user is asked again."""
        return self.losses(), self.only_copies()

    def blockers(self) -> list[Entry]:
        found = (other for row in self.rows() for other in _restricting(_as_queryset(row)))
        return sorted({Entry(str(other), other.get_absolute_url()) for other in found})

    @transaction.atomic
    def carry_out(self) -> None:
        self.project.lock()
        if blockers := self.blockers():
            raise Blocked(blockers)
        for row in self.rows():
            _hide_or_delete(_as_queryset(row))
        if isinstance(self.row, Deletable):
            lifecycle.enqueue(self.project.pk, "delete", f"Delete {self.name}")


def _as_queryset(row: models.Model) -> QuerySet[Any]:
    return type(row)._base_manager.filter(pk=row.pk)


def _relations(model: type[models.Model]) -> list[Any]:
    """The foreign keys that point at a model. Jobs and many-to-many tables go with their row."""
    return [
        field
        for field in model._meta.get_fields(include_hidden=True)
        if isinstance(field, models.ManyToOneRel)
        and field.related_model is not Job
        and not field.related_model._meta.auto_created
    ]


def _referring(relation: Any, rows: Any) -> QuerySet[Any]:
    return relation.related_model._default_manager.filter(**{f"{relation.field.name}__in": rows})


def _restricting(rows: QuerySet[Any]) -> Iterator[Any]:
    for relation in _relations(rows.model):
        if relation.on_delete is models.RESTRICT:
            yield from _referring(relation, rows)
        elif relation.on_delete is models.CASCADE:
            yield from _restricting(_referring(relation, rows))


def _jobs_of(rows: QuerySet[Any]) -> QuerySet[Job]:
    """The jobs that make, score or help with these rows."""
    fields = [field.name for field in rows.model._meta.get_fields() if field.related_model is Job]
    own = {job for name in fields for job in rows.values_list(name, flat=True)} - {None}
    return Job.objects.filter(Q(pk__in=own) | Q(leader__in=own))


def _hide_or_delete(rows: QuerySet[Any]) -> None:
    model = rows.model
    if not issubclass(model, Deletable):
        rows.delete()
        return
    rows = model._base_manager.filter(pk__in=list(rows.values_list("pk", flat=True)))
    lifecycle.abandon(_jobs_of(rows))
    rows.update(deleted=True)
    model.revoke_links(rows)
    for relation in _relations(model):
        if relation.on_delete is models.SET_NULL:
            _referring(relation, rows).update(**{relation.field.name: None})
        elif relation.on_delete is models.CASCADE and relation.name not in model.large_relations:
            _hide_or_delete(_referring(relation, rows))


def _deletable_models() -> list[type[Deletable]]:
    """In the order of their definition, so each refers only to those before it."""
    return [model for model in apps.get_models() if issubclass(model, Deletable)]


def remove_deleted(attempt: Attempt) -> None:
    """The job. It removes all of its project's deleted rows, and can start again at any point."""
    attempt.begin("Deleting")
    marked = [
        row
        for model in _deletable_models()
        for row in model._base_manager.filter(
            deleted=True, **{model.project_lookup: attempt.job.project_id}
        )
    ]
    for row in marked:  # Files go first, because that makes room on a full disk.
        for key in row.stored_keys():
            files.remove(key)
    for row in reversed(marked):
        rows = _as_queryset(row)
        _run_in_steps(attempt, _delete_dependents(type(row), [row.pk]))
        jobs = list(_jobs_of(rows).exclude(pk=attempt.job.pk))
        for job in jobs:
            shutil.rmtree(job.work_folder, ignore_errors=True)
        with attempt.commit():
            rows.delete()
            delete_jobs(Job.objects.filter(pk__in=[job.pk for job in jobs]))
            uploads.discard_spent(attempt.job.project_id)
        if isinstance(row, Project):
            files.remove_empty_folders(row.key)
    _shrink_database_file()


def delete_in_steps(attempt: Attempt, rows: QuerySet[Any]) -> None:
    """For any job that has many rows to delete."""
    _run_in_steps(attempt, _delete_rows(rows))


def _delete_rows(rows: QuerySet[Any]) -> Iterator[None]:
    """Yields after each statement, where the caller may commit."""
    if not _relations(rows.model):  # Nothing refers to these rows, so their keys need not be read.
        some = rows.order_by().values("pk")[:ROWS_PER_STATEMENT]
        while rows.model._base_manager.filter(pk__in=some).delete()[0]:
            yield
        return
    while keys := list(rows.order_by().values_list("pk", flat=True)[:ROWS_PER_STATEMENT]):
        yield from _delete_dependents(rows.model, keys)
        rows.model._base_manager.filter(pk__in=keys).delete()
        yield


def _delete_dependents(model: type[models.Model], keys: list[Any]) -> Iterator[None]:
    for relation in _relations(model):
        if relation.on_delete is models.CASCADE:
            dependents = relation.related_model._base_manager
            yield from _delete_rows(dependents.filter(**{f"{relation.field.name}__in": keys}))


def _run_in_steps(attempt: Attempt, statements: Iterator[None]) -> None:
    while True:
        with attempt.commit():
            deadline = time.monotonic() + SECONDS_PER_TRANSACTION
            if not any(time.monotonic() > deadline for _ in statements):
                return
        _shrink_database_file()


def _shrink_database_file() -> None:
    """SQLite gives freed pages back to the disk at a checkpoint. A passive one blocks nobody."""
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(PASSIVE)")


def resume_deletions() -> None:
    """Starts the job again for deleted rows whose job failed or was cancelled."""
    projects = {
        project
        for model in _deletable_models()
        for project in model._base_manager.filter(deleted=True).values_list(
            model.project_lookup, flat=True
        )
    }
    at_work = Job.objects.filter(kind="delete", state__in=OPEN_STATES)
    for project in projects - set(at_work.values_list("project", flat=True)):
        lifecycle.enqueue(project, "delete", "Finish deleting")


@transaction.atomic
def delete_jobs(jobs: QuerySet[Job]) -> None:
    """With their logs and uploads. The database refuses a job whose result is still there."""
    keys = list(jobs.values_list("pk", flat=True))
    # Every write of a job locks its row first, so after this none can add a line to its log.
    family = Job.objects.filter(Q(pk__in=keys) | Q(leader__in=keys))
    list(family.select_for_update().order_by("pk").values_list("pk"))
    uploads.discard(Upload.objects.filter(job__in=keys))
    Job.objects.filter(pk__in=keys).delete()
