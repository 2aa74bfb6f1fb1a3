"""Tests the conversational-graph paper's claim: does the graph help, once training has converged?

It trains two architectures, with and without the graph, on three seeds. That takes hours.
"""

import argparse
from itertools import product
from pathlib import Path
from statistics import fmean

import evalsite
from benchmarks.studies import METRICS, generate, searches, show, train
from evalsite.report.model import Leaderboard
from evalsite.stats.factors import factor_effect
from generators.training.recipe import SMALL_ENCODER

ARCHITECTURES = {"bilstm-copy": [], "bert-copy": ["--encoder", SMALL_ENCODER]}
SEEDS = [0, 1, 2]
SPLIT = ("--split-seed", "1")
TRAINING = ("--patience", "3", "--width", "128", *SPLIT)
GRAPHS = ["none", "gold", "predicted"]


def responses(data: Path, out: Path) -> dict[str, Path]:
    """A model with the graph answers twice: with the user's gold acts, and with predicted ones."""
    train(data, out / "nlu", "--model", "nlu", *SPLIT)
    files = {}
    for seed, architecture, graph in product(SEEDS, ARCHITECTURES, GRAPHS):
        reads = graph != "none"
        model = out / f"{architecture}{'+graph' * reads}-seed{seed}"
        options = ["--model", architecture, "--seed", str(seed), *["--graph"] * reads]
        train(data, model, *options, *ARCHITECTURES[architecture], *TRAINING)
        nlu = ["--nlu", str(out / "nlu")] * (graph == "predicted")
        name = f"{architecture}-{graph}-{seed}"
        files[name] = generate(model, data, out / f"{name}.jsonl", *nlu, *SPLIT)
    return files


def scores(board: Leaderboard, architectures: list[str], graph: str, metric: str) -> list[float]:
    names = [f"{name}-{graph}-{seed}" for name, seed in product(architectures, SEEDS)]
    return [board.cell(name, metric).value for name in names]


def print_means(board: Leaderboard) -> None:
    print("| Model | Graph | BLEU of each seed |", " | ".join(METRICS), "|")
    for name, graph in product(ARCHITECTURES, GRAPHS):
        each = ", ".join(f"{value:.2f}" for value in scores(board, [name], graph, "bleu"))
        means = [f"{fmean(scores(board, [name], graph, metric)):.2f}" for metric in METRICS]
        print(f"| {name} | {graph} | {each} |", " | ".join(means), "|")


def print_effects(board: Leaderboard) -> None:
    print("| Metric | Models | Acts | With − without | 95% interval | Higher | p |")
    groups = [list(ARCHITECTURES), *([name] for name in ARCHITECTURES)]
    for metric, group, acts in product(METRICS, groups, GRAPHS[1:]):
        e = factor_effect(scores(board, group, "none", metric), scores(board, group, acts, metric))
        print(
            f"| {metric} | {', '.join(group)} | {acts} | {e.difference:+.2f} | "
            f"{e.low:+.2f} to {e.high:+.2f} | {e.higher} of {e.pairs} | {e.p:.2g} |"
        )


def main(data: Path, out: Path) -> None:
    board = evalsite.score(data, responses(data, out), metrics=METRICS, split_seed=1)
    print_means(board)
    print_effects(board)
    searched = searches(data, out, "bilstm-copy+graph-seed0", *SPLIT)
    show(evalsite.score(data, searched, metrics=METRICS, split_seed=1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a folder for checkpoints and outputs")
    parser.add_argument("--data", type=Path, required=True, help="movie_all.tsv's folder")
    main(**vars(parser.parse_args()))
