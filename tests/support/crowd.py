"""Simulated people who give every type of answer, and remember what the site acknowledged."""

import json
from collections import Counter

import httpx2

from tests.support.site import wait_for
from tests.support.talkers import Talker
from tests.support.visitors import LABELS, invite, stored_ratings

STUDIES = {
    "scales": {},
    "preferences": {"built_in": ["preference"]},
    "rankings": {"built_in": ["ranking"]},
    "labels and spans": {"built_in": ["errors"], "own_criteria": LABELS},
}
NOTHING_TO_DO = ("waiting", "idle", "over")
TOPIC = {"title": "Ajax", "knowledge": [["Ajax", "ground", "Park"]]}


class PersistentTalker(Talker):
    """After an error it sends the same form again, as the page does."""

    def __init__(self, site, address):
        super().__init__(address, httpx2.Client(base_url=site.address, timeout=60, trust_env=False))
        self.unsent = None
        self.messages, self.ratings = [], {}

    def take_a_step(self):
        self.unsent = form = self.unsent or self._next_form()
        if form is None:
            return
        error = self.post(**form)
        assert not error, error
        if form["do"] == "send":
            self.messages.append(form["text"])
        elif form["do"] == "rate":
            self.ratings[form["comment"]] = self._answers(form)
        self.unsent = None

    @staticmethod
    def _answers(form):
        return {name[:-2]: [value] for name, value in form.items() if name.endswith("-0")}

    def _next_form(self):
        if self.step in NOTHING_TO_DO and self.look().step in NOTHING_TO_DO:
            return None
        if self.step == "next":
            return {"do": "next"}
        if self.step == "failed":
            return {"do": "again", "task": self.field("task")}
        if 'id="answers"' in self.page:
            count, task = len(self.ratings), self.field("task")
            is_verdict = "coherent-0" in self.page
            answer = {"coherent-0": 1} if is_verdict else {"overall-0": 1 + count % 5}
            return {"do": "rate", "task": task, "comment": f"{self.address} {count}", **answer}
        text = f"A table, says {self.address} in message {len(self.messages)}"
        return self.message(text, **({"facts": [0]} if self.is_wizard else {}))


def invite_talkers(site, researcher, people, **design):
    study = researcher.api("POST", "dialogue-studies", **design)["id"]
    added = researcher.api("POST", f"dialogue-studies/{study}/people", names=[""] * people)
    return [PersistentTalker(site, one["link"]) for one in added]


class Crowd:
    """Five annotators for each kind of study, and twenty people in studies of dialogues."""

    def __init__(self, site, researcher, split, variant):
        shared = {"split": split, "runs": [1, 2, 3], "overlap": 5}  # Two baselines and the model.
        self.annotators = {
            name: invite(site, researcher, 5, name=name, **shared, **design)[1]
            for name, design in STUDIES.items()
        }
        splits = [
            one for (one,) in site.query("SELECT id FROM projects_split WHERE dataset_id = 1")
        ]
        rated = {"built_in": ["overall"]}
        designs = {
            "live": (
                10,
                {"variants": [variant], "dialogues": 5000, "turns": 2, "least_wait": 0, **rated},
            ),
            "relay": (6, {"topics": [TOPIC], "dialogues": 1000, "turns": 2}),
            "stored": (4, {"splits": splits, "dialogues": 20, "raters": 4, **rated}),
        }
        self.talkers = {
            kind: invite_talkers(site, researcher, people, name=kind, kind=kind, **own)
            for kind, (people, own) in designs.items()
        }

    def actions(self):
        """Each person's, with the seconds between two of them."""
        yield from ((one.rate_one, 2) for own in self.annotators.values() for one in own)
        yield from ((one.take_a_step, 1) for own in self.talkers.values() for one in own)

    def check(self, site):
        """Gives how many answers of each type were acknowledged. Each is stored, and only once."""
        counts = {name: check_ratings(site, own) for name, own in self.annotators.items()}
        live, relay = self.talkers["live"], self.talkers["relay"]
        counts["messages to a model"] = check_messages(site, live)
        counts["Wizard-of-Oz messages"] = check_messages(site, relay)
        everybody = [one for own in self.talkers.values() for one in own]
        counts["ratings of whole dialogues"] = check_dialogue_ratings(site, everybody)
        assert all(counts.values()), counts
        return counts


def check_ratings(site, annotators):
    stored = stored_ratings(site.query)
    ratings = dict(stored)
    assert len(ratings) == len(stored), "a rating was stored twice"
    acknowledged = {key: values for one in annotators for key, values in one.acknowledged.items()}
    assert {key: ratings.get(key) for key in acknowledged} == acknowledged, "lost or changed"
    return len(acknowledged)


def check_dialogue_ratings(site, talkers):
    tasks = site.query('SELECT "rows" FROM dialogues_task WHERE "rows" != \'\'')
    rows = [json.loads(text) for (text,) in tasks]
    ratings = {one["comment"][0]: one["answers"] for one in rows}
    assert len(ratings) == len(rows), "a rating of a dialogue was stored twice"
    acknowledged = {key: answers for one in talkers for key, answers in one.ratings.items()}
    assert {key: ratings.get(key) for key in acknowledged} == acknowledged, "lost or changed"
    return len(acknowledged)


def _messages(site):
    return site.query("""
        SELECT message.conversation_id, variant_id IS NOT NULL, text
        FROM conversations_message message
        JOIN conversations_participant author ON author.id = message.participant_id
        ORDER BY message.id""")


def check_messages(site, talkers):
    """Every message that the site took is there once, and in order."""
    said = [text for _, by_model, text in _messages(site) if not by_model]
    for talker in talkers:
        own = [text for text in said if talker.address in text]
        in_doubt = [talker.unsent["text"]] if talker.unsent and "text" in talker.unsent else []
        assert own in (talker.messages, talker.messages + in_doubt), "lost or doubled"
    return sum(len(talker.messages) for talker in talkers)


def check_replies(site, talkers):
    """Each message to a model has one reply. Gives how many of those failed, with a reason."""
    unanswered = "SELECT 1 FROM conversations_message WHERE state NOT IN ('done', 'failed')"
    wait_for(lambda: not site.query(unanswered), 600)
    asked, replied = Counter(), Counter()
    for conversation, by_model, text in _messages(site):
        if by_model:
            replied[conversation] += 1
        elif any(talker.address in text for talker in talkers):
            asked[conversation] += 1
    assert asked == replied, "a message has no reply, or two"
    return len(site.query("SELECT 1 FROM conversations_message WHERE state = 'failed'"))
