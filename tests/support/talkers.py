"""Simulated people in a study of dialogues, who send what the page's script would."""

import html
import re
import time

import httpx2
from django.test import Client

from tests.support.site import wait_for


class Talker:
    """`client` is Django's test client or httpx's. Each call leaves the new page in `page`."""

    def __init__(self, address, client=None):
        self.address, self.client = address, client or Client()
        self.look()

    def look(self):
        answer = self.client.get(self.address)
        if answer.status_code != 200:
            raise LookupError(f"status {answer.status_code}")
        self.page = answer.text
        return self

    def post(self, **fields):
        """Gives the error that the page shows, if any."""
        answer = self.client.post(self.address, data=fields)
        if answer.status_code == 409:
            self.page = answer.text
            return html.unescape(re.findall(r'role="alert">(.*?)</p>', self.page)[0])
        if answer.status_code >= 400:
            raise LookupError(f"status {answer.status_code}")
        self.look()
        return ""

    def field(self, name):
        return re.search(rf'name="{name}" value="(\d+)"', self.page)[1]

    @property
    def step(self):
        return re.search(r'data-step="(\w+)"', self.page)[1]

    @property
    def is_wizard(self):
        return "You are the assistant" in self.page

    def next(self):
        self.post(do="next")
        return self

    def do(self, action, **fields):
        return self.post(do=action, task=self.field("task"), **fields)

    def message(self, text, **fields):
        place = {name: self.field(name) for name in ("task", "position")}
        return {"do": "send", "text": text, **place, **fields}

    def send(self, text, **fields):
        return self.post(**self.message(text, **fields))


def open_live_study(site, people):
    """On a running site, with its first trained variant. Gives the people's addresses."""
    return site.python(f"""
from annotation.annotators import add_annotators
from annotation.dialogues import studies
from annotation.dialogues.design import BUILT_IN, Design, Kind
from evalsite.runs.models import Variant
variant = Variant.objects.filter(checkpoint__isnull=False).earliest("pk")
design = Design(dialogues=5000, turns=3, least_wait=0, criteria=(BUILT_IN["overall"],))
study = studies.create_study(variant.project, "Live", Kind.LIVE, design, variants=[variant])
for person in add_annotators(study, [""] * {people}):
    print(person.get_absolute_url())
""").split()


class PersistentTalker(Talker):
    """After an error it sends the same form again, as the page does."""

    def __init__(self, site, address):
        super().__init__(address, httpx2.Client(base_url=site.address, timeout=60, trust_env=False))
        self.unsent = self.sent_at = None
        self.acknowledged, self.waits = [], []

    def take_a_step(self):
        self.unsent = self.unsent or self._next_form()
        if self.unsent is None:
            return
        error = self.post(**self.unsent)
        if self.unsent["do"] == "send":
            assert not error, error
            self.acknowledged.append(self.unsent["text"])
            self.sent_at = time.monotonic()
        self.unsent = None

    def _next_form(self):
        if self.step == "waiting" and self.look().step == "waiting":
            return None
        if self.sent_at:
            self.waits.append(time.monotonic() - self.sent_at)
            self.sent_at = None
        if self.step == "next":
            return {"do": "next"}
        if self.step == "failed":
            return {"do": "again", "task": self.field("task")}
        if 'id="answers"' in self.page:
            return {"do": "rate", "task": self.field("task"), "overall-0": 3}
        return self.message(f"A table, says {self.address} in message {len(self.acknowledged)}")


def check_conversations(site, talkers):
    """Every message that the site took is there once and in order, and has one reply."""
    unanswered = "SELECT 1 FROM conversations_message WHERE state NOT IN ('done', 'failed')"
    wait_for(lambda: not site.query(unanswered), 600)
    rows = site.query("SELECT position, text, state FROM conversations_message ORDER BY id")
    said = [text for position, text, _ in rows if position % 2 == 0]
    for talker in talkers:
        own = [text for text in said if talker.address in text]
        in_doubt = [talker.unsent["text"]] if talker.unsent and "text" in talker.unsent else []
        assert own in (talker.acknowledged, talker.acknowledged + in_doubt), "lost or doubled"
    assert said and len(rows) == 2 * len(said), "a message has no reply, or two"
    failed = sum(state == "failed" for *_, state in rows)
    return {"messages stored once": len(said), "replies that failed with a reason": failed}
