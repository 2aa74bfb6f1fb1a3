"""`evalsite suite`"""

from functools import partial
from pathlib import Path
from typing import Any

import click

from evalsite.cli.boards import board_options, check_bundle, choose_format, deliver
from evalsite.cli.reading import PATH, tell_readings
from evalsite.cli.scoring import showing_progress
from evalsite.corpus.reading import Reading


@click.command()
@click.argument("file", type=PATH)
@click.option("--baseline", default="", metavar="SYSTEM", help="Show differences from this system.")
@board_options
def command(file: Path, format: str | None, out: Path | None, **options: Any) -> None:
    """Put several datasets' metrics, ratings and judges in one table.

    FILE is TOML or JSON, and names each dataset's files:

    \b
        metrics = ["bleu", "chrf"]
        [[splits]]
        name = "Bookings"
        dataset = "bookings/dataset.jsonl"
        outputs = "bookings/outputs/*.jsonl"
        studies = [{ratings = "bookings/ratings.csv"}]
    """
    from evalsite.report.suite_scoring import suite

    chosen = choose_format(format, out, [file])
    check_bundle(options["bundle"], out)
    readings: list[Reading] = []
    with showing_progress() as progress:
        protect = partial(choose_format, format, out)
        board = suite(file, inputs=protect, progress=progress, readings=readings, **options)
    tell_readings(readings)
    deliver(board, chosen, out)
