"""`evalsite ratings`"""

from pathlib import Path
from typing import Any

import click

from evalsite.cli.boards import board_options, check_bundle, choose_format, deliver
from evalsite.cli.reading import PATH, direction_options, table_options, tell_readings
from evalsite.corpus.reading import Reading


@click.command()
@click.argument("file", type=PATH)
@click.option(
    "--judge",
    type=PATH,
    multiple=True,
    help="A table of a model's ratings, to check and to make FILE's more precise. Repeatable.",
)
@click.option(
    "--scale",
    type=click.Choice(["nominal", "ordinal", "interval"], case_sensitive=False),
    help="The level for Krippendorff's alpha. By default ordinal for a few whole numbers, "
    "else interval.",
)
@click.option(
    "--bounds",
    type=(float, float),
    metavar="LOW HIGH",
    help="The ends of the scale. A rating outside them is refused.",
)
@direction_options
@click.option(
    "--z-scores",
    is_flag=True,
    help="Measure each rating against its annotator's own mean and spread.",
)
@click.option("--baseline", default="", metavar="SYSTEM", help="Show differences from this system.")
@board_options
@table_options
def command(file: Path, scale: Any, format: str | None, out: Path | None, **options: Any) -> None:
    """Compare systems on a table of ratings, and measure agreement.

    FILE has the columns id, system, one for each criterion and, optionally, annotator. It may also
    be wide, a rating tool's export, or a folder with a file for each system. A table of
    preferences has id, system_a, system_b and winner.
    """
    from evalsite.report.rated import ratings

    format = choose_format(format, out, [file, *options["judge"]])
    check_bundle(options["bundle"], out)
    readings: list[Reading] = []
    board = ratings(file, scale=scale or "", readings=readings, **options)
    tell_readings(readings)
    deliver(board, format, out)
