"""`evalsite score`"""

import sys
from pathlib import Path
from typing import Any

import click

from evalsite.cli.boards import board_options, choose_format, deliver
from evalsite.cli.reading import PATH, columns_option, output_columns_option, split_seed_option
from evalsite.corpus.model import DEFAULT_SPLIT
from evalsite.metrics.registry import DEFAULT_METRICS

CLEAR_LINE = "\r\x1b[K"


@click.command()
@click.argument("dataset", type=PATH)
@click.argument("outputs", type=PATH, nargs=-1, required=True)
@click.option("--split", default=DEFAULT_SPLIT, show_default=True, help="The split to score on.")
@click.option(
    "--metrics",
    default=", ".join(DEFAULT_METRICS),
    show_default=True,
    help="Separated by commas. Also: bleurt, entity_f1_mem2seq.",
)
@click.option("--lowercase", is_flag=True, help="Ignore case in BLEU and chrF.")
@click.option(
    "--tokenizer",
    default="",
    help="sacrebleu's tokeniser for BLEU, such as 13a, none, intl, zh or char. "
    "By default it is chosen from the references.",
)
@click.option("--stem", is_flag=True, help="Use Porter's stemmer in ROUGE.")
@click.option("--bleurt-model", default="", help="A BLEURT checkpoint: a Hub name or a folder.")
@board_options
@columns_option
@output_columns_option
@split_seed_option
def command(
    dataset: Path, outputs: tuple[Path, ...], format: str | None, out: Path | None, **options: Any
) -> None:
    """Score files of outputs, and test every pair of systems.

    Each file in OUTPUTS is one system, named after the file's stem.
    """
    from evalsite.report.scoring import score

    format = choose_format(format, out, (dataset, *outputs))
    watched = sys.stderr.isatty()
    try:
        board = score(dataset, outputs, progress=_show_progress if watched else None, **options)
    finally:
        if watched:
            click.echo(CLEAR_LINE, err=True, nl=False)
    deliver(board, format, out)


def _show_progress(system: str, share: float) -> None:
    click.echo(f"{CLEAR_LINE}Scoring {system!r}: {share:.0%}", err=True, nl=False)
