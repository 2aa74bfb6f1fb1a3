"""A Celery worker for one queue: `python -m evalsite.jobs.worker QUEUE DEVICE`."""

import os
import signal
import sys
import threading
import warnings
from pkgutil import resolve_name

import django
from celery.exceptions import SecurityWarning
from celery.signals import worker_shutting_down

from evalsite.jobs.processes import when_parent_ends

# It is named as text, because it lives in a layer above this one.
SERVE_CHATS = "evalsite.conversations.dispatching:serve"


def main(queue: str, device: str) -> None:
    django.setup()
    from evalsite.celery import app
    from evalsite.jobs.forkserver import start_server
    from evalsite.jobs.heartbeat import run_periodic_tasks, sign_off, worker_name
    from evalsite.jobs.tasks import stopping

    worker_shutting_down.connect(lambda **_: stopping.set(), weak=False)
    when_parent_ends(lambda: os.kill(os.getpid(), signal.SIGTERM))
    # Celery's long warning about root is for pickled messages, and ours are empty JSON.
    warnings.simplefilter("ignore", SecurityWarning)
    if queue != "served":  # Many sites never run a served model, and such a run is slow anyway.
        start_server()
    threading.Thread(target=run_periodic_tasks, args=[queue, device, stopping], daemon=True).start()
    if queue == "gpu":
        threading.Thread(target=resolve_name(SERVE_CHATS)).start()
    try:
        app.Worker(
            hostname=worker_name(),
            queues=[queue],
            quiet=True,
            redirect_stdouts=False,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        ).start()
    finally:
        stopping.set()
    sign_off()


if __name__ == "__main__":
    main(*sys.argv[1:])
