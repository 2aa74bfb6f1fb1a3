"""The steps of the studies that train models.

Each step is an `evalsite` command, printed as it starts. What the output folder holds already is
not done again, so an interrupted study resumes.
"""

import shlex
import sys
import time
from pathlib import Path

import msgspec

from evalsite.cli import main as evalsite_command
from evalsite.report.formats import render
from evalsite.report.model import Leaderboard
from generators.training.recipe import Outcome

METRICS = ["bleu", "chrf", "rougeL", "slot_error", "perplexity"]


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
