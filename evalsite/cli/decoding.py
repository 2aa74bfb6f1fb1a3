"""What `generate` and `submit` share: the options for decoding and for the prompt."""

from typing import Any

import click
from msgspec.structs import asdict

from evalsite.cli.options import together
from evalsite.errors import InputError
from generators.settings import (
    PLACEHOLDERS,
    PRECISIONS,
    USUAL_LIMITS,
    Decoding,
    Prompt,
    Settings,
    typed_stop,
)

_USUAL = Decoding()
NAMES = tuple(Settings().flat())
settings_options = together(
    click.option(
        "--strategy",
        type=click.Choice(["greedy", "beam", "sample"]),
        help="Greedy, unless --beams, --temperature or --top-p asks for another.",
    ),
    click.option("--beams", type=int, help=f"For beam and slot search.  [default: {_USUAL.beams}]"),
    click.option(
        "--temperature", type=float, help=f"For sampling.  [default: {_USUAL.temperature}]"
    ),
    click.option("--top-p", type=float, help=f"For sampling.  [default: {_USUAL.top_p}]"),
    click.option("--seed", default=0, help="For sampling and few-shot examples."),
    click.option("--max-new-tokens", type=int, help=f"[default: {USUAL_LIMITS}]"),
    click.option("--min-new-tokens", type=int, help="A response can't end sooner."),
    click.option("--repetition-penalty", type=float, help="As in transformers.  [default: 1]"),
    click.option("--no-repeat-ngram", type=int, metavar="N", help="No run of N tokens twice."),
    click.option(
        "--stop",
        multiple=True,
        callback=lambda context, option, texts: tuple(map(typed_stop, texts)),
        help="A response ends before this text. May be repeated.",
    ),
    click.option(
        "--precision",
        type=click.Choice(PRECISIONS),
        help="By default bfloat16 on a GPU that has it, else float32.",
    ),
    click.option("--slot-search", is_flag=True, help="Prefer responses with every slot value."),
    click.option("--instruction", help="Text that opens the prompt."),
    click.option("--shots", default=0, help="Few-shot examples, drawn from the train split."),
    click.option("--history-turns", type=int, help="Turns in the prompt.  [default: all that fit]"),
    click.option("--acts/--no-acts", default=None, help="Put the acts to express in the prompt."),
    click.option(
        "--knowledge/--no-knowledge", default=None, help="Put the knowledge in the prompt."
    ),
    click.option("--chat-template/--no-chat-template", default=None, help="If the model has one."),
    click.option("--layout", help=f"Your own prompt, with {' '.join(PLACEHOLDERS)}."),
)


def _given(settings: type[Decoding | Prompt], options: dict[str, Any]) -> dict[str, Any]:
    return {name: options[name] for name in settings.__struct_fields__ if options[name] is not None}


def decoding_from(options: dict[str, Any]) -> Decoding:
    """No option is ignored in silence: it chooses its strategy, or is refused."""
    given = _given(Decoding, options)
    asked = {given["strategy"]} if "strategy" in given else set()
    if "temperature" in given or "top_p" in given:
        asked.add("sample")
    if "beams" in given and not given["slot_search"]:
        asked.add("beam")
    if len(asked) > 1:
        raise InputError(
            f"The options ask for {' and '.join(sorted(asked))} at once. --beams is for beam "
            "search, and --temperature and --top-p are for sampling."
        )
    return Decoding(**{**given, "strategy": asked.pop() if asked else "greedy"})


def prompt_from(options: dict[str, Any], usual: Prompt) -> Prompt:
    return Prompt(**asdict(usual) | _given(Prompt, options))


def settings_from(options: dict[str, Any], usual: Prompt) -> Settings:
    prompt = prompt_from(options, usual)
    return Settings(decoding_from(options), prompt, options["seed"], options["shots"])
