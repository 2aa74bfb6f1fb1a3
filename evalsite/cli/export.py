"""`evalsite export`"""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from evalsite.cli.options import FILE_TO_WRITE
from evalsite.cli.reading import (
    DATASET,
    pop_choices,
    split_seed_option,
    table_options,
    tell_readings,
)


@click.command("export")
@click.argument("dataset", nargs=-1, required=True, type=DATASET)
@click.option(
    "--out",
    type=FILE_TO_WRITE,
    help="Write to this file, gzipped if its name ends in .gz.",
)
@table_options
@split_seed_option
def command(
    dataset: tuple[Path, ...], out: Path | None, split_seed: int | None, **options: Any
) -> None:
    """Write a dataset in the native format."""
    import shutil
    import sys
    import tempfile

    from evalsite.corpus.datasets import iter_dialogues
    from evalsite.corpus.native import write_dataset
    from evalsite.corpus.reading import Reading
    from evalsite.corpus.writing import check_destination, write_whole_or_gzipped

    if out:
        check_destination(out, dataset)
    # All is read before anything is written, so that a pipe never gets half a dataset either.
    with tempfile.TemporaryFile() as whole:
        readings: list[Reading] = []
        choices = pop_choices(options)
        dialogues = iter_dialogues(dataset, split_seed=split_seed, readings=readings, **choices)
        write_dataset(whole, dialogues)
        tell_readings(readings)
        whole.seek(0)
        with write_whole_or_gzipped(out) if out else nullcontext(sys.stdout.buffer) as file:
            shutil.copyfileobj(whole, file)
