"""What `score` and `correlate` share: the options that say what is measured, and how."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from evalsite.cli.options import together
from evalsite.cli.reading import PATH, output_options, split_seed_option, table_options
from evalsite.metrics.registry import DEFAULT_METRICS, METRICS

ON_REQUEST = [name for name in METRICS.built_in if name not in DEFAULT_METRICS]
CLEAR_LINE = "\r\x1b[K"

scoring_options = together(
    click.option(
        "--split", default="", help="The split to score on.  [default: test, or the only one]"
    ),
    click.option("--limit", type=click.IntRange(min=1), help="Only the split's first examples."),
    click.option(
        "--metrics",
        default=", ".join(DEFAULT_METRICS),
        show_default=True,
        help=f"Separated by commas. Also: {', '.join(ON_REQUEST)}.",
    ),
    click.option(
        "--metric-option",
        "metric_options",
        multiple=True,
        metavar="METRIC.KEY=VALUE",
        help="An option of one metric, such as bertscore.model=FOLDER. It can be repeated.",
    ),
    click.option("--lowercase", is_flag=True, help="Ignore case in BLEU and chrF."),
    click.option(
        "--tokenizer",
        default="",
        help="sacrebleu's tokeniser for BLEU, such as 13a, none, intl, zh or char. "
        "By default it is chosen from the references.",
    ),
    click.option("--stem", is_flag=True, help="Use Porter's stemmer in ROUGE."),
    click.option("--bleurt-model", default="", help="Short for --metric-option bleurt.model=..."),
    click.option(
        "--scores",
        type=PATH,
        multiple=True,
        help="A table of id, system and scores from another tool, as more columns. Repeatable.",
    ),
    click.option(
        "--lower-is-better",
        multiple=True,
        metavar="COLUMN",
        help="An imported score, or a criterion, on which less is better. Repeatable.",
    ),
    click.option(
        "--higher-is-better",
        multiple=True,
        metavar="COLUMN",
        help="An imported score on which more is better, though its name suggests otherwise.",
    ),
    table_options,
    output_options,
    split_seed_option,
)


def model_folders(options: dict[str, Any]) -> list[Path]:
    """The folders that options name. They are inputs too, and must not be written over."""
    values = [
        options["bleurt_model"],
        *(one.partition("=")[2] for one in options["metric_options"]),
    ]
    return [Path(value) for value in values if value and Path(value).is_dir()]


@contextmanager
def showing_progress() -> Iterator[Callable[[str, float], None] | None]:
    """One line in a terminal, which is cleared at the end."""

    def show(system: str, share: float) -> None:
        click.echo(f"{CLEAR_LINE}Scoring {system!r}: {share:.0%}", err=True, nl=False)

    if not sys.stderr.isatty():
        yield None
        return
    try:
        yield show
    finally:
        click.echo(CLEAR_LINE, err=True, nl=False)
