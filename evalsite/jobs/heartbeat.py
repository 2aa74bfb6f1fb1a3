"""What each worker does beside its jobs: say that it is alive, recover jobs, and clean up."""

import logging
import os
import shutil
import socket
import threading
import time
from collections.abc import Callable
from datetime import timedelta
from pkgutil import resolve_name

from django.conf import settings
from django.db import close_old_connections

from evalsite.jobs.hosts import shared_now
from evalsite.jobs.lifecycle import sweep
from evalsite.jobs.models import HEARTBEAT, WORK_FOLDER_NAME, Job, State, Worker

# They are named as text, because they live in a layer above this one.
CLEANUPS = [
    "evalsite.projects.uploads:discard_abandoned",
    "evalsite.projects.deleting:resume_deletions",
    "evalsite.runs.checkpoint_files:discard_deleted_copies",
]


def worker_name() -> str:
    return f"worker-{os.getpid()}@{socket.gethostname()}"


def sign_on(queue: str, device: str) -> None:
    fields = {"queue": queue, "device": device, "seen_at": shared_now()}
    Worker.objects.update_or_create(name=worker_name(), defaults=fields)


def sign_off() -> None:
    Worker.objects.filter(name=worker_name()).delete()


def clean_up() -> None:
    Worker.objects.filter(seen_at__lt=shared_now() - timedelta(days=1)).delete()
    # Listed before the jobs are read, so that a job made meanwhile keeps its folder.
    entries = (settings.DATA_FOLDER / "work").glob("*")
    folders = [path for path in entries if WORK_FOLDER_NAME.fullmatch(path.name)]
    resumable = Job.objects.exclude(state=State.DONE).filter(retryable=True).only("created_at")
    for folder in set(folders) - {job.work_folder for job in resumable}:
        shutil.rmtree(folder, ignore_errors=True)
    for name in CLEANUPS:
        resolve_name(name)()


def run_periodic_tasks(queue: str, device: str, stopping: threading.Event) -> None:
    every: dict[Callable[[], None], float] = {
        lambda: sign_on(queue, device): HEARTBEAT.total_seconds(),
        sweep: 1,
        clean_up: 600,
    }
    due = dict.fromkeys(every, 0.0)
    while not stopping.is_set():
        for task in [task for task in every if due[task] <= time.monotonic()]:
            due[task] = time.monotonic() + every[task]
            try:
                close_old_connections()
                task()
            except Exception as error:  # the database or the broker may come back
                logging.getLogger(__name__).warning("A periodic task failed: %r", error)
        stopping.wait(1)
