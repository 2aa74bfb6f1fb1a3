"""Scores from another tool as columns of a board."""

import re
from collections.abc import Collection, Iterable, Mapping
from math import floor, log10
from typing import Literal

import numpy as np

from evalsite.errors import InputError
from evalsite.stats.additive import Additive, Descriptive
from evalsite.stats.column import Column, Entry
from evalsite.stats.samples import Codes, Floats, Sample, mean_rows, mean_score

Direction = Literal["higher", "lower", "neither"]  # Which is better.

SIGNATURE = "imported|mean"
_RENAMED = " (imported)"
# Names that say for themselves that less is better.
_LOWER = re.compile(
    r"(?:^|[\W_])(?:loss|nll|errors?|perplexity|ppl|wer|cer|ter|cost|toxicity"
    r"|latency|time|elapsed|runtime|duration|seconds|secs?|ms|distance"
    r"|hallucinations?|omissions?|mistakes?|rank)"
    r"(?:$|[\W_])",
    re.IGNORECASE,
)
# Such as `reciprocal_rank`, `error_free` and `f1_tokens`.
_HIGHER = re.compile(
    r"(?:^|[\W_])(?:reciprocal|no|non|not|free|without|f1|accuracy|precision|recall|match|overlap)"
    r"(?:$|[\W_])",
    re.IGNORECASE,
)
_SPEED = re.compile(r"(?:[\W_]per[\W_]|/)(?:s|secs?|second)$", re.IGNORECASE)
# Names of a text's size, of which neither more nor less is better.
_SIZE = re.compile(
    r"(?:^|[\W_])(?:len|length|tokens|words|chars|characters|(?:token|word|char)_?count)$"
    r"|^(?:len|length|tokens)[\W_](?!per|norm|penalt|score)",
    re.IGNORECASE,
)


def is_imported(column: Column) -> bool:
    return any(entry.signature.startswith(SIGNATURE) for entry in column.entries.values())


def imported_key(name: str, metrics: Collection[str]) -> str:
    """Its own name, unless one of the board's metrics has that."""
    return name + _RENAMED if name.casefold() in map(str.casefold, metrics) else name


def direction_by_name(name: str) -> Direction:
    words = re.sub("(?<=[a-z])(?=[A-Z][a-z])", "_", name)
    if _SPEED.search(words) or _HIGHER.search(words):
        return "higher"
    return "lower" if _LOWER.search(words) else "neither" if _SIZE.search(words) else "higher"


def check_directions(
    higher: Iterable[str], lower: Iterable[str], names: Collection[str]
) -> dict[str, str]:
    """Which is better, "higher" or "lower", by the names as the scores spell them."""
    spelt = {name.casefold(): name for name in names}
    chosen: dict[str, str] = {}
    for direction, typed in [("higher", one) for one in higher] + [("lower", one) for one in lower]:
        wanted = typed.strip().casefold()
        name = spelt.get(wanted) or spelt.get(wanted.removesuffix(_RENAMED))
        if name is None:
            choices = f"Choose from: {', '.join(names)}." if names else "None is imported."
            raise InputError(f"There is no imported score '{typed[:100]}'. {choices}")
        if chosen.setdefault(name, direction) != direction:
            raise InputError(f"Both higher and lower are said to be better for '{name}'.")
    return chosen


def imported_columns(
    scores: Mapping[str, Mapping[str, Floats | list[float]]],
    dialogues: Codes,
    metrics: Collection[str],
    directions: Mapping[str, str],
) -> list[Column]:
    """`scores` has each system's values by name, for the first examples and with NaN for none."""
    columns = []
    for name in sorted({name for own in scores.values() for name in own}):
        better = directions.get(name, direction_by_name(name))
        is_ranked, is_guessed = better != "neither", name not in directions
        note = f"It is imported, and {better} is taken as better." * (is_guessed and is_ranked)
        given = {
            system: np.array(own[name][: len(dialogues)], float)
            for system, own in scores.items()
            if name in own
        }
        given = {system: values for system, values in given.items() if np.isfinite(values).any()}
        if not given:
            continue
        largest = max(np.nanmax(np.abs(values)) for values in given.values())
        signature = f"{SIGNATURE}|better:{better}"
        column = Column(
            key=imported_key(name, metrics),
            title=imported_key(name, metrics),
            kind="metric",
            higher_is_better=better != "lower",
            ranked=is_ranked,
            estimator=Additive() if is_ranked else Descriptive(),
            decimals=min(max(2, 2 - floor(log10(largest or 1))), 8),
            score=mean_score,
            dialogues=dialogues,
            entries={system: Entry(_sample(own), signature, note) for system, own in given.items()},
            missing={system: "None was imported." for system in scores if system not in given},
        )
        columns.append(column)
    return columns


def _sample(values: Floats) -> Sample:
    known = np.isfinite(values)
    return Sample(mean_rows(np.nan_to_num(values)), None if known.all() else known)
