"""500 simulated annotators, each rating every 10 s for a minute, while runs are being stored."""

import json
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.sites import set_ups
from tests.support.visitors import fill, open_study

ANNOTATORS, PAUSE, ROUNDS = 500, 10, 6
RUN_SIZE = 50_000


def rate(annotator, start):
    for round_ in range(ROUNDS):
        time.sleep(max(0, start + round_ * PAUSE - time.monotonic()))
        annotator.rate_one()


def keep_storing_runs(site, researcher, stopping):
    [(split,)] = site.query("SELECT max(id) FROM projects_split")
    size = RUN_SIZE
    while not stopping.is_set():
        researcher.post("variants/new/baselines/", baselines="echo", split=split, limit=size)
        site.finish_jobs()
        size -= 1
    return RUN_SIZE - size


def main():
    for name, site in set_ups():
        researcher, _ = fill(site)
        annotators = open_study(site, ANNOTATORS)
        rows = ({"context": f"Is {n} free?", "reference": f"Yes, {n} is."} for n in range(RUN_SIZE))
        researcher.add_dataset("large.jsonl", "\n".join(map(json.dumps, rows)).encode())
        site.finish_jobs()
        stopping, now = threading.Event(), time.monotonic() + 1
        with ThreadPoolExecutor(ANNOTATORS + 1) as pool:
            runs = pool.submit(keep_storing_runs, site, researcher, stopping)
            starts = [now + PAUSE * n / ANNOTATORS for n in range(ANNOTATORS)]
            raters = [pool.submit(rate, *pair) for pair in zip(annotators, starts, strict=True)]
            errors = sum(rater.exception() is not None for rater in raters)
            stopping.set()
        cuts = statistics.quantiles([s * 1000 for one in annotators for s in one.seconds], n=100)
        saved = sum(len(one.acknowledged) for one in annotators)
        print(
            f"{name}: {saved:,} ratings beside {runs.result()} runs of {RUN_SIZE:,}, "
            f"{errors} errors, median {cuts[49]:.0f} ms, p95 {cuts[94]:.0f} ms (target 100)"
        )


if __name__ == "__main__":
    main()
