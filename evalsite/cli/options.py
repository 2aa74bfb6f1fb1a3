"""Building blocks for the commands' options."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

FILE_TO_WRITE = click.Path(dir_okay=False, path_type=Path)


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """Several options as one decorator. The help lists them in this order."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def format_options(formats: Iterable[str]) -> Callable[[Command], Command]:
    return together(
        click.option(
            "--format",
            type=click.Choice(list(formats), case_sensitive=False),
            help="By default table, or the format that --out's extension names.",
        ),
        click.option("--out", type=FILE_TO_WRITE, help="Write to this file."),
    )
