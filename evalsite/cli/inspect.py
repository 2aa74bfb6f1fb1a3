import json
from pathlib import Path

import click

from evalsite.cli.reading import PATH, columns_option, split_seed_option


@click.command("inspect")
@click.argument("dataset", nargs=-1, required=True, type=PATH)
@click.option("--format", "form", type=click.Choice(["table", "json"]), default="table")
@columns_option
@split_seed_option
def command(
    dataset: tuple[Path, ...], form: str, columns: dict[str, str], split_seed: int | None
) -> None:
    """Show what a dataset holds: its splits, domains, intents and slots."""
    from evalsite.corpus.datasets import iter_dialogues
    from evalsite.corpus.summary import Summary

    summary = Summary()
    for dialogue in iter_dialogues(dataset, columns=columns, split_seed=split_seed):
        summary.add(dialogue)
    click.echo(json.dumps(summary.as_dict(), indent=2))
