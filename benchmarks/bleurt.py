"""BLEURT beside bleurt-pytorch, on the same random weights of a published shape and one core."""

import argparse
import os
import tempfile
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", RAYON_NUM_THREADS="1", CUDA_VISIBLE_DEVICES="")

import numpy as np

from benchmarks.responses import as_examples, distinct, dstc9
from benchmarks.timing import best_of, compare
from evalsite.corpus.model import Response
from evalsite.metrics.base import Options
from evalsite.metrics.bleurt import Bleurt
from tests.metrics import bleurt_reference


def shape(layers: int, hidden: int, heads: int, embedding: int | None = None) -> dict:
    return {
        "num_hidden_layers": layers,
        "hidden_size": hidden,
        "num_attention_heads": heads,
        "intermediate_size": 4 * hidden,
        "embedding_size": embedding,
    }


# name: (tokeniser, shape, pairs to time). Vocabularies are smaller than the published ones.
MODELS = {
    "bleurt-tiny": ("wordpiece", shape(2, 128, 2), 1981),
    "bleurt-base": ("wordpiece", shape(12, 768, 12), 128),
    "BLEURT-20": ("sentencepiece", shape(32, 1152, 18, 256), 96),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS)[:2])
    parser.add_argument("--pairs", type=int, help="how many pairs to score with each model")
    arguments = parser.parse_args()
    texts, _ = dstc9()
    for name in arguments.models:
        tokenizer, sizes, count = MODELS[name]
        references, systems = distinct(2, arguments.pairs or count)
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary) / name
            save = {"texts": texts, "tokenizer": tokenizer, "vocabulary": 8000, "shape": sizes}
            pairs = {"references": references, "responses": systems["s1"]}
            calls = [("save", {"folder": folder, **save}), ("score", {"folder": folder, **pairs})]
            race(name, folder, references, systems["s1"], bleurt_reference.run(calls)[1])


def race(name: str, folder: Path, references: list[str], texts: list[str], peer: dict) -> None:
    """Both sides are timed from raw text to scores, with the model already loaded."""
    metric = Bleurt(as_examples(references), Options(bleurt_model=str(folder)))
    responses = list(map(Response, texts))
    results = []
    seconds = best_of(lambda: results.append(metric.measure(responses)), repeats=1)
    gap = np.abs(results[0].rows[:, 0] - peer["scores"]).max()
    if gap > 1e-4:
        raise SystemExit(f"{name}: the scores differ by {gap:.1e}")
    title = f"{name}'s shape, {len(texts):,} distinct pairs, equal to {gap:.0e}"
    compare(title, seconds, "bleurt-pytorch", peer["seconds"], target=2)


if __name__ == "__main__":
    main()
