"""The one Celery task: claim a job, hand it to a child process, and hold the lease meanwhile."""

import logging
import threading
import time
from subprocess import Popen

from django.conf import settings
from django.db import DatabaseError, close_old_connections

from evalsite.celery import app
from evalsite.jobs import lifecycle
from evalsite.jobs.isolation import memory_complaint
from evalsite.jobs.models import Job
from evalsite.jobs.roster import worker_name
from evalsite.processes import cause_of_death, start_child

log = logging.getLogger(__name__)

stopping = threading.Event()
_spares: list[Popen[bytes]] = []


def keep_spare_child() -> None:
    """Python and Django take half a second to start, so a child does that ahead of need."""
    _spares[:] = [child for child in _spares if child.poll() is None]
    if not _spares:
        _spares.append(start_child("evalsite.jobs.child"))


@app.task(name="evalsite.run_job")
def run_job(job_id: int) -> None:
    close_old_connections()
    job = None if stopping.is_set() else lifecycle.claim(job_id, worker_name())
    if job is None:
        return
    keep_spare_child()
    with _spares.pop() as child:
        try:
            assert child.stdin
            child.stdin.write(f"{job.pk} {job.attempt}\n".encode())
            _watch(job, child)
        finally:
            child.kill()
    # These do nothing where the child has settled the job, or a user has cancelled it.
    if stopping.is_set():
        lifecycle.release(job)
    else:
        lifecycle.recover(job, f"The job's process {cause_of_death(child.returncode)}.")
        keep_spare_child()
    lifecycle.wake_followers(job)


def _watch(job: Job, child: Popen[bytes]) -> None:
    interval = min(1.0, settings.JOB_LEASE.total_seconds() / 4)
    renewed = time.monotonic()
    while child.poll() is None and not stopping.wait(0.02):
        if time.monotonic() - renewed < interval:
            continue
        renewed = time.monotonic()
        try:
            if complaint := memory_complaint(child.pid, "The job"):
                lifecycle.fail(job, complaint)
            if not lifecycle.renew(job):
                return
        except DatabaseError:
            log.warning("Could not renew the lease of job %s", job.pk, exc_info=True)
            close_old_connections()
