"""`evalsite correlate`"""

from pathlib import Path
from typing import Any

import click

from evalsite.cli.boards import choose_format, print_or_write, tell_notes
from evalsite.cli.options import format_options
from evalsite.cli.reading import DATASET, PATH, ratings_options, tell_readings
from evalsite.cli.scoring import model_folders, scoring_options, showing_progress
from evalsite.corpus.reading import Reading
from evalsite.errors import InputError
from evalsite.report.formats import FORMATS


@click.command()
@click.argument("dataset", type=DATASET)
@click.argument("outputs", type=PATH, nargs=-1, required=True)
@click.option("--ratings", type=PATH, required=True, help="People's ratings of these outputs.")
@ratings_options
@click.option(
    "--judge",
    type=PATH,
    multiple=True,
    help="A judge's ratings, which are checked like a metric. Repeatable.",
)
@click.option("--criteria", default="", help="Only these criteria, separated by commas.")
@click.option(
    "--kind",
    type=click.Choice(["spearman", "pearson"], case_sensitive=False),
    default="spearman",
    show_default=True,
)
@click.option("--level", default=0.05, show_default=True, help="The significance level.")
@format_options(FORMATS)
@scoring_options
def command(
    dataset: Path, outputs: tuple[Path, ...], format: str | None, out: Path | None, **options: Any
) -> None:
    """Measure how well each metric agrees with people's ratings.

    Each file in OUTPUTS is one system, named after the file's stem.
    """
    from evalsite.report.correlating import correlate

    tables = [options["ratings"], *options["judge"], *options["scores"]]
    format = choose_format(format, out, (dataset, *outputs, *tables, *model_folders(options)))
    if format not in FORMATS:
        raise InputError(f"A table of correlations can't be written to {out}. Add --format.")
    readings: list[Reading] = []
    with showing_progress() as progress:
        table = correlate(dataset, outputs, progress=progress, readings=readings, **options)
    tell_readings(readings)
    print_or_write(table.export(format), out)
    tell_notes(table.notes, format)
