"""`evalsite towns`: simulated dialogues for the town guide."""

from typing import BinaryIO

import click


@click.command("towns", context_settings={"show_default": True})
@click.option("--out", type=click.File("wb", atomic=True), default="-", help="A JSON Lines file.")
@click.option("--dialogues", type=click.IntRange(1, 100_000), default=300)
@click.option("--places", type=click.IntRange(10, 1000), default=40, help="In each town.")
@click.option("--seed", default=0)
def command(out: BinaryIO, dialogues: int, places: int, seed: int) -> None:
    """Write simulated town-guide dialogues, as a dataset.

    On it, entity_f1 is the share of responses whose landmark the simulated user knows.
    """
    from evalsite.corpus.native import write_dataset
    from generators.guide.simulation import simulated_dialogues

    write_dataset(out, simulated_dialogues(dialogues, places, seed))
    click.echo(f"Wrote {dialogues:,} simulated dialogues.", err=True)
