"""`evalsite judge`"""

from pathlib import Path
from typing import Any

import click

from evalsite.cli.options import FILE_TO_WRITE
from evalsite.cli.reading import (
    DATASET,
    PATH,
    direction_options,
    output_options,
    ratings_options,
    split_seed_option,
    table_options,
    tell_readings,
)
from evalsite.cli.scoring import showing_progress
from evalsite.cli.serving import SERVED, served_options, server_from
from evalsite.corpus.model import DEFAULT_SPLIT
from evalsite.corpus.reading import Reading
from evalsite.judges.replies import MAX_TOKENS
from generators.settings import MAX_NEW_TOKENS


def _questions(
    ctx: click.Context, param: click.Parameter, given: tuple[str, ...]
) -> dict[str, str]:
    parts = [[part.strip() for part in one.partition("=")] for one in given]
    if not all(all(three) for three in parts):
        raise click.BadParameter("Write it as CRITERION=TEXT.")
    return {key: text for key, _, text in parts}


@click.command()
@click.argument("judge")
@click.argument("dataset", type=DATASET)
@click.argument("outputs", type=PATH, nargs=-1, required=True)
@click.option("--out", required=True, type=FILE_TO_WRITE)
@click.option(
    "--criteria",
    default="",
    help="Separated by commas: a study's built-in ones, preference, or your own. By default those "
    "of --ratings, or else of a new study.",
)
@click.option("--ratings", type=PATH, help="People's ratings, to learn from and check against.")
@ratings_options
@click.option(
    "--question",
    "questions",
    multiple=True,
    metavar="CRITERION=TEXT",
    callback=_questions,
    help="How a prompted judge is asked about a criterion. Repeatable.",
)
@click.option("--instructions", default="", help="What annotators were told, for every prompt.")
@click.option("--bounds", type=(float, float), metavar="LOW HIGH", help="The ends of the scale.")
@direction_options
@click.option(
    "--judge",
    "other_judges",
    type=PATH,
    multiple=True,
    help="Another judge's ratings, for a learnt judge to use. Repeatable.",
)
@click.option("--name", default="", help="What boards call this judge. By default, its model.")
@click.option("--split", default=DEFAULT_SPLIT, show_default=True)
@click.option("--limit", type=click.IntRange(min=1), help="Only the split's first examples.")
@click.option(
    "--sample",
    type=click.IntRange(min=1),
    help="Only so many examples: those in --ratings, and others at random.",
)
@served_options
@click.option(
    "--max-new-tokens",
    type=click.IntRange(1, MAX_NEW_TOKENS),
    default=MAX_TOKENS,
    show_default=True,
    help="For each reply, with any reasoning.",
)
@click.option("--dry-run", is_flag=True, help="Show the requests, tokens and cost, and stop.")
@table_options
@output_options
@split_seed_option
def command(judge: str, dataset: Path, outputs: tuple[Path, ...], **options: Any) -> None:
    """Have a model rate files of outputs, and write its ratings as a table.

    JUDGE is `learnt`, which is fitted to --ratings; a checkpoint's folder or Hub name; or a served
    model's name with --endpoint. Give the table to `evalsite ratings --judge`.
    """
    from evalsite.judges.on_files import judge as rate
    from evalsite.report import judge_tables
    from evalsite.report.tables import visible

    server = server_from(judge, {key: options.pop(key) for key in SERVED})
    readings: list[Reading] = []

    def say(line: str) -> None:
        tell_readings(readings)
        readings.clear()
        click.echo(visible(line), err=True)

    with showing_progress() as progress:
        given = (server or judge, dataset, outputs)
        judged = rate(*given, say=say, progress=progress, readings=readings, **options)
    if not options["dry_run"]:
        say(f"Wrote {len(judged.table):,} rows to {options['out']}.")
    for check in judged.checks:
        for line in judge_tables.report(check):
            say(line)
