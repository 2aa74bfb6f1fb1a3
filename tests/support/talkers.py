"""Simulated people in a study of dialogues, who send what the page's script would."""

import html
import re

from django.test import Client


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
