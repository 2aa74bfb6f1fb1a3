"""The Bayesian network of section 3.2, built and evaluated with pyAgrum.

The paper gives the structure. Its probabilities are not in the text, so these are ours.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.util import find_spec
from itertools import product

from msgspec import Struct

from evalsite.errors import InputError
from generators.guide.evidence import FIELD, LOCATION, NAME, Tell, Told
from generators.guide.town import Town

# With these a location starts as likely known as not. Otherwise the dummy nodes, which reward
# agreement, would push every place with many neighbours towards the commoner value.
EXPERT = 0.25
OBJECT_WITHOUT_FIELD = 0.5
# A larger field says less of each of its places. At full strength its many dummy nodes would tie
# the fields together, and one remark would make the user an expert in everything.
SMALL_FIELD = 3
# Pairs are P(true) where the parent is false, and where it is true.
OBJECT = (0.35, 0.95)  # given a field of the object's
ATTRIBUTE = (0.2, 0.8)  # given the object
OBJECT_NAME = (0.03, 0.95)
NEARNESS = (0.6, 1.0)  # a dummy node, given that its two locations agree
TOLD = (0.02, 0.98)
POST = 0.05
# Given POST of the place and of the landmark: it tells of the place, and more so if both are known.
TELL = {(0, 0): 0.02, (0, 1): 0.02, (1, 0): 0.6, (1, 1): 0.99}
TOLD_OF_POST = (0.1, 0.9)  # weaker, so that a further explanation can outweigh it

MAX_FIELDS = 8  # of one place
PAIRS_A_PLACE = 6  # a town with more is tangled, and building all of it would only show that
MAX_CELLS = 2**20  # in the junction tree's tables, which decide the time and the memory


def missing_library() -> str:
    if find_spec("pyagrum"):
        return ""
    return 'The guide needs pyAgrum. In Evalsite\'s folder, run: pip install ".[guide]"'


class Belief(Struct, frozen=True):
    """That the user knows an attribute: from before, from this dialogue, and from either."""

    pre: float
    post: float
    judge: float


def beliefs(
    town: Town,
    steps: Sequence[Iterable[Told | Tell]],
    places: Sequence[str],
    attribute: str = LOCATION,
) -> Iterator[dict[str, Belief]]:
    """The belief in each of `places`, after each step's evidence is added."""
    sentences = [list(step) for step in steps]
    pairs = town.near_pairs
    if len(pairs) > (most := max(PAIRS_A_PLACE * len(town.names), 200)):
        pairs = town.pairs_outward(places)[:most]
    while True:
        network = _Network(town, pairs)
        observations = [dict(map(network.sentence, step)) for step in sentences]
        nodes = {place: network.judged(attribute, place) for place in places}
        if network.cells() <= MAX_CELLS:
            break
        if not pairs:
            raise InputError("The places share too many fields in too many ways for the guide.")
        # Nearness fades within a few steps, so the pairs far from these places matter least.
        pairs = town.pairs_outward(places)[: len(pairs) * 2 // 3]

    evidence, latest = dict(network.dummies), None
    for observed in observations:
        if observed or latest is None:
            evidence |= observed
            chance = network.evaluate(evidence)
            latest = {place: Belief(*map(chance, three)) for place, three in nodes.items()}
        yield latest


class _Network:
    """A node with no evidence below it changes no other, so it is made only when asked for."""

    def __init__(self, town: Town, near_pairs: Iterable[tuple[str, str]]) -> None:
        if missing := missing_library():
            raise InputError(missing)
        import pyagrum

        self.library = pyagrum
        self.town = town
        self.field_sizes = Counter(
            name for place in town.names for name in town.fields.get(place, ())
        )
        self.net = pyagrum.BayesNet()
        self.nodes: dict[tuple[str, ...], int] = {}
        self.dummies: dict[int, int] = {}
        for pair in near_pairs:
            locations = [self.pre(LOCATION, place) for place in pair]
            self.dummies[self.add(locations, lambda a, b: NEARNESS[a == b])] = 1

    def add(self, parents: Sequence[int], chance: Callable[..., float]) -> int:
        """A binary node; `chance` takes its parents' values and gives P(true)."""
        node = self.net.size()  # given, because pyAgrum's own search for a free id is slow
        self.net.add(self.library.RangeVariable(f"n{node}", "", 0, 1), node)
        for parent in parents:
            self.net.addArc(parent, node)
        # In pyAgrum's tables the node varies fastest, and then its first parent.
        rows = [chance(*reversed(values)) for values in product((0, 1), repeat=len(parents))]
        self.net.cpt(node).fillWith([cell for true in rows for cell in (1 - true, true)])
        return node

    def once(self, key: tuple[str, ...], make: Callable[[], int]) -> int:
        if key not in self.nodes:
            self.nodes[key] = make()
        return self.nodes[key]

    def pre(self, attribute: str, subject: str) -> int:
        if attribute == FIELD:
            return self.once(("field", subject), lambda: self.add([], lambda: EXPERT))
        table = OBJECT_NAME if attribute == NAME else ATTRIBUTE
        return self.once(
            ("PRE", attribute, subject),
            lambda: self.add([self.object(subject)], lambda known: table[known]),
        )

    def object(self, place: str) -> int:
        names = self.town.fields.get(place, {})
        if len(names) > MAX_FIELDS:
            name = self.town.names[place]
            raise InputError(f"{name} has {len(names)} fields, and the guide takes {MAX_FIELDS}.")
        fields = [self.pre(FIELD, name) for name in names]
        size = max([SMALL_FIELD, *(self.field_sizes[name] for name in names)])
        strength = math.sqrt(SMALL_FIELD / size) if names else 0

        def chance(*expert: int) -> float:
            return strength * OBJECT[any(expert)] + (1 - strength) * OBJECT_WITHOUT_FIELD

        return self.once(("object", place), lambda: self.add(fields, chance))

    def post(self, attribute: str, place: str) -> int:
        return self.once(("POST", attribute, place), lambda: self.add([], lambda: POST))

    def judged(self, attribute: str, place: str) -> tuple[int, int, int]:
        pre, post = self.pre(attribute, place), self.post(attribute, place)
        return pre, post, self.add([pre, post], lambda *either: float(any(either)))

    def sentence(self, sentence: Told | Tell) -> tuple[int, int]:
        """An evidence node, and its value."""
        if isinstance(sentence, Tell):
            places = filter(None, [sentence.place, sentence.landmark])
            parents = [self.post(sentence.attribute, place) for place in places]
            return self.add(parents, lambda place, landmark=0: TELL[place, landmark]), 1
        node, table = (self.pre, TOLD) if sentence.about == "PRE" else (self.post, TOLD_OF_POST)
        parents = [node(sentence.attribute, place) for place in sentence.places]
        # Ambiguous words: one of the places is known, or one of them is not.
        holds = any if sentence.knows else all
        return self.add(parents, lambda *known: table[holds(known)]), int(sentence.knows)

    def cells(self) -> int:
        tree = self.library.JunctionTreeGenerator().junctionTree(self.net)
        return sum(2 ** len(tree.clique(clique)) for clique in tree.nodes())

    def evaluate(self, evidence: dict[int, int]) -> Callable[[int], float]:
        inference = self.library.LazyPropagation(self.net)
        inference.setNumberOfThreads(1)
        inference.setEvidence(evidence)
        inference.makeInference()
        return lambda node: inference.posterior(node)[1]
