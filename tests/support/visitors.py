"""People who use a running site over HTTP, by the same requests as their browsers would send."""

import hashlib
import io
import json
import random
import re
import time
from functools import cached_property
from uuid import uuid4

import httpx2

from evalsite.corpus.native import write_dataset
from evalsite.demo.dialogues import synthetic_dialogues
from generators.training.recipe import DEFAULT_ENCODER

MODEL_SETTINGS = {"strategy": "greedy", "max_new_tokens": 32, "beams": 4, "seed": 0}
MODEL_SETTINGS |= {"temperature": 1, "top_p": 1}
MODEL_SETTINGS |= {"acts": True, "knowledge": True, "chat_template": True}  # Ticked by default.
SMALL_TRAINING = {"architectures": "bilstm-copy", "graph": "off", "seeds": "0", "preset": "quick"}
SMALL_TRAINING |= {"encoder": DEFAULT_ENCODER, "width": 16, "epochs": 1, **MODEL_SETTINGS}
TONES, FAULTS = ["kind", "rude"], ["vague", "too long"]
LABELS = [
    {"title": "Tone", "question": "Which tone?", "scale": "label", "points": "\n".join(TONES)},
    {"title": "Faults", "question": "Which?", "scale": "labels", "points": "\n".join(FAULTS)},
]


def bookings():
    file = io.BytesIO()
    write_dataset(file, synthetic_dialogues())
    return file.getvalue()


class Researcher:
    def __init__(self, site, project="/projects/1/", **client_options):
        self.client = httpx2.Client(
            base_url=site.address, timeout=120, trust_env=False, **client_options
        )
        # A new link takes a process, so the first one is tried before that.
        if not self.client.get(site.first_link, follow_redirects=True).is_success:
            self.client.get(site.new_link(), follow_redirects=True).raise_for_status()
        self.client.headers["X-CSRFToken"] = self.client.cookies["evalsite_csrf"]
        self.project = project

    def new_project(self):
        self.project = self.post("/projects/new/", name="Lab", without_baselines="on")
        return self

    def get(self, path):
        return self.client.get(self.project + path).raise_for_status()

    def post(self, path, **form):
        """Gives the address that the form leads to."""
        answer = self.client.post(path if path[0] == "/" else self.project + path, data=form)
        if answer.status_code != 302:
            raise httpx2.HTTPError(f"{path}: {answer.status_code} {answer.text[-3000:]}")
        return answer.headers["Location"]

    @cached_property
    def token(self):
        page = self.client.post("/tokens/", data={"name": uuid4().hex, "days": 0})
        return re.search(r"evs_[\w-]{40,}", page.text)[0]

    def api(self, method, path, /, **body):
        """Calls a route inside the project, and gives its JSON."""
        answer = self.client.request(
            method,
            f"/api/v1{self.project}{path}".rstrip("/"),
            json=None if method == "GET" else body,
            headers={"Authorization": f"Bearer {self.token}"},
        )
        if not answer.is_success:
            raise httpx2.HTTPError(f"{path}: {answer.status_code} {answer.text[-3000:]}")
        return answer.json() if answer.content else None

    def upload(self, name, content, piece=8 * 2**20):
        sample = hashlib.md5(content[:: max(1, len(content) // 4096)]).hexdigest()
        about = {"name": name, "size": len(content), "fingerprint": sample}
        state = self.client.post(f"{self.project}uploads/", data=about).raise_for_status().json()
        while (offset := state["received"]) < len(content):
            headers, body = {"Upload-Offset": str(offset)}, content[offset : offset + piece]
            state = self.client.put(state["url"], content=body, headers=headers)
            state = state.raise_for_status().json()
        return state["id"]

    def add_dataset(self, name, content, **options):
        return self.post("datasets/new/", files=self.upload(name, content, **options))


def random_answer(chance, key, sheet):
    if "texts" in sheet:
        return [chance.randint(1, len(sheet["texts"])) for _ in sheet["texts"]]
    if key == "tone":
        return chance.choice(TONES)
    if key == "faults":
        return [word for word in FAULTS if chance.random() < 0.5]
    if key == "errors":
        text = sheet["text"][: chance.randint(1, 9)]
        span = {"start": 0, "end": len(text), "text": text, "category": "language"}
        return [span | {"severity": "major"}] * (chance.random() < 0.7)
    return chance.randint(1, 5)


class SimulatedAnnotator:
    """Gives random answers, and remembers those that the site said it had saved."""

    def __init__(self, site, token):
        self.client = httpx2.Client(
            base_url=site.address, timeout=60, trust_env=False, verify=False
        )
        self.token, self.random = token, random.Random(token)
        self.task = self.unsent = None
        self.acknowledged, self.seconds = {}, []

    def send(self, **request):
        started = time.perf_counter()
        answer = self.client.post(f"/rate/{self.token}/work", json=request).raise_for_status()
        self.seconds.append(time.perf_counter() - started)
        self.task = answer.json().get("task")

    def rate_one(self):
        """After an error, the next call sends the same rating again, as the page does."""
        if self.task is None:
            self.send(do="resume")
        if self.task is None:
            return
        if self.unsent is None:
            sheets = self.task["sheets"]
            index = next(i for i, sheet in enumerate(sheets) if not sheet["values"])
            values = {
                key: random_answer(self.random, key, sheets[index])
                for key in sheets[index]["criteria"]
            }
            comment = f"{self.token} {self.task['number']} {index}"
            self.unsent = {"sheet": index, "values": values, "comment": comment}
        self.send(do="save", task=self.task["number"], answers=[self.unsent], seconds=5)
        self.acknowledged[self.unsent["comment"]] = self.unsent["values"]
        self.unsent = None


def stored_ratings(query):
    """The comment and values of each rated response. Systems that said the same share one."""
    found = {}
    for batch, text in query("SELECT id, rows FROM annotation_judgementbatch"):
        rows = json.loads(text)
        for group, given in rows.get("ranks", {}).items():
            found[batch, group] = given["comment"], given["values"]
        for row, response in enumerate(rows.get("response", [])):
            _, values = found.setdefault((batch, response), (rows["comment"][row], {}))
            answers = {key: given[row] for key, given in rows["answers"].items()}
            values |= {key: answer for key, answer in answers.items() if answer is not None}
    return list(found.values())


def invite(site, researcher, annotators, **design):
    """Makes a study through the API, and gives its id and so many simulated annotators."""
    study = researcher.api("POST", "studies", **design)["id"]
    names = [f"simulated {number}" for number in range(annotators)]
    added = researcher.api("POST", f"studies/{study}/annotators", names=names)
    return study, [SimulatedAnnotator(site, one["link"].split("/")[-2]) for one in added]


def open_study(site, annotators):
    """Over all finished runs, with every annotator rating every example."""
    tokens = site.python(f"""
from annotation.annotators import add_annotators
from annotation.studies import create_study
from annotation.schemas import Design
from evalsite.runs.models import Run
runs = list(Run.objects.all())
design = Design(examples=runs[0].size, overlap={min(annotators, 20)})
names = [f"simulated {{number}}" for number in range({annotators})]
print(*[one.token for one in add_annotators(create_study("Simulated", runs, design), names)])
""")
    return [SimulatedAnnotator(site, token) for token in tokens.split()]


def fill(site):
    """A project with the synthetic bookings and the baselines' runs on their test split."""
    researcher = Researcher(site).new_project()
    researcher.add_dataset("bookings.jsonl", bookings())
    site.finish_jobs()
    [(split,)] = site.query("SELECT id FROM projects_split WHERE name = 'test'")
    researcher.post("variants/new/baselines/", baselines=["echo", "template"], split=split)
    site.finish_jobs()
    return researcher, split
