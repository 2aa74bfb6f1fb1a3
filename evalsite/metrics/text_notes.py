"""Notes on responses whose form, and not their content, decides a metric's score."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from evalsite.corpus.leftovers import SPECIAL_TOKEN

# [name], [ name ], <name>, {name}, __name__, SLOT_NAME, X-name and $name, but not <unk> or <br>.
_PLACEHOLDER = re.compile(
    r"\[ ?[A-Za-z][\w-]{1,40} ?\]|<(?!unk>|br>|pad>|eos>)[A-Za-z][\w-]{1,40}>"
    r"|\{[A-Za-z][\w-]{1,40}\}|__[A-Za-z]\w{1,40}__|SLOT_\w{1,40}|X-[a-z]{3,20}\b|\$[A-Za-z]\w{2,40}"
)
# Enough texts to tell a habit from an accident, and few enough to cost no time.
SAMPLE = 500


class Habit(NamedTuple):
    """It is noted where at least `share` of the responses have it, and the references do not."""

    shown_by: Callable[[str], object]
    share: float
    note: str
    # What is enough to show it in a reference, where another tool may have left other signs.
    in_references: Callable[[str], object] | None = None


def _ends_apart(text: str) -> bool:
    return text.rstrip().endswith((" .", " ?", " !"))


PLACEHOLDERS = Habit(
    _PLACEHOLDER.search,
    0.05,
    "The responses hold placeholders such as {found}, which match no value. "
    "Fill them in before scoring.",
)
SPECIAL_TOKENS = Habit(
    SPECIAL_TOKEN.search,
    0.05,
    "The responses hold special tokens such as {found}, which lower the score. "
    "Decode them with skip_special_tokens=True.",
)
TOKENISED = Habit(
    lambda text: _ends_apart(text) and re.search(r" (?:'s|n't)\b", text),
    0.05,
    "The responses are tokenised (“it 's”) and the references are not, which lowers the score. "
    "Detokenise them before scoring.",
    lambda text: _ends_apart(text) or re.search(r" [.?!] | (?:'s|n't)\b", text),
)
LOWER_CASE = Habit(
    str.islower,
    0.9,
    "The responses are in lower case and the references are not, which lowers the score. "
    "The option lowercase ignores case.",
)


def note_habits(
    habits: Sequence[Habit], responses: Sequence[str], references: Sequence[str]
) -> str:
    notes = []
    given, wanted = _sample(responses), _sample(references)
    for habit in habits:
        found = list(filter(None, map(habit.shown_by, given)))
        if not found or len(found) < habit.share * len(given):
            continue
        shared = sum(map(bool, map(habit.in_references or habit.shown_by, wanted)))
        if 4 * shared * len(given) <= len(found) * len(wanted):
            notes.append(habit.note.format(found=isinstance(found[0], re.Match) and found[0][0]))
    return " ".join(notes)


def _sample(texts: Sequence[str]) -> list[str]:
    return list(filter(str.strip, texts[:: len(texts) // SAMPLE + 1]))
