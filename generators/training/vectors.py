"""fastText's `.vec` files: a word and its numbers on each line, after a line of counts."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from evalsite.errors import InputError

MAX_DIMENSIONS = 4096


def read_vectors(path: Path, words: Collection[str]) -> dict[str, np.ndarray]:
    """Those of the lower-cased `words` that the file has, in its first (commonest) casing."""
    if not path.is_file():
        raise InputError(f"There is no file of word vectors at {path}.")
    wanted, vectors, size = set(words), {}, 0
    # Some published files cut a word in mid-character; such a word is never wanted.
    with path.open(encoding="utf-8-sig", errors="replace", newline="\n") as lines:
        for number, line in enumerate(lines, 1):
            word, _, rest = line.partition(" ")
            if number == 1 and word.isdecimal() and rest.strip().isdecimal():
                size = int(rest)
            elif word.lower() in wanted:
                wanted.remove(word.lower())
                vector = vectors[word.lower()] = _numbers(rest)
                size = size or len(vector)
                if len(vector) != size or not 2 <= size <= MAX_DIMENSIONS:
                    raise InputError(
                        f"{path.name}, line {number}: expected a word and {size or 'some'} "
                        "numbers, as in a fastText .vec file (not .bin)."
                    )
    if not vectors:
        raise InputError(
            f"{path.name} has no vector for any word of the training split. "
            "It should be an unpacked fastText .vec file (not .bin), in the data's language."
        )
    return vectors


def _numbers(text: str) -> np.ndarray:
    try:
        vector = np.array(text.split(), np.float32)
    except ValueError:
        return np.empty(0)
    return vector if np.isfinite(vector).all() else np.empty(0)
