"""The features as calls from Python, each on a workload's folder."""

import evalsite
from benchmarks.features.peers import HUB_MODEL, MAX_NEW_TOKENS, ROUGES, size_of
from benchmarks.features.workload import (
    MODEL_METRICS,
    OTHER_METRICS,
    SMALL_ENCODER,
    served_judge,
)
from evalsite.corpus.datasets import read_dataset
from evalsite.inference import hub
from generators.base import Setup
from generators.endpoint.server import Server
from generators.registry import GENERATORS
from generators.settings import Decoding, Settings


def read(folder):
    return read_dataset(folder / "dataset.jsonl")


def _files(folder):
    return folder / "dataset.jsonl", sorted(folder.glob("outputs/*.jsonl"))


def score(folder):
    evalsite.score(*_files(folder))


def score_bleu_and_rouge(folder):
    evalsite.score(*_files(folder), metrics=["bleu", *ROUGES])


def score_with_bootstrap(folder):
    evalsite.score(*_files(folder), metrics="bleu", test="bootstrap", samples=1000)


def score_others(folder):
    evalsite.score(*_files(folder), metrics=OTHER_METRICS)


def score_with_models(folder):
    options = [f"bertscore.model={SMALL_ENCODER}"]
    evalsite.score(*_files(folder / "few"), metrics=MODEL_METRICS, metric_options=options)


def ratings(folder):
    evalsite.ratings(folder / "ratings.csv")


def ratings_with_gaps(folder):
    evalsite.ratings(folder / "gaps.csv")


def ratings_with_judge(folder):
    evalsite.ratings(folder / "ratings.csv", judge=folder / "judge.csv")


def preferences(folder):
    evalsite.ratings(folder / "preferences.csv")


def correlate(folder):
    evalsite.correlate(*_files(folder), folder / "ratings.csv")


def prompted_judge(folder):
    """The time includes the mock server's, which is in the same process."""
    with served_judge() as mock:
        server = Server(mock.address, mock.address, "tiny")
        evalsite.judge(server, *_files(folder / "few"), ratings=folder / "few" / "ratings.jsonl")


def learnt_judge(folder):
    evalsite.judge("learnt", *_files(folder / "few"), ratings=folder / "few" / "ratings.jsonl")


def retrieval(folder):
    data = read(folder)
    setup = Setup(training_examples=lambda: data.examples("train"))
    GENERATORS.load("retrieval")(setup).respond(data.examples())


def generate(folder):
    settings = Settings(Decoding(max_new_tokens=MAX_NEW_TOKENS))
    setup = Setup(settings, hub.fetch(HUB_MODEL), likelihoods=False)
    examples = read(folder).examples()[: size_of(folder)["decoded"]]
    GENERATORS.load("huggingface")(setup).respond(examples)
