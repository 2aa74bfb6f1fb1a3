"""Reruns the studies of docs/results.md, and prints their tables.

    python -m benchmarks.studies architectures OUT
    python -m benchmarks.studies best OUT
    python -m benchmarks.studies microsoft OUT --data FOLDER

These take many minutes. Each step is an `evalsite` command, printed as it starts. What OUT holds
already is not done again, so an interrupted study resumes.
"""

import argparse
import shlex
import sys
import time
from pathlib import Path

import msgspec

import evalsite
from benchmarks.timing import SGD
from evalsite.cli import main as evalsite_command
from evalsite.report.formats import render
from evalsite.report.model import Leaderboard
from evalsite.stats.factors import factor_effect, matched_pairs
from generators.neural.architectures import ARCHITECTURES
from generators.training.recipe import SMALL_ENCODER, Outcome

METRICS = ["bleu", "chrf", "rougeL", "slot_error", "perplexity"]


def architectures(data: Path, out: Path) -> None:
    outcomes, outputs = {}, []
    for architecture, factors in ARCHITECTURES.items():
        for graph in ([], ["--graph"]):
            name = architecture + "+graph" * len(graph)
            options = ["--model", architecture, *graph, "--epochs", "0.5", "--width", "96"]
            if factors.encoder == "bert":
                options += ["--encoder", SMALL_ENCODER]
            outcomes[name] = train(data, out / name, *options)
            outputs.append(generate(out / name, data, out / f"{name}.jsonl"))
    board = show(evalsite.score(data, outputs, metrics=METRICS))

    print("| Factor | Pairs | Metric | With − without | 95% interval | Higher | Lower | p |")
    print("|---|--:|---|--:|--:|--:|--:|--:|")
    variants = {name: outcome.recipe.factors for name, outcome in outcomes.items()}
    for factor in ("copy", "graph"):
        pairs = matched_pairs(variants, factor, "no", "yes")
        for metric in ("bleu", "slot_error", "perplexity"):
            sides = zip(*pairs, strict=True)
            e = factor_effect(*([board.cell(n, metric).value for n in side] for side in sides))
            print(
                f"| {factor} | {e.pairs} | {metric} | {e.difference:+.2f} | {e.low:+.2f} to "
                f"{e.high:+.2f} | {e.higher} | {e.lower} | {e.p:.2g} |"
            )


def best(data: Path, out: Path) -> None:
    train(data, out / "bilstm-copy", "--model", "bilstm-copy", "--epochs", "6")
    show(evalsite.score(data, searches(data, out, "bilstm-copy"), metrics=METRICS))


def microsoft(data: Path, out: Path) -> None:
    split = ("--split-seed", "1")
    options = ["--model", "bilstm-copy", "--graph", "--epochs", "2", "--width", "128"]
    train(data, out / "bilstm-copy", *options, *split)
    outputs = searches(data, out, "bilstm-copy", *split)
    show(evalsite.score(data, outputs, metrics=METRICS, split_seed=1))


def searches(data: Path, out: Path, name: str, *options: str) -> list[Path]:
    """One checkpoint under each search, and the template baseline."""
    ways = {"greedy": [], "beam": ["--strategy", "beam"]}
    ways["beam+slot-search"] = [*ways["beam"], "--slot-search"]
    return [
        *(generate(out / name, data, out / f"{w}.jsonl", *ways[w], *options) for w in ways),
        generate("template", data, out / "template.jsonl", *options),
    ]


def train(data: Path, folder: Path, *options: str) -> Outcome:
    if not (folder / "training.json").exists():
        run("train", data, "--out", folder, *options)
    outcome = msgspec.json.decode((folder / "training.json").read_bytes(), type=Outcome)
    last = outcome.curve[-1]
    print(
        f"{folder.name}: {outcome.parameters:,} parameters, {last.step:,} steps in "
        f"{last.seconds:.0f} s ({outcome.device}, threads: {outcome.threads}); "
        f"dev loss {outcome.best.dev_loss:.3f} at step {outcome.best.step:,}",
        flush=True,
    )
    return outcome


def generate(model: Path | str, data: Path, file: Path, *options: str) -> Path:
    if not file.exists():
        run("generate", model, data, "--out", file, *options)
    return file


def run(*arguments: Path | str) -> None:
    words = [str(argument) for argument in arguments]
    print("$ evalsite", shlex.join(words), file=sys.stderr, flush=True)
    wall, cpu = time.monotonic(), time.process_time()
    evalsite_command(words, standalone_mode=False)
    took = f"{time.monotonic() - wall:.0f} s, {time.process_time() - cpu:.0f} s of CPU"
    print(f"That took {took}.", file=sys.stderr, flush=True)


def show(board: Leaderboard) -> Leaderboard:
    print(f"\n{render(board, 'markdown').decode()}")
    return board


if __name__ == "__main__":
    studies = {study.__name__: study for study in (architectures, best, microsoft)}
    parser = argparse.ArgumentParser(description="Rerun a study of docs/results.md.")
    parser.add_argument("study", choices=studies)
    parser.add_argument("out", type=Path, help="a folder for checkpoints and outputs")
    parser.add_argument("--data", type=Path, help="for microsoft: movie_all.tsv's folder")
    given = parser.parse_args()
    if given.study == "microsoft" and not given.data:
        parser.error("give --data, a folder with movie_all.tsv and taxi_all.tsv")
    studies[given.study](given.data or SGD, given.out)
