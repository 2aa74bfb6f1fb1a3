"""Scales whose points are words, such as `strongly disagree` to `strongly agree`.

Read as labels, they would rank the systems by the share of one point. Only the user knows whether
the scale has a point that nobody chose, so the reader asks.
"""

import re
from collections.abc import Collection, Iterable
from shlex import quote

from evalsite.corpus.reading import some
from evalsite.corpus.table import Table
from evalsite.judgements.cells import Cells

POINTS = "points"  # The setting that lists a scale's words, from the lowest.

_STRONG = ("very", "strongly", "completely", "totally", "extremely", "much")
_WEAK = ("somewhat", "slightly", "mostly", "rather", "partly")
DEGREE = re.compile(rf"\b({'|'.join([*_STRONG, *_WEAK, 'at all'])})[ _-]")
NEGATION = re.compile(r"(?:not|non|un|in|ir|dis)[ _-]?(.+)")
_MIDDLE = re.compile(r"neutral|neither .*|undecided|fair|ok(ay)?|average|acceptable")
_PLACES = {"terrible": -4, "poor": -2, "bad": -2, "disagree": -2, "agree": 2, "good": 2}
_PLACES["excellent"] = 4


def in_order(words: Collection[str]) -> list[str]:
    """The words from the lowest, or none if they are not plainly the points of one scale."""
    bare = {DEGREE.sub("", word) for word in words}
    places = {_place(word, bare): word for word in words}
    has_degrees = any(place not in (-2, 0, 2) for place in places)
    if None in places or not has_degrees or not 3 <= len(places) == len(words):
        return []
    return [places[place] for place in sorted(place for place in places if place is not None)]


def has_points(words: Collection[str]) -> bool:
    """Whether all are points of some scale. One column of a form may have only a few of them."""
    return all(_place(word, words) is not None for word in words)


def _place(word: str, others: Collection[str]) -> int | None:
    if _MIDDLE.fullmatch(word):
        return 0
    bare, degree = DEGREE.sub("", word), DEGREE.search(word)
    denied = {found[1] for found in map(NEGATION.fullmatch, others) if found} & set(others)
    if bare in _PLACES:
        place = _PLACES[bare]
    elif bare in denied:
        place = 2
    elif (negation := NEGATION.fullmatch(bare)) and negation[1] in denied:
        place = -2
    else:
        return None
    is_weak = degree and (degree[1] in _WEAK or word.startswith("not very"))
    return place * (1 if is_weak else 3) // 2 if degree else place


def ask_if_scale(table: Table, columns: Iterable[Cells]) -> None:
    if table.source.columns.get(POINTS) or table.source.has_chosen(POINTS):
        return
    if not (scales := [cells for cells in columns if in_order(cells.words)]):
        return
    words = {word for cells in scales for word in cells.words}
    if any(word.endswith("agree") for word in words):
        words |= {_opposite(word) for word in words if not _MIDDLE.fullmatch(word)}
    points = ",".join(in_order(words) or in_order(scales[0].words))
    raise table.ask(
        f"the words in {some([*dict.fromkeys(cells.name for cells in scales)], 3)} seem to be the "
        "points of a scale. List them from the lowest, with any that nobody chose.",
        advice=f"For means, add --column {POINTS}={quote(points)}. For each word's share, add "
        f"--column {POINTS}=.",
        decides=[POINTS],
        suggests={POINTS: points},
    )


def _opposite(word: str) -> str:
    return (
        word.replace("disagree", "agree")
        if "disagree" in word
        else word.replace("agree", "disagree")
    )
