"""Every change of a job's state. Each is one conditional UPDATE, so racing callers are safe."""

from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from evalsite.jobs.hosts import shared_now
from evalsite.jobs.models import (
    CHAT_QUEUE,
    CLAIMABLE,
    HEARTBEAT,
    OPEN_STATES,
    Job,
    LogLine,
    Queue,
    State,
    Worker,
)

CRASH_LIMIT = 3
WORTH_SHARING_SECONDS = 10
LONGEST_RESEND_SECONDS = 60


def enqueue(
    project_id: int,
    kind: str,
    title: str,
    *,
    queue: Queue = Queue.CPU,
    after: Job | None = None,
    leader: Job | None = None,
    **arguments: Any,
) -> Job:
    job = Job.objects.create(
        project_id=project_id,
        kind=kind,
        title=title,
        queue=queue,
        after=after,
        leader=leader,
        arguments=arguments,
    )
    _send_on_commit(job.pk)
    return job


def claimable() -> QuerySet[Job]:
    return Job.objects.filter(CLAIMABLE)


def held(job: Job) -> QuerySet[Job]:
    """The job's row, if this attempt still owns it."""
    return Job.objects.filter(pk=job.pk, attempt=job.attempt, state=State.RUNNING)


def send(job_id: int) -> None:
    """Wake a worker, and note when to do so again in case the message is lost."""
    job = claimable().filter(pk=job_id).first()
    if job is None or job.queue == CHAT_QUEUE:
        return
    pause = timedelta(seconds=min(5 * 2 ** min(job.sends, 10), LONGEST_RESEND_SECONDS))
    waiting = Job.objects.filter(pk=job.pk, state=State.QUEUED, sends=job.sends)
    if waiting.update(sends=job.sends + 1, due_at=shared_now() + pause):
        from evalsite.celery import app  # slow to import, and most job processes send nothing

        app.send_task("evalsite.run_job", queue=job.queue)


def _send_on_commit(job_id: int) -> None:
    transaction.on_commit(lambda: send(job_id), robust=True)


def claim(job_id: int, worker: str = "this process") -> Job | None:
    job = claimable().filter(pk=job_id).first()
    if job is None:
        return None
    unclaimed = Job.objects.filter(pk=job.pk, state=State.QUEUED, attempt=job.attempt)
    job.attempt += 1
    won = _change(
        unclaimed,
        job,
        f"Started by {worker}.",
        state=State.RUNNING,
        attempt=job.attempt,
        worker=worker,
        due_at=shared_now() + settings.JOB_LEASE,
        ends_at=None,
    )
    return job if won else None


def claim_oldest(queue: str, worker: str) -> Job | None:
    """Oldest first, so that a model's run goes before the training of later models."""
    while oldest := claimable().filter(queue=queue).order_by("pk").first():
        if job := claim(oldest.pk, worker):
            return job
    return None


def _idle_workers() -> QuerySet[Worker]:
    busy = Job.objects.filter(state=State.RUNNING).values("worker")
    return Worker.alive().exclude(name__in=busy)


def recruit_helper(job: Job, kind: str, *, surely_long: bool = False) -> None:
    """Share a long job with a worker that has the same device and nothing else to do."""
    job = Job.objects.get(pk=job.pk)
    if not surely_long and (job.seconds_left or 0) < WORTH_SHARING_SECONDS:
        return
    device = Worker.alive().filter(name=job.worker).values("device")
    idle = _idle_workers().filter(queue=job.queue, device__in=device)
    spare = idle.count() - claimable().filter(queue=job.queue).count()
    if spare < 1 or job.helpers.filter(state=State.FAILED).exists():
        return
    with transaction.atomic():
        for _ in range(spare):
            title = f"Help: {job.title}"
            enqueue(job.project_id, kind, title, queue=Queue(job.queue), leader=job)


def renew(job: Job) -> bool:
    return bool(held(job).update(due_at=shared_now() + settings.JOB_LEASE))


def finish(job: Job) -> None:
    _change(held(job), job, "Done.", state=State.DONE, progress=1, step="", ends_at=timezone.now())


def wake_followers(job: Job) -> None:
    for follower in job.followers.all():
        _send_on_commit(follower.pk)


def fail(job: Job, reason: str) -> None:
    # A reason may quote a file, with characters that a database can't hold.
    reason = reason.encode(errors="replace").decode().replace("\0", "\ufffd")
    _change(held(job), job, reason, state=State.FAILED, error=reason, ends_at=timezone.now())
    dismiss_helpers(job)


def cancel(job: Job) -> None:
    rows = Job.objects.filter(pk=job.pk, state__in=OPEN_STATES)
    _change(rows, job, "Cancelled.", state=State.CANCELLED, ends_at=timezone.now())
    dismiss_helpers(job)


def abandon(jobs: QuerySet[Job]) -> None:
    """Stop jobs for good, because what they work on was deleted."""
    jobs.filter(state__in=OPEN_STATES).update(state=State.CANCELLED, ends_at=timezone.now())
    jobs.update(retryable=False)


def dismiss_helpers(job: Job) -> None:
    for helper in job.helpers.filter(state__in=OPEN_STATES):
        cancel(helper)


def retry(job: Job, **arguments: Any) -> None:
    rows = Job.objects.filter(pk=job.pk, state__in=[State.FAILED, State.CANCELLED], retryable=True)
    arguments = job.arguments | arguments
    _requeue(rows, job, "Trying again.", error="", result={}, crashes=0, arguments=arguments)


def move(job: Job, queue: Queue, line: str) -> None:
    """Hands a running job to the workers of another queue."""
    _requeue(held(job), job, line, queue=queue)


def release(job: Job) -> None:
    _requeue(held(job), job, "The worker was stopped. The job goes on when one is running.")


@transaction.atomic
def recover(job: Job, reason: str) -> None:
    """Go on after a crash, unless the job keeps crashing without getting further."""
    current = held(job).select_for_update().first()
    if current is None:
        return
    crashes = 1 if current.progress > current.furthest_crash else current.crashes + 1
    if crashes >= CRASH_LIMIT:
        fail(job, f"{reason} That happened {crashes} times in a row, so the job was given up.")
    else:
        furthest = max(current.progress, current.furthest_crash)
        _requeue(held(job), job, f"{reason} Resuming.", crashes=crashes, furthest_crash=furthest)


def sweep() -> None:
    """Take back the jobs of workers that have gone silent, and make up for lost messages."""
    now = shared_now()
    _correct_future_times(now)
    expired = Job.objects.filter(state=State.RUNNING, due_at__lt=now)
    for job_id in expired.values_list("pk", flat=True):
        with transaction.atomic():
            # A lost host may still hold the row's lock, and the other jobs must not wait for it.
            if job := expired.filter(pk=job_id).select_for_update(skip_locked=True).first():
                recover(job, "The worker stopped answering.")
    # Messages that no worker is free to take would only pile up, for as long as a training lasts.
    free = _idle_workers().values("queue")
    for job in claimable().filter(due_at__lt=now, queue__in=free).order_by("pk"):
        send(job.pk)


def _correct_future_times(now: datetime) -> None:
    """After a clock is set back, stored times can lie days ahead, and would make jobs wait.

    A lease is shortened and not ended, because its worker may be alive with a clock that is ahead.
    """
    latest = now + max(timedelta(seconds=LONGEST_RESEND_SECONDS), settings.JOB_LEASE) + HEARTBEAT
    ahead = Job.objects.filter(due_at__gt=latest)
    for rows, fields in [
        (ahead.filter(state=State.QUEUED), {"due_at": now - HEARTBEAT}),
        (ahead.filter(state=State.RUNNING), {"due_at": now + settings.JOB_LEASE}),
        (Worker.objects.filter(seen_at__gt=latest), {"seen_at": now}),
    ]:
        if rows.exists():  # An UPDATE would take SQLite's write lock even if no row matched.
            rows.update(**fields)


def _requeue(rows: QuerySet[Job], job: Job, line: str, **fields: Any) -> None:
    if _change(rows, job, line, state=State.QUEUED, sends=0, due_at=shared_now(), **fields):
        _send_on_commit(job.pk)


@transaction.atomic
def _change(rows: QuerySet[Job], job: Job, line: str, **fields: Any) -> bool:
    changed = bool(rows.update(**fields))
    if changed:
        LogLine.objects.create(job_id=job.pk, text=line)
    return changed
