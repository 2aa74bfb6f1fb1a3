"""`evalsite inspect`"""

from pathlib import Path
from typing import Any

import click

from evalsite.cli.boards import choose_format, print_or_write
from evalsite.cli.options import format_options
from evalsite.cli.reading import (
    DATASET,
    pop_choices,
    split_seed_option,
    table_options,
    tell_readings,
)
from evalsite.report.formats import FORMATS


@click.command("inspect")
@click.argument("dataset", nargs=-1, required=True, type=DATASET)
@format_options(FORMATS)
@table_options
@split_seed_option
def command(
    dataset: tuple[Path, ...],
    format: str | None,
    out: Path | None,
    split_seed: int | None,
    **options: Any,
) -> None:
    """Show what a dataset holds: its splits, domains, intents and slots."""
    from evalsite.corpus.datasets import iter_dialogues
    from evalsite.corpus.reading import Reading
    from evalsite.corpus.summary import Summary
    from evalsite.report.inventory import render_inventory

    format = choose_format(format, out, dataset)
    summary = Summary()
    readings: list[Reading] = []
    choices = pop_choices(options)
    for dialogue in iter_dialogues(dataset, split_seed=split_seed, readings=readings, **choices):
        summary.add(dialogue)
    tell_readings(readings)
    print_or_write(render_inventory(summary.as_dict(), format), out)
