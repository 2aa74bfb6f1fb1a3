"""Hands each waiting reply to the job that keeps its variant loaded, and runs those jobs.

They have a queue of their own, which a thread of each model worker serves. So no reply waits behind
a training job. Leases, crashes and memory are handled as for any job.
"""

import logging
import threading
from collections import defaultdict

from django.conf import settings
from django.db import close_old_connections, connection, transaction
from django.db.models import Max, QuerySet
from django.utils import timezone

from evalsite.conversations.models import HELD_STATES, OPEN_STATES, Message
from evalsite.conversations.replying import BUSY
from evalsite.jobs import lifecycle, tasks
from evalsite.jobs import models as jobs
from evalsite.jobs.forkserver import wait_for_server
from evalsite.jobs.heartbeat import worker_name
from evalsite.jobs.models import CHAT_QUEUE, Job
from evalsite.runs.models import Variant

QUIET_POLL, BUSY_POLL = 0.25, 0.05  # In seconds, without and with a loaded model.
USUALLY_LOADED = 4


def _open_jobs() -> QuerySet[Job]:
    return Job.objects.filter(state__in=jobs.OPEN_STATES, queue=CHAT_QUEUE)


def hand_out() -> None:
    """Every open reply ends up with an open job, or fails with the reason that its job gave."""
    loose = Message.objects.open().exclude(job__state__in=jobs.OPEN_STATES)
    rows = list(loose.values_list("pk", "job", "job__state"))
    if not rows:
        return
    for job in Job.objects.filter(pk__in={job for _, job, at in rows if at == jobs.State.FAILED}):
        own = Message.objects.filter(job=job)
        held = own.filter(state__in=HELD_STATES)
        (held if held.exists() else own).fail(job.error)  # The others go to a new job.
    loose = loose.filter(pk__in=[pk for pk, *_ in rows])
    groups: dict[tuple[int | None, int | None], list[int]] = defaultdict(list)
    for pk, *key in loose.values_list("pk", "participant__variant", "conversation__dataset"):
        groups[key[0], key[1]].append(pk)
    for (variant_id, dataset_id), keys in groups.items():
        _assign(keys, variant_id, dataset_id)


@transaction.atomic
def _assign(keys: list[int], variant_id: int | None, dataset_id: int | None) -> None:
    # The lock stops two workers from each starting a job for this variant.
    variant = Variant.objects.select_for_update(no_key=True).filter(pk=variant_id or 0).first()
    replies = Message.objects.filter(pk__in=keys).open()
    if variant is None:
        replies.fail("The variant has been deleted.")
        return
    reads_dataset = variant.settings.shots or not (variant.checkpoint_id or variant.is_served)
    arguments = {"variant_id": variant.pk, "dataset_id": dataset_id if reads_dataset else None}
    job = next((one for one in _open_jobs() if one.arguments == arguments), None)
    job = job or Job.objects.create(
        project_id=variant.project_id,
        kind="reply",
        title=f"Reply as {variant}",
        queue=CHAT_QUEUE,
        arguments=arguments,
        retryable=False,  # A reply is tried again from its conversation.
    )
    replies.update(job=job)


def end_stuck_jobs() -> None:
    busy = _open_jobs().filter(state=jobs.State.RUNNING, step=BUSY)
    for job in busy.filter(ends_at__lt=timezone.now()):
        minutes = settings.CHAT_REPLY.total_seconds() / 60
        lifecycle.fail(job, f"The model gave no reply in {minutes:g} minutes.")
    # All that it is writing has been stopped or taken back, and it might write for long.
    for job in busy.exclude(ends_at=None).exclude(messages__state__in=HELD_STATES):
        lifecycle.cancel(job)


def most_loaded() -> int:
    """All the variants of a live study stay loaded, or the wait for one would give it away."""
    if settings.CHAT_MODELS:
        return settings.CHAT_MODELS
    in_studies = Message.objects.open().exclude(conversation__topic=None)
    last = in_studies.aggregate(side=Max("conversation__participants__side", default=0))["side"]
    return max(USUALLY_LOADED, last + 1)


def claim(worker: str) -> Job | None:
    """Where the worker has all the models that it may load, the one idle longest makes room."""
    if not lifecycle.claimable().filter(queue=CHAT_QUEUE).exists():
        return None
    own = _open_jobs().filter(state=jobs.State.RUNNING, worker=worker)
    if own.count() >= most_loaded():
        idle = own.exclude(messages__state__in=OPEN_STATES).order_by("ends_at").first()
        if idle is None:
            return None
        lifecycle.finish(idle)
    return lifecycle.claim_oldest(CHAT_QUEUE, worker)


def _run(job: Job) -> None:
    try:
        tasks.run_claimed(job)
    finally:
        connection.close()


def serve() -> None:
    """Until the worker stops. Until somebody talks, it reads two indexes a few times a second."""
    threads: list[threading.Thread] = []
    while not tasks.stopping.wait(BUSY_POLL if threads else QUIET_POLL):
        try:
            wait_for_server()
            hand_out()
            if threads := [thread for thread in threads if thread.is_alive()]:
                end_stuck_jobs()
            # Under a name of its own, so that the worker still counts as free for other jobs.
            while job := claim(f"{worker_name()}, for chats"):
                threads.append(threading.Thread(target=_run, args=[job]))
                threads[-1].start()
        except Exception as error:  # The database may come back.
            logging.getLogger(__name__).warning("Could not serve the chats: %r", error)
            close_old_connections()
            tasks.stopping.wait(2)
