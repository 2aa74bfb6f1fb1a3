"""`evalsite train`"""

from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from evalsite.cli.reading import (
    DATASET,
    PATH,
    pop_choices,
    split_seed_option,
    table_options,
    tell_readings,
)
from evalsite.errors import InputError
from generators.applicability import effective
from generators.neural.architectures import TRAINABLE
from generators.settings import PLACEHOLDERS, Prompt, Settings
from generators.training.recipe import (
    DEFAULT_ENCODER,
    DEFAULT_EPOCHS,
    FINE_TUNE,
    NLU,
    PRESETS,
    Progress,
    Recipe,
)


@click.command("train")
@click.argument("dataset", type=DATASET, nargs=-1, required=True)
@click.option(
    "--model",
    required=True,
    metavar="NAME",
    help=f"One of {', '.join(TRAINABLE)}; {NLU}, which finds the acts of a user's turn; "
    "or a Hugging Face model to fine-tune, as OWNER/NAME or a folder.",
)
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The checkpoint's folder.",
)
@click.option("--graph", is_flag=True, help="Also read the conversational graph.")
@click.option(
    "--epochs", type=float, help=f"A limit.  [default: {DEFAULT_EPOCHS}, without another]"
)
@click.option("--minutes", type=float, help="A limit, counted over restarts.")
@click.option(
    "--patience",
    type=int,
    metavar="N",
    help="Train until dev stops improving: until N epochs have brought no gain. Try 3.",
)
@click.option("--seed", default=0, show_default=True)
@click.option("--preset", type=click.Choice(list(PRESETS)), default="quick", show_default=True)
@click.option(
    "--encoder",
    metavar="NAME",
    help=f"A BERT-like Hub model or folder.  [default: {DEFAULT_ENCODER}]",
)
@click.option("--vectors", type=PATH, help="A fastText .vec file, for the LSTM encoders.")
@click.option("--width", type=int, help="The size of the model's states.")
@click.option("--batch-size", type=int)
@click.option("--learning-rate", type=float)
@click.option("--instruction", help="When fine-tuning: text to put before each prompt.")
@click.option("--history-turns", type=int, help="When fine-tuning: the most turns in a prompt.")
@click.option("--layout", help=f"When fine-tuning: a prompt with {' '.join(PLACEHOLDERS)}.")
@table_options
@split_seed_option
def command(
    dataset: tuple[Path, ...],
    model: str,
    out: Path,
    split_seed: int | None,
    **options: Any,
) -> None:
    """Train a response generator or an NLU model on DATASET, and write its checkpoint.

    The weights that do best on the dev split are kept. If training is interrupted, the same
    command resumes it.
    """
    from evalsite.corpus.datasets import read_dataset

    choices = pop_choices(options)
    recipe = _recipe(model, {name: value for name, value in options.items() if value is not None})
    data = read_dataset(dataset, split_seed=split_seed, **choices)
    tell_readings(data.readings)
    turns = (turn for dialogue in data.splits.get("train", ()) for turn in dialogue.turns)
    if recipe.graph and "train" in data.splits and not any(turn.acts for turn in turns):
        click.echo("The train split has no acts, so every graph is empty.", err=True)

    from generators.training.trainer import train

    outcome = train(data, recipe, out, _show)
    chosen_on = "held-out training examples" if outcome.held_out else "dev examples"
    entities = outcome.best.entity_scores and f"{outcome.best.entity_scores} and "
    click.echo(
        f"Wrote {out}: step {outcome.best.step:,} of {outcome.curve[-1].step:,}, "
        f"with {entities}loss {outcome.best.dev_loss:.3f} on {outcome.dev_examples:,} {chosen_on}."
    )


def _recipe(model: str, options: dict[str, Any]) -> Recipe:
    architecture = model.lower() in (*TRAINABLE, NLU)
    if not (architecture or "/" in model or Path(model).is_dir()):
        raise InputError(
            f"There is no model named '{model}'. Choose from {', '.join(TRAINABLE)}, {NLU}, "
            "or give a Hugging Face model's folder or full name, such as openai-community/gpt2."
        )
    bare = Recipe(model.lower()) if architecture else Recipe(FINE_TUNE, base_model=model)
    for name in options.keys() - {"graph"}:  # `Recipe` has its own words for that one.
        if not bare.reads(name):
            raise InputError(f"--{name.replace('_', '-')} does not apply to {model}.")
    if architecture:
        return replace(bare, vectors=str(options.pop("vectors", "")), **options)
    prompt = Prompt(**{k: options.pop(k) for k in Prompt.__struct_fields__ if k in options})
    return replace(bare, prompt=effective(Settings(prompt=prompt), FINE_TUNE).prompt, **options)


def _show(point: Progress) -> None:
    dev = "" if point.dev_loss is None else f"  dev loss {point.dev_loss:.3f}"
    dev += point.entity_scores and f", {point.entity_scores}"
    click.echo(
        f"{point.fraction:4.0%}  {point.seconds:5.0f} s  epoch {point.epoch:5.2f}  "
        f"step {point.step:6}  train loss {point.train_loss:.3f}{dev}",
        err=True,
    )
