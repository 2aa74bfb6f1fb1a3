"""Many simulated people in one study at the same moment, on PostgreSQL."""

import csv
import io
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from tests.support import crowd
from tests.support.services import Postgres, Redis
from tests.support.site import Site
from tests.support.visitors import SimulatedAnnotator, fill, invite

PEOPLE, EXAMPLES, OVERLAP = 16, 40, 3


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    with Postgres() as database, Redis() as broker:
        settings = {"DATABASE_URL": database.url, "BROKER_URL": broker.url}
        with Site(tmp_path_factory.mktemp("team") / "site", "--queue", "cpu", **settings) as site:
            yield site, *fill(site)


def all_at_once(function, things):
    start = threading.Barrier(len(things))

    def call(thing):
        start.wait()
        return function(thing)

    with ThreadPoolExecutor(len(things)) as pool:
        return list(pool.map(call, things))


class HastyAnnotator(SimulatedAnnotator):
    """Sends each save twice at once, asks for the next example ahead, and sometimes skips."""

    skips = False

    def send(self, **request):
        def post(_):
            answer = self.client.post(f"/rate/{self.token}/work", json=request | {"ahead": True})
            return answer.raise_for_status().json()

        all_at_once(post, range(2))
        super().send(do="resume")

    def rate_all(self):
        self.send(do="resume")
        while self.task:
            is_new = not any(sheet["values"] for sheet in self.task["sheets"])
            if is_new and self.task["number"] == 2 and self.skips:
                self.send(do="skip", task=2, reason="Unclear")
            else:
                self.rate_one()


@pytest.mark.parametrize("kind", ["scales", "preferences"])
def test_the_overlap_is_exact_and_no_rating_is_lost_or_doubled(team, kind):
    site, researcher, split = team
    design = {"split": split, "examples": EXAMPLES, "overlap": OVERLAP, **crowd.STUDIES[kind]}
    study, invited = invite(site, researcher, PEOPLE, name=kind, **design)
    annotators = [HastyAnnotator(site, one.token) for one in invited]
    for number, annotator in enumerate(annotators):
        annotator.skips = number % 4 == 0
    all_at_once(HastyAnnotator.rate_all, annotators)

    assert sum(bool(one.acknowledged) for one in annotators) > OVERLAP
    crowd.check_ratings(site, annotators)
    tasks = "SELECT item_id FROM annotation_task WHERE study_id = ? AND state != 'skipped'"
    assert list(Counter(site.query(tasks, study)).values()) == [OVERLAP] * EXAMPLES
    table = researcher.get(f"studies/{study}/ratings.csv").content.decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(table)))
    per_rater = Counter((row["id"], row["annotator"]) for row in rows)
    assert set(per_rater.values()) == {2 if kind == "scales" else 1}  # There are two systems.
    assert list(Counter(id for id, _ in per_rater).values()) == [OVERLAP] * EXAMPLES


def test_a_worker_who_joins_from_many_tabs_is_one_annotator(team):
    _, researcher, split = team
    study = researcher.api("POST", "studies", name="crowd", split=split)["id"]
    link = researcher.api("PUT", f"studies/{study}/crowd", quota=5)["link"]

    def join(number):
        answer = httpx2.post(f"{link}?PROLIFIC_PID=w{number % 4}", trust_env=False, timeout=60)
        return number % 4, answer.headers["Location"]

    joined = set(all_at_once(join, range(PEOPLE)))
    assert len(joined) == len(dict(joined)) == len({address for _, address in joined}) == 4


def test_each_turn_of_a_relay_is_written_once_and_each_dialogue_has_its_raters(team):
    site, researcher, _ = team
    design = {"topics": [crowd.TOPIC], "dialogues": 6, "turns": 2, "raters": OVERLAP}
    talkers = crowd.invite_talkers(site, researcher, PEOPLE, name="relay", **design)

    def work(talker):
        while talker.look().step not in crowd.NOTHING_TO_DO:
            talker.take_a_step()

    while any(one.look().step not in crowd.NOTHING_TO_DO for one in talkers):
        all_at_once(work, talkers)
    assert crowd.check_messages(site, talkers) == 6 * 2 * 2
    assert crowd.check_dialogue_ratings(site, talkers) == 6 * OVERLAP
    raters = site.query("SELECT item_id FROM dialogues_task WHERE role = 'rater'")
    assert list(Counter(raters).values()) == [OVERLAP] * 6
