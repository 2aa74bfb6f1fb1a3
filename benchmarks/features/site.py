"""The features through a running site."""

import shutil
from functools import cached_property
from itertools import count

from benchmarks.features import workload
from benchmarks.features.peers import HUB_MODEL
from benchmarks.features.sheet import run
from benchmarks.features.visit import Visit
from benchmarks.sites import fresh_site
from evalsite.inference import hub
from evalsite.metrics.registry import DEFAULT_METRICS
from evalsite.report.formats import EXPORTS
from generators.training.recipe import DEFAULT_ENCODER
from tests.support.crowd import PersistentTalker
from tests.support.served import ChatServer
from tests.support.site import EVALSITE, wait_for
from tests.support.visitors import MODEL_SETTINGS, SimulatedAnnotator

STUDY = {"overlap": 1, "seed": 0, "built_in": ["fluency", "adequacy"]}
OPEN_REPLIES = "SELECT 1 FROM conversations_message WHERE state NOT IN ('done', 'failed')"


def by_page(sheet, work):
    _walk(sheet, work, "Page")


def by_api(sheet, work):
    _walk(sheet, work, "API")


def _walk(sheet, work, interface):
    with fresh_site() as site:
        tour = Tour(sheet, work, site, interface)
        tour.bring_data()
        for part in workload.PARTS:
            if part in work.parts:
                getattr(tour, part)()
        if not tour.by_page:
            tour.use_commands()
        tour.delete()


class Tour(Visit):
    """A method for each part, and for their steps."""

    def bring_data(self):
        # The first job waits until the worker has started, which is no part of any feature.
        self.post("datasets/new/", "datasets", files=self.upload("dev.jsonl"))
        self.get("datasets/", "datasets")
        with self.timing("read a dataset"):
            self.post("datasets/new/", "datasets", files=self.upload("dataset.jsonl"))
        self.dataset = self.last("projects_dataset")
        self.split = self.last("projects_split", "name = 'test'")
        self.board = f"splits/{self.split}/leaderboard"
        with self.timing("score, default metrics"):
            files = self.upload(*self.work.outputs)
            self.post("variants/new/outputs/", "runs/outputs", files=files, split=self.split)

    def show_board(self, feature, query=""):
        self.look(feature, f"?split={self.split}&{query}", f"{self.board}?{query}")

    def scoring(self):
        dataset, split = f"datasets/{self.dataset}", f"splits/{self.split}"
        self.look("search a dataset", f"{dataset}/?q=tomorrow")
        self.look("export a dataset", f"{dataset}/export/", f"{dataset}/export")
        self.look("export a run", "runs/1/export/", "runs/1/export")
        self.show_board("leaderboard")
        self.show_board("leaderboard again")
        self.show_board("leaderboard with a bootstrap", "test=bootstrap")
        self.show_board("one slice's board", "slice=turn:turn 1")
        self.look("significance", "significance/")
        self.look("slices", "slices/?by=intent")
        self.look("head to head", "compare/")
        self.look("browse examples", "examples/?order=disputed", f"{split}/examples")
        self.look("search examples", "examples/?q=tomorrow")
        self.look("an example", f"{split}/examples/7/")
        self.look("ablations", "ablations/")
        with self.timing(f"export a board in all {len(EXPORTS)} formats"):
            for name in EXPORTS:
                self.get(f"leaderboard.{name}", f"{self.board}/export?format={name}")
        self.look("export each response's scores", "scores.csv", f"{split}/scores/export")
        self.look("export a bundle", "bundle.zip", f"{self.board}/bundle")
        if self.by_page:
            with self.timing("publish a snapshot"):
                self.pages.post("snapshots/new/", with_examples="on")
        else:
            with self.timing("page through a run"):
                list(self.api.every("/projects/1/runs/1/responses"))
        with self.timing("score, other text metrics"):
            self.choose_metrics(self.split, [*DEFAULT_METRICS, *workload.OTHER_METRICS])
        self.choose_metrics(self.split, DEFAULT_METRICS)
        self.site.finish_jobs()

    def choose_metrics(self, split, metrics, **options):
        if self.by_page:
            options = "\n".join(f"{key}={value}" for key, value in options.items())
        fields = {"metrics": list(metrics), "metric_options": options}
        self.post(f"splits/{split}/metrics/", f"splits/{split}/scoring", "PATCH", **fields)

    def show_study(self):
        study = f"studies/{self.last('annotation_study')}"
        self.get(f"{study}/", f"{study}/leaderboard")
        return study

    def import_ratings(self, feature, name):
        with self.timing(feature):
            files = self.upload(name)
            self.post("studies/import/", "studies/imported", files=files, split=self.split)
            return self.show_study()

    def ratings(self):
        study = self.import_ratings("analyse ratings", "ratings.csv")
        correlations = f"splits/{self.split}/correlations"
        self.look("correlate metrics with people", "correlations/", correlations)
        self.look("annotators' dashboard", f"{study}/annotators/", f"{study}/annotators")
        self.look("export ratings", f"{study}/ratings.csv", f"{study}/ratings.csv")
        self.look("a study's datasheet", f"{study}/datasheet.md", f"{study}/datasheet.md")
        if not self.by_page:
            with self.timing("page through all ratings"):
                list(self.api.every(f"/projects/1/{study}/ratings"))
        with self.timing("analyse ratings with a judge"):
            self.add_judge(study, "imported", files=self.upload("judge.csv"))
        self.import_ratings("analyse ratings, a tenth unrated", "gaps.csv")
        self.import_ratings("analyse preferences", "preferences.csv")
        with self.timing("unpack rated responses"):
            self.unpack("rated.csv")
        study, _ = self.few
        with workload.served_judge() as server:
            endpoint = self.add_endpoint("judge", server)
            with self.timing("a served judge"):
                self.add_judge(study, "prompted", endpoint=endpoint)

    def unpack(self, name):
        self.post("datasets/new/rated/", "datasets/rated", files=self.upload(name))
        self.site.finish_jobs()

    @cached_property
    def few(self):
        """The study and the split on which models score and judge."""
        self.unpack("few.csv")
        return f"studies/{self.last('annotation_study')}", self.last("projects_split")

    def add_judge(self, study, kind, **fields):
        self.post(f"{study}/judges/{kind}/", f"{study}/judges/{kind}", **fields)
        judge = f"{study}/judges/{self.last('judging_judge')}"
        if kind == "prompted":
            self.post(f"{judge}/start/", f"{judge}/start")
        self.get(f"{study}/judges/", judge)

    def add_endpoint(self, name, server):
        self.pages.post(
            "/endpoints/new/", address=server.address, name=name, model="tiny", concurrency=4
        )
        return self.last("endpoints_endpoint")

    def studies(self):
        runs = list(range(1, self.work.size.systems + 1))
        fields = {"name": "Live", "examples": self.work.size.rated, **STUDY}
        fields |= {"chosen_runs": runs} if self.by_page else {"runs": runs, "split": self.split}
        with self.timing("set up a study"):
            self.post(f"studies/new/?split={self.split}", "studies", **fields)
        people = f"studies/{self.last('annotation_study')}/annotators"
        self.post(f"{people}/", people, names=["simulated"])
        if self.by_page:
            annotator = SimulatedAnnotator(self.site, self.newest_token("annotation_annotator"))
            with self.timing("save 200 ratings"):
                for _ in range(200):
                    annotator.rate_one()
        self.show_board("leaderboard after a new study")
        self.hold_dialogue_studies()

    def newest_token(self, table):
        return self.site.query(f"SELECT token FROM {table} ORDER BY id DESC")[0][0]

    def add_dialogue_study(self, kind, **fields):
        fields |= {"name": kind, "built_in": ["overall"]} | ({} if self.by_page else {"kind": kind})
        self.post(f"studies/dialogues/new/{kind}/", "dialogue-studies", **fields)
        number = self.last("dialogues_dialoguestudy")
        return f"studies/dialogues/{number}", f"dialogue-studies/{number}"

    def hold_dialogue_studies(self):
        dev = self.last("projects_split", f"name = 'dev' AND dataset_id = {self.dataset}")
        with self.timing("set up a study of stored dialogues"):
            wanted = self.work.size.rated // 20
            self.add_dialogue_study("stored", splits=[self.split, dev], dialogues=wanted, raters=3)
        self.post("variants/new/baselines/", "runs/baselines", baselines=["echo"], split=dev)
        self.site.finish_jobs()
        echo = self.last("runs_variant", "name = 'echo'")
        design = {"variants": [echo], "dialogues": 100, "turns": 3, "least_wait": 0}
        page, route = self.add_dialogue_study("live", **design)
        self.post(f"{page}/people/", f"{route}/people", names=["simulated"])
        if self.by_page:
            address = f"/rate/talk/{self.newest_token('dialogues_person')}/"
            talker = PersistentTalker(self.site, address)
            with self.timing("send 15 messages in a live study"):
                while len(talker.messages) < 15:
                    talker.take_a_step()
                    self.wait_for_replies()
        self.look("results of a live study", f"{page}/", f"{route}/leaderboard")

    def wait_for_replies(self):
        wait_for(lambda: not self.site.query(OPEN_REPLIES), pause=0.02)

    def generating(self):
        for name in "echo", "template", "retrieval":
            with self.timing(f"run {name}"):
                fields = {"baselines": [name], "split": self.split}
                self.post("variants/new/baselines/", "runs/baselines", **fields)
        dev = self.last("projects_split", f"name = 'dev' AND dataset_id = {self.dataset}")
        self.post("variants/new/baselines/", "runs/baselines", baselines=["template"], split=dev)
        self.site.finish_jobs()
        with self.timing("a suite's board"):
            fields = {"name": "Both", "splits": [self.split, dev], "metrics": ["bleu", "chrf"]}
            self.post("suites/new/", "suites", **fields)
            self.get("?suite=1", "suites/1/leaderboard")
        with ChatServer() as server:
            fields = {key: value for key, value in MODEL_SETTINGS.items() if key != "beams"}
            fields |= {"endpoint": self.add_endpoint("tiny", server), "split": self.split}
            with self.timing("run a served model"):
                limit = self.work.size.examples // 10
                self.post("variants/new/served/", "variants/served", limit=limit, **fields)

    def models(self):
        study, split = self.few
        with self.timing("a learnt judge"):
            self.add_judge(study, "learnt")
        with self.timing("score, BERTScore and faithfulness"):
            options = {"bertscore.model": workload.SMALL_ENCODER}
            self.choose_metrics(split, workload.MODEL_METRICS, **options)
        self.train()
        with self.timing("train an NLU model"):
            fields = {"dataset": self.dataset, "epochs": workload.NLU_EPOCHS, "seed": 0}
            self.post("variants/nlu/new/", "nlu-models", **fields)
        with self.timing("label a dataset"):
            self.post("variants/nlu/1/label/", "nlu-models/1/datasets", dataset=1, replace=True)
        with self.timing("upload a checkpoint of 300 MB"):
            files = self.upload(*hub.fetch(HUB_MODEL).iterdir())
            self.post(
                "variants/new/checkpoint/", "variants/checkpoint", files=files, **MODEL_SETTINGS
            )
        # The site also computes perplexity and the other scores, which the peer doesn't.
        self.run_newest("run and score a Hugging Face model", self.work.size.decoded)

    def run_newest(self, feature, limit):
        with self.timing(feature):
            variants = [self.last("runs_variant")]
            self.post("runs/new/", "runs", variants=variants, split=self.split, limit=limit)

    def train(self):
        recipe = {"architectures": ["bilstm-copy"], "graph": ["off"], "seeds": [0]}
        recipe |= {"preset": "quick", "encoder": DEFAULT_ENCODER, **workload.TRAINING}
        with self.timing("train"):
            fields = {"dataset": self.dataset, "run_on_test": False, **recipe, **MODEL_SETTINGS}
            self.post("variants/new/train/", "variants/trained", **fields)
        self.run_newest("run a trained model", self.work.size.examples // 10)
        if self.by_page:
            address, numbers = self.pages.post("chat/", left=self.last("runs_variant")), count()
            for feature in "chat, the first reply", "chat, a later reply":
                with self.timing(feature):
                    self.pages.post(address, message="A table for two?", number=next(numbers))
                    self.wait_for_replies()

    def use_commands(self):
        """Those that need a site."""
        site, folder = self.site, self.work.folder

        def time(feature, *arguments):
            environment = site.environment | {"EVALSITE_TOKEN": self.pages.token}
            cost, _ = run([*EVALSITE, *arguments], env=environment)
            self.sheet.add(feature, "Command", self.work, cost)

        place = ["--site", site.address, "--dataset", self.dataset]
        time("submit outputs, the client alone", "submit", self.work.outputs[0], *place)
        time("back up", "backup", folder / "backup")
        time("restore", "restore", folder / "backup", "--data", folder / "restored")
        for name in "backup", "restored":
            shutil.rmtree(folder / name)

    def delete(self):
        with self.timing("delete the project"):
            if self.by_page:
                self.pages.post("delete/")
            else:
                self.api.send("DELETE", "/projects/1?confirm=true")
