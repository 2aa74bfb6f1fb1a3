"""Options shared by the commands that read datasets, outputs and ratings."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evalsite.cli.options import Command

if TYPE_CHECKING:
    from evalsite.corpus.choices import Choices
    from evalsite.corpus.reading import Reading

PATH = click.Path(exists=True, path_type=Path)


class DatasetName(click.Path):
    """A path, or a name on the Hub such as hf://datasets/OWNER/NAME."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        from evalsite.corpus.hub import is_name

        return Path(value) if is_name(value) else super().convert(value, param, ctx)


DATASET = DatasetName(exists=True, path_type=Path)


def _mapping(ctx: click.Context, param: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    """A field that is given twice may have either name, for files with different headings."""
    columns: dict[str, str] = {}
    for pair in pairs:
        field, equals, name = (part.strip() for part in pair.partition("="))
        if not equals:
            raise click.BadParameter(f"'{pair}' is not of the form FIELD=NAME.")
        columns[field.lower()] = "|".join(filter(None, [columns.get(field.lower()), name]))
    return columns


def _column_option(prefix: str, what: str) -> Callable[[Command], Command]:
    return click.option(
        f"--{prefix}column",
        f"{prefix}columns".replace("-", "_"),
        multiple=True,
        metavar="FIELD=NAME",
        callback=_mapping,
        help=f"Which column of {what} holds a field: its name, number or dotted path. Repeatable.",
    )


def _table_options(prefix: str, what: str) -> Callable[[Command], Command]:
    sheet = click.option(
        f"--{prefix}sheet", default="", metavar="NAME", help=f"The sheet that holds {what}."
    )
    header_row = click.option(
        f"--{prefix}header-row",
        type=click.IntRange(0, 99_999),
        metavar="N",
        help=f"The row that names the columns of {what}, or 0 for none.",
    )
    return lambda command: _column_option(prefix, what)(sheet(header_row(command)))


encoding_option = click.option(
    "--encoding",
    default="",
    metavar="NAME",
    help="The code page of those files that are not Unicode, such as cp1252.",
)
output_options = _table_options("output-", "the outputs")
ratings_options = _table_options("ratings-", "the ratings")


def table_options(command: Command) -> Command:
    """Adds `columns`, `sheet`, `header_row` and `encoding`, which `pop_choices` gathers."""
    return _table_options("", "the table")(encoding_option(command))


def direction_options(command: Command) -> Command:
    for name, which in [
        ("higher", "more is better, though its name suggests otherwise"),
        ("lower", "less is better"),
    ]:
        about = f"A criterion on which {which}. Repeatable."
        option = click.option(f"--{name}-is-better", multiple=True, metavar="CRITERION", help=about)
        command = option(command)
    return command


def pop_choices(options: dict[str, Any]) -> "Choices":
    choices: Any = {
        name: options.pop(name) for name in ("columns", "sheet", "header_row", "encoding")
    }
    return choices


def tell_readings(readings: Iterable["Reading"]) -> None:
    from evalsite.corpus.reading import describe
    from evalsite.report.tables import visible

    for line in describe(readings):
        click.echo(visible(f"Read {line}"), err=True)


split_seed_option = click.option(
    "--split-seed",
    type=int,
    metavar="N",
    help="Split a dataset that has no splits by dialogue: 80% train, 10% dev, 10% test.",
)
