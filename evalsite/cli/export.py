from pathlib import Path

import click

from evalsite.cli.reading import PATH, columns_option, split_seed_option


@click.command("export")
@click.argument("dataset", nargs=-1, required=True, type=PATH)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write to this file, gzipped if its name ends in .gz.",
)
@columns_option
@split_seed_option
def command(
    dataset: tuple[Path, ...], out: Path | None, columns: dict[str, str], split_seed: int | None
) -> None:
    """Write a dataset in the native format."""
    import gzip
    import shutil
    import sys
    import tempfile

    from evalsite.cli.boards import choose_format
    from evalsite.corpus.datasets import iter_dialogues
    from evalsite.corpus.native import write_dataset

    choose_format("json", out, dataset)  # refuses an input, or a missing folder, as --out
    # Nothing is written until all has been read, so an error can't leave half a dataset.
    with tempfile.TemporaryFile() as whole:
        write_dataset(whole, iter_dialogues(dataset, columns=columns, split_seed=split_seed))
        whole.seek(0)
        if out is None:
            shutil.copyfileobj(whole, sys.stdout.buffer)
            return
        with gzip.open(out, "wb") if out.suffix.lower() == ".gz" else out.open("wb") as file:
            shutil.copyfileobj(whole, file)
