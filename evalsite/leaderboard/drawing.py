"""The conversational graph as coordinates for an SVG: the user on the left, a row per triple."""

from collections.abc import Sequence
from dataclasses import dataclass

from evalsite.corpus.model import Triple

ROW = 38


@dataclass
class Star:
    height: int
    middle: int
    edges: list[tuple[int, str, str]]  # (y, slot, value)


def star(triples: Sequence[Triple]) -> Star:
    edges = [
        (ROW * row + ROW // 2 + 4, slot, value) for row, (_, slot, value) in enumerate(triples)
    ]
    height = ROW * len(edges) + 8
    return Star(height, height // 2, edges)
