"""Fills a project with a little of each kind of thing that a site stores.

The texts are made up, and all ratings, judges and conversations are simulated. It uses the API
and the pages, as a user would, so it doesn't depend on how the code is laid out.
"""

import random
import re
import shutil

import httpx2

from tests.support.project import json_lines
from tests.support.served import ChatServer, completion, last_message
from tests.support.site import wait_for
from tests.support.talkers import Talker
from tests.support.visitors import bookings

ROOMS = range(30)
SYSTEMS = {
    "careful": [f"Room {n} is on floor {n % 4}{', near the lift' * (n % 2)}." for n in ROOMS],
    "careless": [f"Room {n} is on floor {n % 3}, I think." * bool(n % 9) for n in ROOMS],
}
TOPICS = [{"title": "Hotel", "knowledge": [["Hotel", "breakfast", "7 am"], "Dogs are welcome."]}]
LISTS = ["datasets", "variants", "runs", "studies", "dialogue-studies", "nlu-models", "suites"]


class EveryKind:
    """After `fill`, `paths` has the requests whose answers show what was stored."""

    def __init__(self, script, researcher, scratch):
        self.api, self.pages, self.site, self.scratch = script, researcher, script.site, scratch
        self.chance = random.Random(0)
        self.paths = [*LISTS, "views", "endpoints"]
        # Commands that run a stored model, each with what that model wrote. Paths are downloads.
        self.commands = {}

    def fill(self):
        self.add_datasets()
        self.add_studies()
        with ChatServer() as server:
            self.add_served(server)
        self.add_models()
        self.add_conversations()
        self.add_boards()
        for run in self.api.get("runs").json()["items"]:
            self.paths.append(f"runs/{run['id']}/export")
        for dataset in self.api.get("datasets").json()["items"]:
            self.paths.append(f"datasets/{dataset['id']}/export")

    def add_dataset(self, name, content):
        """Gives its id and that of its test split."""
        dataset = self.api.post("datasets", files=self.api.upload(name, content))
        splits = self.api.get(f"datasets/{dataset['id']}").json()["splits"]
        return dataset["id"], next(one["id"] for one in splits if one["name"] == "test")

    def add_datasets(self):
        rows = [
            {
                "id": f"r{n}",
                "context": f"Where is room {n}?",
                "knowledge": f"Guests find room {n} on floor {n % 4}. Its café opens at 7.",
                "reference": f"Room {n} is on floor {n % 4}." if n else None,
            }
            for n in ROOMS
        ]
        rooms, self.rooms = self.add_dataset("rooms.jsonl", json_lines(rows))
        self.rooms_file = f"datasets/{rooms}/export"
        self.bookings, self.booked = self.add_dataset(
            "bookings.jsonl", b"\n".join(bookings().splitlines()[::6])
        )
        self.runs = []
        for name, texts in SYSTEMS.items():
            file = self.api.upload(f"{name}.jsonl", json_lines({"response": t} for t in texts))
            self.runs += [self.api.post("runs/outputs", files=file, split=self.rooms)[0]["id"]]
        metrics = ["bleu", "chrf", "knowledge_f1", "distinct2", "length"]
        self.api.send("PATCH", f"splits/{self.rooms}/scoring", json={"metrics": metrics})
        self.api.post(f"splits/{self.rooms}/scores", files=self.table("other_tool", ROOMS))
        self.echo, self.template = (
            run["variant_id"]
            for run in self.api.post(
                "runs/baselines", baselines=["echo", "template"], split=self.booked
            )
        )
        self.api.post("runs", variants=[self.echo], split=self.rooms)

    def table(self, column, rooms):
        """Simulated ratings from 1 to 5, which favour the careful system's shorter responses."""
        lines = [
            f"r{n},{name},{self.chance.randint(1, 2) + 2 * (name == 'careful') + (n % 2 == 0)}"
            for name in SYSTEMS
            for n in rooms
        ]
        return self.api.upload(f"{column}.csv", "\n".join([f"id,system,{column}", *lines]))

    def add_studies(self):
        def rank(sheet):
            return [self.chance.randint(1, 2) for _ in sheet["texts"]]

        def mark(sheet):
            span = {"category": "wrong value", "severity": "major", "start": 0, "end": 4}
            answers = {
                "fluency": self.chance.randint(1, 5),
                "tone": self.chance.choice(["kind", "rude"]),
                "faults": self.chance.choice([[], ["vague"], ["vague", "long"]]),
                "errors": self.chance.choice([[], [span]]),
            }
            return {key: answers[key] for key in sheet["criteria"]}

        own = [
            {"title": "Tone", "question": "Tone?", "scale": "label", "points": "kind\nrude (bad)"},
            {"title": "Faults", "question": "Faults?", "scale": "labels", "points": "vague\nlong"},
        ]
        self.add_study("Marks", mark, built_in=["fluency", "errors"], own_criteria=own)
        self.add_study("Pairs", lambda s: {"preference": rank(s)}, built_in=["preference"])
        self.add_study("Ranks", lambda s: {"ranking": rank(s)}, built_in=["ranking"])

        files = self.table("fluency", ROOMS[:22])
        imported = self.api.post("studies/imported", files=files, split=self.rooms, name="Crowd")
        self.judged = f"studies/{imported['id']}"
        self.api.post(f"{self.judged}/judges/imported", files=self.table("fluency", ROOMS))
        self.paths += [f"{self.judged}/{part}" for part in ["ratings.csv", "leaderboard", "judges"]]

    def add_study(self, name, answer, **design):
        design |= {"split": self.rooms, "runs": self.runs, "examples": 5, "overlap": 2}
        design |= {"consent": "I am simulated.", "tutorial": False, "check_every": 0}
        study = f"studies/{self.api.post('studies', name=name, **design)['id']}"
        for annotator in self.api.post(f"{study}/annotators", names=["one", "two"]):

            def send(link=annotator["link"], **request):
                reply = httpx2.post(f"{link}work", json=request, trust_env=False)
                assert reply.is_success, reply.text
                return reply.json()

            reply = send(do="agree", consent=send(do="resume")["consent"]["digest"])
            while task := reply.get("task"):
                index, sheet = next(
                    one for one in enumerate(task["sheets"]) if not one[1]["values"]
                )
                answers = [{"sheet": index, "values": answer(sheet)}]
                reply = send(do="save", task=task["number"], answers=answers, seconds=5)
        self.paths += [f"{study}/{part}" for part in ["ratings.csv", "leaderboard", "annotators"]]

    def add_served(self, server):
        def answer(request):
            status, body = completion(f"Rating: {1 + len(last_message(request)) % 5}")
            return status, body | {"usage": {"prompt_tokens": 20, "completion_tokens": 3}}

        server.answer = answer
        form = {"name": "Mock", "address": server.address, "model": "mock", "shared": "on"}
        self.pages.post("/endpoints/new/", **form, concurrency=2, input_price=1, output_price=2)
        endpoint = self.api.get("endpoints").json()["items"][0]["id"]
        judge = self.api.post(f"{self.judged}/judges/prompted", endpoint=endpoint)
        self.api.post(f"{self.judged}/judges/{judge['id']}/start")
        self.paths.append(f"{self.judged}/judges/{judge['id']}/ratings.csv")
        self.api.post("variants/served", endpoint=endpoint, split=self.rooms)

    def add_models(self):
        from tests.generators.samples import save_adapter, save_checkpoint

        def upload(name, **settings):
            archive = shutil.make_archive(self.scratch / name, "zip", self.scratch / name)
            files = self.api.upload(f"{name}.zip", (self.scratch / archive).read_bytes())
            return self.api.post("variants/checkpoint", files=files, max_new_tokens=4, **settings)

        model, _ = save_checkpoint(self.scratch / "base")
        save_adapter(self.scratch / "adapter", model)
        base = upload("base")["id"]
        adapter = upload("adapter", base_variant=base, split=self.rooms, limit=4)["id"]
        run = self.api.get("runs").json()["items"][-1]["id"]
        command = f"generate variants/{adapter}/export {self.rooms_file} --limit 4"
        command += f" --max-new-tokens 4 --base variants/{base}/export"
        self.commands[command] = f"runs/{run}/export"

        # The API has no setting for the width, and the usual one would take megabytes.
        self.site.python(f"""
from django.db import transaction
from evalsite.projects.models import Dataset
from evalsite.runs.understanding import start_training
with transaction.atomic():
    nlu = start_training(Dataset.objects.get(pk={self.bookings}), epochs=40)
    training = nlu.checkpoint.training
    training.recipe["width"] = 16
    training.save()
""")
        self.site.finish_jobs()
        nlu = self.api.get("nlu-models").json()["items"][0]["id"]
        copy = self.api.post(f"nlu-models/{nlu}/datasets", dataset=self.bookings, replace=True)
        self.api.post(f"nlu-models/{nlu}/variants", variant=self.template)
        data, wrote = (f"datasets/{one}/export" for one in (self.bookings, copy["id"]))
        self.commands[f"label nlu-models/{nlu}/export {data} --replace"] = wrote

    def add_conversations(self):
        chat = self.pages.post("chat/", left=self.echo, right=self.template)
        facts = "Hotel | breakfast | 7 am\nDogs are welcome."
        self.pages.post(chat, number=0, message="When?", acts="inform(time=7)", knowledge=facts)
        unanswered = "SELECT 1 FROM conversations_message WHERE state != 'done'"
        wait_for(lambda: not self.site.query(unanswered))
        self.paths.append(f"{chat}export/")

        talk = {"topics": TOPICS, "turns": 1, "dialogues": 3}
        relay = self.add_dialogue_study("relay", 3, **talk)
        self.api.post(f"{relay}/datasets", name="collected")
        talk |= {"variants": [self.echo, self.template], "least_wait": 0, "board": self.booked}
        live = self.add_dialogue_study("live", 2, **talk, built_in=["overall"])
        splits = [self.rooms, self.booked]
        stored = self.add_dialogue_study(
            "stored", 2, splits=splits, dialogues=3, built_in=["overall"]
        )
        self.paths += [f"{relay}/dialogues", f"{live}/dialogues"]
        self.paths += [f"{s}/{part}" for s in (live, stored) for part in ["leaderboard", "ratings"]]

    def add_dialogue_study(self, kind, people, **design):
        study = self.api.post("dialogue-studies", name=kind.title(), kind=kind, **design)
        study = f"dialogue-studies/{study['id']}"
        talkers = [
            Talker(person["link"], httpx2.Client(trust_env=False))
            for person in self.api.post(f"{study}/people", names=[""] * people)
        ]
        while busy := [one for one in talkers if one.look().step == "next"]:
            for one in busy:
                self.do_task(one.next())
        return study

    def do_task(self, talker):
        if talker.step == "write":
            wizard = {"text": "Breakfast is at 7 am.", "facts": [0]}
            assert not talker.send(**(wizard if talker.is_wizard else {"text": "And breakfast?"}))
            wait_for(lambda: talker.look().step != "waiting")
        if names := set(re.findall(r'name="((?:overall|coherent)-0)"', talker.page)):
            answers = {"overall-0": self.chance.randint(1, 5), "coherent-0": 1}
            assert not talker.do("rate", **{name: answers[name] for name in names})

    def add_boards(self):
        board, splits = f"splits/{self.rooms}/leaderboard", [self.rooms, self.booked]
        suite = self.api.post("suites", name="Both", splits=splits, metrics=["bleu", "chrf"])
        choices = {"systems": list(SYSTEMS), "columns": ["chrf", "knowledge_f1"]}
        view = self.api.post("views", name="Paper", split=self.rooms, choices=choices)
        self.pages.post(f"snapshots/new/?split={self.rooms}", with_examples="on")
        [(token,)] = self.site.query("SELECT token FROM leaderboard_snapshot")
        self.paths += [
            board,
            f"{board}?view={view['id']}",
            f"splits/{self.booked}/leaderboard",
            f"splits/{self.rooms}/scores/export",
            f"suites/{suite['id']}/leaderboard",
            f"/published/{token}/leaderboard.json",
        ]
