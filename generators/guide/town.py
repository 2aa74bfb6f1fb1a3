"""The places that a dialogue's knowledge describes, and where they lie."""

import heapq
import math
import re
from collections.abc import Iterable
from functools import cached_property, lru_cache

from evalsite.corpus.entities import Lexicon, normalise
from evalsite.corpus.model import Triple
from evalsite.errors import InputError

MAX_PLACES = 1000
MAX_NEAR = 10_000
NEIGHBOURS = 3  # how many places each is near, where the knowledge has positions and no `near`

_FIELD = {"field", "expertise", "expertise field", "type", "category"}
_NEAR = {"near", "close to", "next to"}
_NUMBER = r"([-+]?\d{1,9}(?:\.\d+)?)"
_POSITION = re.compile(rf"[(\[]?\s*{_NUMBER}(?:\s*[,;]\s*|\s+){_NUMBER}\s*[)\]]?")
_COMPASS = [
    "east",
    "north-east",
    "north",
    "north-west",
    "west",
    "south-west",
    "south",
    "south-east",
]


class Town:
    """Places and fields go by their `normalise`d names, so that any spelling finds them."""

    def __init__(self, knowledge: Iterable[Triple]) -> None:
        self.names: dict[str, str] = {}
        self.positions: dict[str, tuple[float, float]] = {}
        self.fields: dict[str, dict[str, None]] = {}
        self.facts: dict[tuple[str, str], str] = {}
        self._stated_pairs: set[tuple[str, str]] = set()
        for subject, relation, value in knowledge:
            place, relation = normalise(subject), normalise(relation)
            if relation == "position":
                self.positions[self._add(subject)] = _position(subject, value)
            elif relation in _NEAR:
                self._stated_pairs.add((self._add(subject), self._add(value)))
            else:
                self.facts[place, relation] = value
                if relation in _FIELD:
                    self.fields.setdefault(place, {})[normalise(value)] = None
        if len(self.names) > MAX_PLACES:
            raise InputError(
                f"The town has {len(self.names):,} places, and the guide takes {MAX_PLACES:,}."
            )
        if len(self._stated_pairs) > MAX_NEAR:
            raise InputError(
                f"The town has over {MAX_NEAR:,} facts of nearness, the guide's limit."
            )
        self.lexicon = Lexicon(self.names)

    def _add(self, name: str) -> str:
        self.names.setdefault(place := normalise(name), name)
        return place

    @cached_property
    def near_pairs(self) -> list[tuple[str, str]]:
        pairs = self._stated_pairs or {
            (place, other) for place in self.positions for other in self._closest(place, NEIGHBOURS)
        }
        return sorted({(min(pair), max(pair)) for pair in pairs if pair[0] != pair[1]})

    def pairs_outward(self, places: Iterable[str]) -> list[tuple[str, str]]:
        """The near pairs, by the number of steps from these places."""
        steps: dict[str, int] = {}
        ring, step = set(places), 0
        while ring:
            steps |= dict.fromkeys(ring, step)
            ring, step = self._neighbours(ring) - steps.keys(), step + 1
        return sorted(self.near_pairs, key=lambda pair: sum(steps.get(p, step) for p in pair))

    def _closest(self, place: str, count: int) -> list[str]:
        here = self.positions[place]
        distances = ((math.dist(here, there), other) for other, there in self.positions.items())
        return [other for _, other in heapq.nsmallest(count + 1, distances) if other != place]

    def surroundings(self, place: str) -> list[str]:
        """The places that could explain this one, nearest first."""
        if place in self.positions and len(self.positions) > 1:
            return self._closest(place, len(self.positions))
        first = self._neighbours({place})
        return sorted(first) + sorted(self._neighbours(first) - first - {place})

    def _neighbours(self, places: set[str]) -> set[str]:
        return {b for pair in self.near_pairs for a, b in (pair, pair[::-1]) if a in places}

    def relation(self, place: str, landmark: str) -> str:
        """Such as "300 m south of HANDS"."""
        name = self.names[landmark]
        if place not in self.positions or landmark not in self.positions:
            return (
                f"near {name}" if landmark in self._neighbours({place}) else f"not far from {name}"
            )
        (x, y), (from_x, from_y) = self.positions[place], self.positions[landmark]
        metres = round(math.hypot(x - from_x, y - from_y) / 10) * 10
        heading = _COMPASS[round(math.atan2(y - from_y, x - from_x) / (math.pi / 4)) % 8]
        return f"{metres} m {heading} of {name}" if metres else f"next to {name}"


def _position(place: str, text: str) -> tuple[float, float]:
    if not (match := _POSITION.fullmatch(text.strip())):
        raise InputError(
            f"The position of {place} is '{text[:40]}'. Write metres east and north: 120, 340."
        )
    return float(match[1]), float(match[2])


town_of = lru_cache(maxsize=4)(Town)  # the examples of a dialogue share their town
