"""What, other than a column of that name, may say which examples belong to one conversation.

Tests that took such examples for independent would give intervals that are too narrow.
"""

import re
from collections.abc import Sequence
from itertools import groupby

from evalsite.corpus.columns import TURN_KEYS, key, names_ids
from evalsite.corpus.source import Source

_FEWEST = 5  # Fewer groups are topics or batches, and no test could take them as its units.
_CODE = re.compile(r"(?=.*\d)\S+")
_MEASURE = re.compile(r"-?\d*[.,]\d+|-\d+|\d+[-/.]\d+[-/.]\d+.*")  # or a date
_WITH_TURN = re.compile(r"(.*\w)([:_#/-])(?:t|turn[_-]?)?\d\d?", re.IGNORECASE)
_WHOLES = re.compile(
    r"dialog(ue)?|dial|conv(ersation|o)?|chat|thread|episode|session|call|ticket|story"
    r"|doc(ument)?|article"
)


def may_name_dialogues(name: str, values: Sequence[str], may_measure: bool) -> bool:
    """`values` has the column's text for each example, in the order of the file.

    Where bare numbers `may_measure` something, they count only if equal ones stand together.
    """
    name, groups = name.rpartition(".")[2], set(values) - {""}
    if key(name) in TURN_KEYS or len(groups) < _FEWEST:
        return False
    if names_ids(name) or _WHOLES.fullmatch(key(name)):
        return 1.2 * len(groups) <= len(values)
    if 1.5 * len(groups) > len(values):
        return False
    if not all(_CODE.fullmatch(value) and not _MEASURE.fullmatch(value) for value in groups):
        return False
    are_numbers = may_measure and all(map(str.isdigit, groups))
    return not are_numbers or sum(1 for _ in groupby(values)) == len(groups)


def dialogues_in_ids(source: Source, ids: Sequence[str]) -> list[str] | None:
    """Each id's dialogue, where all are a dialogue's id and a turn's number, as `d12:3` is."""
    if source.has_chosen("dialogue_id") or not all(map(_WITH_TURN.fullmatch, ids[:50])):
        return None
    dialogues = [found[1] for found in map(_WITH_TURN.fullmatch, ids) if found]
    # A few domains may number their examples in the same way.
    if len(dialogues) < len(ids) or not 2 * _FEWEST <= len(set(dialogues)) <= len(set(ids)) / 1.2:
        return None
    source.reading.notes.append(
        f"An id such as '{ids[0]}' is read as a turn of the dialogue '{dialogues[0]}'."
    )
    return dialogues
