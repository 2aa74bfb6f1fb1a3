"""The options for a checkpoint's parts, and a sweep over its snapshots on the command line."""

from pathlib import Path
from typing import TYPE_CHECKING

import click
from msgspec.structs import replace

from evalsite.cli.options import together
from evalsite.errors import InputError
from evalsite.metrics.registry import DEFAULT_METRICS

if TYPE_CHECKING:
    from evalsite.corpus.model import Dataset
    from generators.base import Generator, Setup
    from generators.sweeps import Sweep

PARTS = ("base", "tokenizer", "sweep_metric")
parts_options = together(
    click.option("--base", default="", metavar="MODEL", help="An adapter's base model."),
    click.option("--tokenizer", default="", metavar="MODEL", help="Use this model's tokenizer."),
    click.option(
        "--sweep-metric",
        type=click.Choice(DEFAULT_METRICS, case_sensitive=False),
        help="Run each checkpoint-N on dev, and use the best by this metric.",
    ),
)


def run_sweep(
    kind: "type[Generator]",
    setup: "Setup",
    snapshots: dict[int, Path],
    data: "Dataset",
    metric: str | None,
    limit: int | None,
) -> "Sweep":
    from generators.sweeps import NO_DEV, USUAL_METRIC, DevScorer, Sweep

    if not (dev := data.examples("dev") if "dev" in data.splits else []):
        raise InputError(NO_DEV)
    sweep = Sweep(metric or USUAL_METRIC, len(dev[:limit]))
    scorer = DevScorer(dev, sweep)
    for step, folder in snapshots.items():
        own = replace(setup, folder=folder, likelihoods=scorer.needs_likelihoods)
        sweep.scores[step] = scorer.score(kind(own))
        click.echo(f"checkpoint-{step}: {sweep.title} {sweep.scores[step]:.2f} on dev", err=True)
    click.echo(sweep.verdict, err=True)
    return sweep


def plot_sweep(sweep: "Sweep", path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5, 3), layout="constrained")
    axes = figure.subplots()
    axes.plot(list(sweep.scores), list(sweep.scores.values()), marker="o")
    axes.plot(sweep.best_step, sweep.scores[sweep.best_step], marker="*", markersize=14)
    axes.set(xlabel="Training step", ylabel=f"{sweep.title} on dev")
    figure.savefig(path)
