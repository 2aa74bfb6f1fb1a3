"""What splits are called, and how a dataset with none gets some."""

import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import PurePath

from evalsite.errors import InputError

_SPELLINGS = {
    "train": "train training trn",
    "dev": "dev devel development val valid validation",
    "test": "test testing tst",
}
_NAMES = {
    word + ending: name
    for name, words in _SPELLINGS.items()
    for word in words.split()
    for ending in ("", "set")
}


@lru_cache(maxsize=256)
def split_name(written: str) -> str:
    name = written.strip().lower()
    return _NAMES.get(name, name)


def is_usual_split(written: str) -> bool:
    return written.strip().lower() in _NAMES


def split_of_path(path: PurePath) -> str:
    """The split that a word of the file's name gives, else the nearest folder named as one."""
    words = re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", path.name)
    named = {_NAMES[word] for word in map(str.lower, words) if word in _NAMES}
    if len(named) == 1:
        return named.pop()
    folders = (
        part.lower().partition(".")[0].removeprefix("split=")
        for part in reversed(path.parent.parts)
    )
    return next((_NAMES[folder] for folder in folders if folder in _NAMES), "")


def draw_splits(conversations: Iterable[str], seed: int) -> dict[str, str]:
    """A tenth each for test and dev. Hashes draw the lots, so no Python release changes them."""
    from hashlib import sha256

    drawn = sorted(set(conversations), key=lambda key: sha256(f"{seed}:{key}".encode()).digest())
    if len(drawn) < 3:
        raise InputError(f"Three splits need at least 3 dialogues, and there are {len(drawn)}.")
    tenth = max(1, len(drawn) // 10)
    names = ["test"] * tenth + ["dev"] * tenth + ["train"] * (len(drawn) - 2 * tenth)
    return dict(zip(drawn, names, strict=True))
