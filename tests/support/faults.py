"""Deals faults to a busy site again and again, then checks that nothing was lost."""

import re
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial

import httpx2

from tests.support.chores import QUICK, SLOW, Chores
from tests.support.crowd import Crowd, check_replies
from tests.support.rig import Rig
from tests.support.served import ChatServer
from tests.support.site import wait_for
from tests.support.visitors import bookings, fill

EXPLAINED = ("times in a row", "disk is full")
# A fault comes up to so many seconds after a job of this kind has begun.
SECONDS = {"train": 8, "generate": 5, "train-nlu": 8, "label": 5, "tests": 3, "judge": 1}


def keep_doing(action, pause, stopping):
    while not stopping.wait(pause):
        with suppress(httpx2.HTTPError, LookupError):
            action()


def in_turns(chance, choices):
    while True:
        yield from chance.sample(choices, len(choices))


def worker_of(site, job, patience):
    """Waits for the job to begin, and gives the id of its worker's process if it does."""
    deadline = time.monotonic() + patience
    while time.monotonic() < deadline:
        rows = site.query("SELECT worker FROM jobs_job WHERE id = ?", job)
        if not rows:  # It was the import of a passing upload, and is deleted with that.
            break
        if worker := rows[0][0]:
            return int(re.search(r"\d+", worker)[0])
        time.sleep(0.02)
    return None


def deal_faults(folder, *, team, faults, quick=False):
    """Each fault is aimed at a job that has just begun. Gives what the run covered.

    A quick run leaves out the slow kinds of job, and waits little for a job to begin.
    """
    kinds, patience = (QUICK, 1) if quick else (QUICK + SLOW, 60)
    with ExitStack() as stack:
        rig, stopping = Rig(folder, team, stack), threading.Event()
        researcher, split = fill(rig.site)
        chores = Chores(rig.site, researcher, split, stack.enter_context(ChatServer()))
        chores.do_undisturbed(kinds)
        crowd = Crowd(rig.site, researcher, split, chores.variant)
        uploads = partial(upload_and_delete, researcher)
        actions, dealt = [*crowd.actions(), (uploads, 5)], Counter()
        with ThreadPoolExecutor(len(actions)) as pool:
            people = [pool.submit(keep_doing, *action, stopping) for action in actions]
            try:
                plan = zip(
                    in_turns(rig.random, rig.faults()), in_turns(rig.random, kinds), strict=True
                )
                for _, (fault, kind) in zip(range(faults), plan, strict=False):
                    rig.target = worker_of(rig.site, chores.start(kind), patience)
                    time.sleep(rig.random.uniform(0, min(SECONDS.get(kind, 0.05), patience)))
                    fault()
                    rig.heal()
                    dealt[fault.__name__] += 1
            finally:
                stopping.set()
        for person in people:
            person.result()
        retried = settle(rig.site, researcher)
        chores.check()
        check_datasets(rig.site)
        return {
            "faults": dict(dealt),
            "answers acknowledged, and stored once": crowd.check(rig.site),
            "results equal to an undisturbed one": {
                kind: len(results) - 1 for kind, results in chores.results.items()
            },
            "jobs that were interrupted and resumed": dict(
                rig.site.query("SELECT kind, count(*) FROM jobs_job WHERE attempt > 1 GROUP BY 1")
            ),
            "failed with a reason": {
                "jobs, which finished when retried": retried,
                "replies": check_replies(rig.site, crowd.talkers["live"]),
            },
        }


def upload_and_delete(researcher):
    """This goes on during the faults, so that they also cut uploads and requests off."""
    added = researcher.add_dataset("passing.jsonl", bookings(), piece=20_000)
    researcher.post(f"{added}delete/")


def settle(site, researcher):
    """Waits for all jobs. Gives how many had failed, each for a reason that it names."""

    def is_quiet():
        return not site.query("""
            SELECT 1 FROM jobs_job job LEFT JOIN jobs_job earlier ON earlier.id = job.after_id
            WHERE job.queue != 'chat' AND (job.state = 'running'
               OR job.state = 'queued' AND coalesce(earlier.state, 'done') = 'done')""")

    wait_for(is_quiet, 600, pause=0.2)
    failed = site.query(
        "SELECT project_id, id, error FROM jobs_job WHERE state = 'failed' AND queue != 'chat'"
    )
    for project, job, error in failed:
        assert any(reason in error for reason in EXPLAINED), error
        researcher.post(f"/projects/{project}/jobs/{job}/retry/")
    site.finish_jobs()
    return len(failed)


def check_datasets(site):
    assert not site.query("SELECT 1 FROM projects_dataset WHERE deleted"), "a deletion is stuck"
    sizes = site.query("""
        SELECT count(*) FROM projects_storeddialogue stored
        JOIN projects_split split ON split.id = stored.split_id
        JOIN projects_dataset dataset ON dataset.id = split.dataset_id
        WHERE project_id = 1 GROUP BY dataset.id""")
    assert len(set(sizes)) == 1, "a dataset has lost dialogues, or has some twice"
