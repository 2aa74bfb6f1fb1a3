"""What the commands that work on a site share."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import click

from evalsite.errors import InputError
from evalsite.storage import data_folder

data_option = click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    help=f"The site's data folder.  [default: ${data_folder.VARIABLE}, or evalsite-data]",
)
queue_option = click.option(
    "--queue",
    "queues",
    type=click.Choice(["cpu", "gpu", "served"]),
    multiple=True,
    help="Serve only this queue.  [default: all]",
)


def open_site(data: Path | None, *, must_exist: bool = False) -> None:
    import django

    if data:
        os.environ[data_folder.VARIABLE] = str(data)
    folder = data_folder.data_folder()
    if (
        must_exist
        and not (folder / data_folder.DATABASE).exists()
        and not os.environ.get("DATABASE_URL")
    ):
        raise InputError(f"There is no site in {folder}. Run `evalsite up`, or pass --data.")
    # Through the environment, so that child processes open the same site.
    os.environ[data_folder.VARIABLE] = str(folder)
    os.environ["DJANGO_SETTINGS_MODULE"] = "evalsite.settings"
    django.setup()


@contextmanager
def using_site(
    data: Path | None, *, must_exist: bool = False, alone: bool = False
) -> Iterator[None]:
    """Opens the site, and turns a database that is down, full or damaged into a message."""
    import sqlite3

    from django.db import Error

    open_site(data, must_exist=must_exist)
    try:
        with data_folder.exclusive_use(data_folder.data_folder()) if alone else nullcontext():
            yield
    except (Error, sqlite3.Error) as error:
        raise InputError(f"The site's database can't be used: {error}") from error


def stop_on_signals() -> None:
    """Also where a shell has started us in the background, with Ctrl-C ignored."""
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, signal.default_int_handler)
