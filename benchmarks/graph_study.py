"""Tests the conversational-graph paper's claim: does the graph help, once training has converged?

    python -m benchmarks.graph_study OUT --data FOLDER

It trains two architectures, with and without the graph, on three seeds. That takes hours. What OUT
holds already is not done again, and an interrupted training goes on from its last save.
"""

import argparse
from itertools import product
from pathlib import Path

import evalsite
from benchmarks.studies import METRICS, generate, train
from evalsite.stats.factors import MIN_PAIRS, factor_effect
from generators.training.recipe import SMALL_ENCODER

ARCHITECTURES = ["bilstm-copy", "bert-copy"]
SPLIT = ("--split-seed", "1")
LIMITS = ("--patience", "3", "--width", "128")


def main(given: argparse.Namespace) -> None:
    data, out = given.data, given.out
    limit = ["--limit", str(given.limit)] if given.limit else []
    train(data, out / "nlu", "--model", "nlu", *SPLIT)
    outputs = {}
    for seed, architecture, graph in product(given.seeds, ARCHITECTURES, [False, True]):
        options = ["--model", architecture, "--seed", str(seed), *["--graph"] * graph]
        options += ["--encoder", given.encoder] * architecture.startswith("bert")
        name = f"{architecture}{'+graph' * graph}-seed{seed}"
        model = out / name
        train(data, model, *options, *LIMITS, *SPLIT)
        ways = {"gold": [], "predicted": ["--nlu", str(out / "nlu")]} if graph else {"without": []}
        for way, nlu in ways.items():
            file = out / f"{architecture}-seed{seed}-{way}-{given.limit or 'all'}.jsonl"
            outputs[architecture, seed, way] = generate(model, data, file, *nlu, *limit, *SPLIT)
    files = {" ".join(map(str, key)): file for key, file in outputs.items()}
    board = evalsite.score(data, files, metrics=METRICS, split_seed=1, limit=given.limit)

    print("| Models | Acts | Metric | Without | With − without | 95% interval | Higher | p |")
    print("|---|---|---|--:|--:|--:|--:|--:|")
    groups = [*([name] for name in ARCHITECTURES), ARCHITECTURES]
    for group, way, metric in product(
        groups, ["gold", "predicted"], ["bleu", "slot_error", "perplexity"]
    ):
        without, with_graph = (
            [
                board.cell(f"{name} {seed} {side}", metric).value
                for name in group
                for seed in given.seeds
            ]
            for side in ("without", way)
        )
        if len(without) < MIN_PAIRS:
            continue
        e = factor_effect(without, with_graph)
        print(
            f"| {', '.join(group)} | {way} | {metric} | {sum(without) / e.pairs:.2f} | "
            f"{e.difference:+.2f} | {e.low:+.2f} to {e.high:+.2f} | {e.higher} of {e.pairs} | "
            f"{e.p:.2g} |"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="The effect of the conversational graph.")
    parser.add_argument("out", type=Path, help="a folder for checkpoints and outputs")
    parser.add_argument("--data", type=Path, required=True, help="movie_all.tsv's folder")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--encoder", default=SMALL_ENCODER)
    parser.add_argument("--limit", type=int, help="only the first test examples, for a trial")
    main(parser.parse_args())
