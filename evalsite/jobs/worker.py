"""A Celery worker for one queue, with a sweeper: `python -m evalsite.jobs.worker QUEUE`."""

import logging
import os
import signal
import socket
import sys
import threading
import warnings

import django
from celery.exceptions import SecurityWarning
from celery.signals import worker_shutting_down
from django.db import close_old_connections

from evalsite.processes import when_parent_ends

SWEEP_SECONDS = 1.0


def keep_sweeping(stopping: threading.Event) -> None:
    from evalsite.jobs.lifecycle import sweep

    while not stopping.wait(SWEEP_SECONDS):
        try:
            close_old_connections()
            sweep()
        except Exception:  # the database or the broker may come back
            logging.getLogger(__name__).warning("Could not sweep the jobs", exc_info=True)


def main(queue: str) -> None:
    django.setup()
    from evalsite.celery import app
    from evalsite.jobs.tasks import keep_spare_child, stopping

    worker_shutting_down.connect(lambda **_: stopping.set(), weak=False)
    when_parent_ends(lambda: os.kill(os.getpid(), signal.SIGTERM))
    # Celery's long warning about root is for pickled messages, and ours hold one number in JSON.
    warnings.simplefilter("ignore", SecurityWarning)
    keep_spare_child()
    threading.Thread(target=keep_sweeping, args=[stopping], daemon=True).start()
    app.Worker(
        hostname=f"{queue}-{os.getpid()}@{socket.gethostname()}",
        queues=[queue],
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()


if __name__ == "__main__":
    main(sys.argv[1])
