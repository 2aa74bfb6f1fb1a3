"""Twenty simulated annotators talk at once to a small model, in a live study on a real site.

The model is `bilstm-copy` with the quick preset, trained for one epoch on the demo's dialogues.
Each annotator sends three messages, waits up to two seconds before each, and asks for the reply
twice a second, as the page does. The study has no least wait. The model is loaded beforehand.
"""

import argparse
import random
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import httpx2

from benchmarks.sites import fresh_site
from tests.support.talkers import Talker
from tests.support.visitors import SMALL_TRAINING, Researcher, bookings

MESSAGES = ["I need a table for two.", "Tomorrow at seven, please.", "What is the address?"]
LONGEST_PAUSE, POLL_SECONDS, PATIENCE = 2, 0.5, 120

OPEN_STUDY = """
from annotation.annotators import add_annotators
from annotation.dialogues import studies
from annotation.dialogues.design import BUILT_IN, Design, Kind
from evalsite.runs.models import Variant
variant = Variant.objects.filter(checkpoint__isnull=False).earliest("pk")
design = Design(dialogues=5000, turns=3, least_wait=0, criteria=(BUILT_IN["overall"],))
study = studies.create_study(variant.project, "Live", Kind.LIVE, design, variants=[variant])
for person in add_annotators(study, [""] * {people}):
    print(person.get_absolute_url())
"""


def wait_for_reply(talker, text):
    """The seconds from sending the message until the page would show its reply."""
    start = time.perf_counter()
    assert not talker.send(text)
    # The page sends the key of its screen, and gets 204 for as long as that is current.
    waiting = {"do": "poll", "screen": f"{talker.field('task')}-{talker.field('position')}-waiting"}
    while talker.step == "waiting":
        assert time.perf_counter() - start < PATIENCE, "no reply came"
        time.sleep(POLL_SECONDS)
        answer = talker.client.post(talker.address, data=waiting).raise_for_status()
        talker.page = answer.text or talker.page
    assert talker.step == "write", "the reply failed"
    return time.perf_counter() - start


def converse(site, address, messages):
    chance, waits = random.Random(address), []
    with httpx2.Client(base_url=site.address, timeout=PATIENCE, trust_env=False) as client:
        talker = Talker(address, client).next()
        for text in messages:
            time.sleep(chance.uniform(0, LONGEST_PAUSE))
            waits.append(wait_for_reply(talker, text))
    return waits


def describe(seconds):
    cuts = statistics.quantiles(seconds, n=20, method="inclusive")
    return f"median {cuts[9]:.2f} s, p95 {cuts[18]:.2f} s"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--annotators", type=int, default=20)
    count = parser.parse_args().annotators
    with fresh_site() as site:
        researcher = Researcher(site).new_project()
        researcher.add_dataset("bookings.jsonl", bookings())
        site.finish_jobs()
        researcher.post("variants/new/train/", **SMALL_TRAINING | {"width": ""}, dataset=1)
        site.finish_jobs()
        first, *addresses = site.python(OPEN_STUDY.format(people=1 + count)).split()
        loading, *_ = converse(site, first, MESSAGES[:1])
        with ThreadPoolExecutor(count) as pool:
            talks = pool.map(lambda address: converse(site, address, MESSAGES), addresses)
            waits = [wait for own in talks for wait in own]
        replies = "SELECT seconds FROM conversations_message WHERE seconds IS NOT NULL ORDER BY id"
        written = [seconds for (seconds,) in site.query(replies)][1:]
    assert len(written) == len(waits), "a reply was lost or doubled"
    print(f"The first reply, with loading the model: {loading:.1f} s")
    print(f"{len(waits)} replies to {count} simulated annotators")
    print(f"  until it is written: {describe(written)}")
    print(f"  until it is shown:   {describe(waits)}")


if __name__ == "__main__":
    main()
