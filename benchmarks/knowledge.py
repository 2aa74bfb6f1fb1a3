"""Reruns the studies of docs/knowledge.md, and prints their leaderboards.

    python -m benchmarks.knowledge soccer OUT
    python -m benchmarks.knowledge incar OUT --data FOLDER

These take many minutes. What OUT holds already is not done again, so an interrupted study resumes.
"""

import argparse
from pathlib import Path

import evalsite
from benchmarks import incar
from benchmarks.studies import generate, show, train
from evalsite.corpus.datasets import read_dataset
from evalsite.corpus.model import Response
from evalsite.corpus.outputs import write_outputs
from evalsite.errors import InputError
from tests.support.public_data import PUBLIC_DATA

SOCCER = PUBLIC_DATA / "soccer"


def soccer(out: Path) -> None:
    data = SOCCER / "dataset.jsonl.gz"
    outputs = [trained(data, out, "kg-copy", epochs=10, strategy="greedy")]
    outputs += [generate(name, data, out / f"{name}.jsonl") for name in ("echo", "retrieval")]
    examples = read_dataset(data).examples()
    outputs.append(out / "team-name.jsonl")
    with outputs[-1].open("wb") as file:
        write_outputs(file, examples, (Response(e.dialogue.domain.lower()) for e in examples))
    for published in sorted((SOCCER / "outputs").glob("*.jsonl")):
        outputs.append(out / f"authors-{published.name}")
        outputs[-1].write_bytes(published.read_bytes())
    show(evalsite.score(data, outputs, metrics=["new_entity_f1", "bleu", "entity_f1"]))


def in_car(given: Path, out: Path) -> None:
    data = incar.prepare(given, out / "data")
    outputs = [
        trained(data, out, model, epochs=5, strategy="beam")
        for model in ("kg-copy", "mem2seq", "bilstm")
    ]
    metrics = ["entity_f1_mem2seq", "bleu", "entity_f1", "new_entity_f1"]
    show(evalsite.score(data, outputs, metrics=metrics, lowercase=True, tokenizer="none"))


def trained(data: Path, out: Path, model: str, epochs: int, strategy: str) -> Path:
    train(data, out / model, "--model", model, "--epochs", str(epochs))
    options = ("--strategy", strategy, "--no-perplexity")
    return generate(out / model, data, out / f"{model}.jsonl", *options)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Rerun a study of docs/knowledge.md.")
    parser.add_argument("study", choices=["soccer", "incar"])
    parser.add_argument("out", type=Path, help="a folder for checkpoints and outputs")
    parser.add_argument("--data", type=Path, help=f"for incar: holds {', '.join(incar.FILES)}")
    asked = parser.parse_args()
    if asked.study == "incar" and not asked.data:
        parser.error("give --data")
    try:
        in_car(asked.data, asked.out) if asked.study == "incar" else soccer(asked.out)
    except InputError as error:
        parser.error(str(error))
