"""Simulated town-guide dialogues. No person wrote or rated any of them.

Their users follow a rule that is not the guide's network. Each knows the places along the streets
between home and work, the places of one hobby within reach of home, and the town's few sights,
and has forgotten some of them.
"""

import math
from collections.abc import Iterator
from itertools import product
from random import Random

from evalsite.corpus.entities import normalise
from evalsite.corpus.model import Act, Dialogue, Triple, Turn
from generators.guide.town import Town

DOMAIN = "simulated town guide"
SPACING = 200  # metres of side for each place, so that a larger town is no denser
STREET, HOBBY_REACH, SIGHTS, FORGOTTEN = 150, 900, 3, 0.15
WALK = 500  # metres: a landmark farther off than this explains nothing

_KINDS = {
    "music": "Records",
    "reading": "Books",
    "sport": "Gym",
    "film": "Cinema",
    "food": "Kitchen",
    "art": "Gallery",
}
_STARTS = "Ash Bell Cole Dun Elm Fair Glen Hart Ivy King Lark Mill Oak Pen Red Stan West"
_ENDS = "by ford gate ley mont ton well wick worth field"
_NAMES = ["".join(parts) for parts in product(_STARTS.split(), _ENDS.split())]

Point = tuple[float, float]


def simulated_dialogues(count: int = 300, places: int = 40, seed: int = 0) -> Iterator[Dialogue]:
    """Each has a town of its own. Each landmark that its user knows nearby gives a reference."""
    for number in range(count):
        random = Random(f"{seed}/{number}")
        turns: list[Turn] = []
        while not any(turn.is_example for turn in turns):
            knowledge = _town(random, places)
            turns = _User(random, Town(knowledge)).talk()
        yield Dialogue(f"simulated-{number + 1}", tuple(turns), domain=DOMAIN, knowledge=knowledge)


def _town(random: Random, places: int) -> tuple[Triple, ...]:
    side = round(SPACING * math.sqrt(places))
    facts: list[Triple] = []
    for name, field in random.sample(list(product(_NAMES, _KINDS)), places):
        place = f"{name} {_KINDS[field]}"
        position = f"{random.randrange(side)}, {random.randrange(side)}"
        facts += [(place, "field", field), (place, "position", position)]
    return tuple(facts)


def _from_street(point: Point, start: Point, end: Point) -> float:
    """The street runs along one axis."""
    nearest = [sorted(three)[1] for three in zip(point, start, end, strict=True)]
    return math.dist(point, nearest)


class _User:
    def __init__(self, random: Random, town: Town) -> None:
        self.random, self.town = random, town
        home, work = random.sample(list(town.positions.values()), 2)
        corner = (work[0], home[1])
        hobby = normalise(random.choice(list(_KINDS)))
        self.liked = [place for place in town.names if hobby in town.fields[place]]
        sights = random.sample(list(town.names), SIGHTS)
        self.known = [
            place
            for place, at in town.positions.items()
            if (
                min(_from_street(at, home, corner), _from_street(at, corner, work)) <= STREET
                or (place in self.liked and math.dist(at, home) <= HOBBY_REACH)
                or place in sights
            )
            and random.random() >= FORGOTTEN
        ]

    def talk(self) -> list[Turn]:
        turns: list[Turn] = []
        for _ in range(self.random.randint(1, 3)):
            unknown = [p for p in self.town.names if p not in self.known and self._landmarks(p)]
            if not unknown:
                break
            liked = [place for place in unknown if place in self.liked]
            place = self.random.choice(liked if liked and self.random.random() < 0.5 else unknown)
            turns.append(self._ask(place))
            # Sometimes a passer-by's answer comes first, by a landmark that the user doesn't know.
            strange = [other for other in self._around(place) if other in unknown]
            learnt = [place]
            if strange and self.random.random() < 0.3:
                landmark = self.random.choice(strange)
                denial = Act("deny", "location", (self.town.names[landmark],))
                turns.append(self._explain(place, [landmark], history_only=True))
                turns.append(Turn("user", f"I don't know where {denial.values[0]} is.", (denial,)))
                learnt.append(place := landmark)
            turns.append(self._explain(place, self._landmarks(place)))
            self.known += learnt
        return turns

    def _around(self, place: str) -> list[str]:
        at = self.town.positions
        return [p for p in self.town.surroundings(place) if math.dist(at[p], at[place]) <= WALK]

    def _landmarks(self, place: str) -> list[str]:
        return [other for other in self._around(place) if other in self.known]

    def _ask(self, place: str) -> Turn:
        names, sentences, acts = self.town.names, [], []
        for known in self.random.sample(
            self.known, min(self.random.randint(0, 2), len(self.known))
        ):
            heard = [names[known]]
            if self.random.random() < 0.2:  # misheard, as speech is
                heard.append(names[self.random.choice([p for p in names if p != known])])
                self.random.shuffle(heard)
            sentences.append(
                f"I know the way to {' (or was it '.join(heard)}{'?)' * (len(heard) - 1)}."
            )
            acts.append(Act("inform", "location", tuple(heard)))
        sentences.append(f"Where is {names[place]}?")
        acts.append(Act("request", "location", (names[place],)))
        return Turn("user", " ".join(sentences), tuple(acts))

    def _explain(self, place: str, landmarks: list[str], history_only: bool = False) -> Turn:
        """The acts leave the landmark out, or they would give the answer away."""
        first, *others = [f"It is {self.town.relation(place, other)}." for other in landmarks]
        acts = (Act("inform", "location", (self.town.names[place],)),)
        return Turn("system", first, acts, tuple(others), history_only=history_only)
