"""What `score` and `ratings` share: the options for testing, and writing the result."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from evalsite.cli.options import FILE_TO_WRITE, format_options, together
from evalsite.corpus.writing import check_destination, write_whole
from evalsite.errors import InputError
from evalsite.report.formats import EXPORTS, render
from evalsite.stats.method import TESTS

if TYPE_CHECKING:
    from evalsite.report.model import Leaderboard

board_options = together(
    format_options(EXPORTS),
    click.option("--sort", default="", metavar="COLUMN", help="Order the rows by this column."),
    click.option(
        "--bundle",
        type=FILE_TO_WRITE,
        help="Also write a zip of the inputs, with the commands that give the same numbers.",
    ),
    click.option(
        "--test",
        type=click.Choice(list(TESTS), case_sensitive=False),
        default="t",
        show_default=True,
        help="The paired test.",
    ),
    click.option("--level", default=0.05, show_default=True, help="The significance level."),
    click.option("--seed", default=0, show_default=True, help="The seed for resampling."),
    click.option(
        "--samples", type=int, help="For resampling. By default as many as the correction needs."
    ),
)


def choose_format(format: str | None, out: Path | None, inputs: Iterable[Path]) -> str:
    """Also refuses, before any work is done, a place where the result can't or mustn't go."""
    if out is None:
        binary = {"xlsx": "workbook", "pdf": "PDF"}
        if format and (extension := EXPORTS[format].extension) in binary and sys.stdout.isatty():
            raise InputError(
                f"A {binary[extension]} can't be shown in a terminal. Add --out FILE.{extension}."
            )
        return format or "table"
    check_destination(out, inputs)
    by_extension = {f".{known.extension}": name for name, known in reversed(EXPORTS.items())}
    return format or by_extension.get(out.suffix.lower(), "table")


def check_bundle(bundle: Path | None, out: Path | None) -> None:
    if bundle and out and bundle.resolve() == out.resolve():
        raise InputError(f"--bundle and --out both name {out}. Give each a name of its own.")


def print_or_write(content: bytes, out: Path | None) -> None:
    if out:
        with write_whole(out) as file:
            file.write(content)
    else:
        click.echo(content, nl=False)


def deliver(board: "Leaderboard", format: str, out: Path | None) -> None:
    print_or_write(render(board, format), out)
    tell_notes(board.notes, format)


def tell_notes(notes: Iterable[str], format: str) -> None:
    """CSV is the one format with no room for them."""
    from evalsite.report.tables import visible

    for note in notes if format == "csv" else ():
        click.echo(visible(note), err=True)
