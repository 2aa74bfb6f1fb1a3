"""A process for each job, forked from multiprocessing's fork server.

Python, Django and the metrics take over a second to load, which is longer than most jobs take.
The worker can't fork itself, because it has threads and open connections.
"""

import multiprocessing
import os
import signal
import threading
import traceback
from contextlib import suppress
from functools import cache
from multiprocessing import connection, forkserver

from evalsite.jobs.attempt import Attempt
from evalsite.jobs.child import SHARING_A_PROCESS, work
from evalsite.jobs.keeping import Kept
from evalsite.jobs.models import Job

CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(["evalsite.jobs.preload"])


def start_server() -> None:
    """It loads in the background. Without this call, it starts when it is first needed."""
    forkserver.ensure_running()


@cache
def wait_for_server() -> None:
    """Call before the first claim, so that loading uses up none of a job's lease."""
    probe = CONTEXT.Process(target=os._exit, args=[0])
    probe.start()
    probe.join()


class JobProcess:
    def __init__(self, job: Job) -> None:
        self._pipe, theirs = CONTEXT.Pipe()
        with theirs:
            self._process = CONTEXT.Process(target=_run, args=[job.pk, job.attempt, theirs])
            self._process.start()
        assert self._process.pid
        self.pid = self._process.pid
        self.is_idle = False  # It has done its job, and can take another.

    def wait(self, seconds: float) -> int | None:
        """The exit status, 0 if it is idle, or None while it works."""
        if self._pipe in connection.wait([self._pipe, self._process.sentinel], seconds):
            with suppress(EOFError, OSError):
                self.is_idle = self._pipe.recv()
                return 0
            self._process.join(seconds)  # The pipe has closed, so the process is ending.
        return self._process.exitcode

    def take(self, job: Job) -> None:
        self.is_idle = False
        with suppress(OSError):  # If the process has died, `wait` says so.
            self._pipe.send((job.pk, job.attempt))

    def end(self) -> int:
        """Kill it and its own children, unless it has finished. Gives the exit status."""
        # If the fork server was killed, the job has a status though it is still running.
        if self._process.exitcode != 0:
            self._process.kill()
            with suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
        self._process.join()
        status = 0 if self.is_idle else self._process.exitcode or 0
        self._pipe.close()
        self._process.close()
        return status


def _run(job_id: int, attempt: int, pipe: connection.Connection) -> None:
    status = 1
    try:
        os.setpgid(0, 0)
        threading.Thread(target=_end_with_worker, daemon=True).start()
        kept = Kept()
        while job := Job.objects.filter(pk=job_id, attempt=attempt).first():
            shares = job.kind in SHARING_A_PROCESS
            if not (work(Attempt(job, kept), keep=shares) and shares):
                break
            pipe.send(True)
            job_id, attempt = pipe.recv()  # If no job follows, the worker ends this process.
        kept.close()
        status = 0
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(status)  # All is committed, so there is no reason to wait for other threads.


def _end_with_worker() -> None:
    worker = multiprocessing.parent_process()
    assert worker
    worker.join()
    os.killpg(0, signal.SIGKILL)
