"""Options shared by the commands that read datasets, outputs and ratings."""

from pathlib import Path

import click

PATH = click.Path(exists=True, path_type=Path)


def _mapping(ctx: click.Context, param: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    columns = {}
    for pair in pairs:
        field, equals, name = pair.partition("=")
        if not equals:
            raise click.BadParameter(f"'{pair}' is not of the form FIELD=NAME.")
        columns[field.strip().lower()] = name.strip()
    return columns


columns_option = click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="FIELD=NAME",
    callback=_mapping,
    help="Which column of a table holds a field, where its name is unusual. Repeatable.",
)
output_columns_option = click.option(
    "--output-column",
    "output_columns",
    multiple=True,
    metavar="FIELD=NAME",
    callback=_mapping,
    help="Which column of the outputs holds 'response' or 'id'. Repeatable.",
)
split_seed_option = click.option(
    "--split-seed",
    type=int,
    metavar="N",
    help="Split a dataset that has no splits by dialogue: 80% train, 10% dev, 10% test.",
)
