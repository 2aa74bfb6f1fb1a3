"""The features through the command line and through Python."""

import shutil

from benchmarks.features import workload
from benchmarks.features.peers import HUB_MODEL, MAX_NEW_TOKENS, ROUGES
from benchmarks.features.sheet import call, least, run
from tests.support.served import ChatServer
from tests.support.site import EVALSITE

CALLS = {
    "scoring": {
        "read a dataset": "read",
        "score, default metrics": "score",
        "score, BLEU and ROUGE": "score_bleu_and_rouge",
        "score, BLEU with a bootstrap": "score_with_bootstrap",
        "score, other text metrics": "score_others",
    },
    "ratings": {
        "analyse ratings": "ratings",
        "analyse ratings, a tenth unrated": "ratings_with_gaps",
        "analyse ratings with a judge": "ratings_with_judge",
        "analyse preferences": "preferences",
        "correlate metrics with people": "correlate",
        "a served judge": "prompted_judge",
    },
    "generating": {"run retrieval": "retrieval"},
    "models": {
        "score, BERTScore and faithfulness": "score_with_models",
        "a learnt judge": "learnt_judge",
        "run a Hugging Face model": "generate",
    },
}
DATASET = "dataset.jsonl"


def by_python(sheet, work):
    for part in work.parts:
        for feature, name in CALLS.get(part, {}).items():
            cost = call(f"benchmarks.features.calls:{name}", work.folder)
            sheet.add(feature, "Python", work, cost)


def by_command(sheet, work):
    commands = Commands(sheet, work)
    for part in work.parts:
        if part in CALLS:  # The others need a site.
            getattr(commands, part)()


class Commands:
    """A method for each part."""

    def __init__(self, sheet, work):
        self.sheet, self.work, self.tenth = sheet, work, work.size.examples // 10
        self.few = ["few/dataset.jsonl", *sorted(work.folder.glob("few/outputs/*"))]

    def time(self, feature, *arguments, makes=""):
        """`makes` is the folder that it writes, which must not be there yet."""

        def once():
            if makes:
                shutil.rmtree(self.work.folder / makes, ignore_errors=True)
            out = ["--out", makes] if makes else []
            return run([*EVALSITE, *arguments, *out], cwd=self.work.folder)[0]

        self.sheet.add(feature, "Command", self.work, least(once))

    def generate(self, feature, model, *options, dataset=DATASET):
        self.time(feature, "generate", model, dataset, "--out", "generated.jsonl", *options)

    def judge(self, feature, *options):
        """Only once, since a second time would find the replies that the first has kept."""
        files = [*self.few, "--ratings", "few/ratings.jsonl", "--out", "judged.csv"]
        cost, _ = run([*EVALSITE, "judge", *options, *files], cwd=self.work.folder)
        self.sheet.add(feature, "Command", self.work, cost)

    def scoring(self):
        score = ["score", DATASET, *self.work.outputs]
        self.time("read a dataset", "inspect", DATASET)
        self.time("export a dataset", "export", DATASET, "--out", "export.jsonl")
        self.time("score, default metrics", *score)
        self.time("score, BLEU and ROUGE", *score, "--metrics", ",".join(["bleu", *ROUGES]))
        bootstrap = ["--metrics", "bleu", "--test", "bootstrap", "--samples", 1000]
        self.time("score, BLEU with a bootstrap", *score, *bootstrap)
        others = ",".join(workload.OTHER_METRICS)
        self.time("score, other text metrics", *score, "--metrics", others)
        self.time("export a bundle", *score, "--metrics", "bleu", "--bundle", "bundle.zip")

    def ratings(self):
        self.time("analyse ratings", "ratings", "ratings.csv")
        self.time("analyse ratings, a tenth unrated", "ratings", "gaps.csv")
        self.time("analyse ratings with a judge", "ratings", "ratings.csv", "--judge", "judge.csv")
        self.time("analyse preferences", "ratings", "preferences.csv")
        correlate = ["correlate", DATASET, *self.work.outputs, "--ratings", "ratings.csv"]
        self.time("correlate metrics with people", *correlate)
        self.time("unpack rated responses", "unpack", "rated.csv", makes="unpacked")
        with workload.served_judge() as server:
            self.judge("a served judge", "tiny", "--endpoint", server.address)

    def generating(self):
        for baseline in "echo", "template", "retrieval":
            self.generate(f"run {baseline}", baseline)
        with ChatServer() as server:
            served = ["--endpoint", server.address, "--limit", self.tenth]
            self.generate("run a served model", "tiny", *served)
        self.time("write towns", "towns", "--dialogues", self.tenth // 5, "--out", "towns.jsonl")
        self.generate("run the guide", "guide", dataset="towns.jsonl")

    def models(self):
        metrics = ["--metrics", ",".join(workload.MODEL_METRICS)]
        metrics += ["--metric-option", f"bertscore.model={workload.SMALL_ENCODER}"]
        self.time("score, BERTScore and faithfulness", "score", *self.few, *metrics)
        self.judge("a learnt judge", "learnt")
        recipe = [f"--{name}={value}" for name, value in workload.TRAINING.items()]
        self.time("train", "train", DATASET, "--model", "bilstm-copy", *recipe, makes="trained")
        self.generate("run a trained model", "trained", "--limit", self.tenth)
        recipe = ["--model", "nlu", "--epochs", workload.NLU_EPOCHS]
        self.time("train an NLU model", "train", DATASET, *recipe, makes="nlu")
        labelling = ["nlu", "dev.jsonl", "--replace", "--out", "labelled.jsonl"]
        self.time("label a dataset", "label", *labelling)
        limits = ["--limit", self.work.size.decoded, "--max-new-tokens", MAX_NEW_TOKENS]
        self.generate("run a Hugging Face model", HUB_MODEL, *limits, "--no-perplexity")
