"""`evalsite label`: a dataset with acts for the user turns that had none."""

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


@click.command("label")
@click.argument("model", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("dataset", nargs=-1, required=True, type=DATASET)
@click.option("--out", required=True, type=FILE_TO_WRITE)
@click.option("--replace", is_flag=True, help="Also the turns that have acts, in place of those.")
@table_options
@split_seed_option
def command(
    model: Path,
    dataset: tuple[Path, ...],
    out: Path,
    replace: bool,
    split_seed: int | None,
    **options: Any,
) -> None:
    """Write DATASET in the native format, with MODEL's acts for the user turns that had none.

    MODEL is the folder that `train --model nlu` wrote. Each turn that it labels is marked
    "model_labelled". The file is gzipped if its name ends in .gz.
    """
    from evalsite.corpus.datasets import read_dataset
    from evalsite.corpus.native import write_dataset
    from evalsite.corpus.writing import write_whole_or_gzipped
    from generators.nlu.labelling import describe_labels, label
    from generators.nlu.model import NluModel

    with write_whole_or_gzipped(out, [*dataset, *model.iterdir()]) as file:
        nlu = NluModel.load(model)
        data = read_dataset(dataset, split_seed=split_seed, **pop_choices(options))
        tell_readings(data.readings)
        dialogues = [dialogue for split in data.splits.values() for dialogue in split]
        labelled = label(dialogues, nlu.acts_of, again=replace)
        write_dataset(file, labelled)
    click.echo(f"Wrote {out}. {describe_labels(labelled)}", err=True)
