"""Expected values are worked out by hand."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalsite.corpus.model import Dialogue, Turn
from generators.neural.grounded.graph import HIGHEST, LOWEST, Graph
from generators.neural.grounded.reader import GroundedReader
from generators.neural.manifest import Manifest, Vocabulary
from generators.neural.words import split

TRIPLES = (
    ("Hotel Keen", "distance", "2 miles"),
    ("Hotel Keen", "type", "rest stop"),
    ("Hotel Växjö", "distance", "10 miles"),
    ("Café Uno", "distance", "3.5 miles"),
)


def reader(*words):
    vocabulary = Vocabulary((), (), (), words)
    return GroundedReader(Manifest(1, "kg-copy", False, 8, 4, 4, False, True, 64, vocabulary, True))


def example(triples, question="?"):
    return Dialogue(
        "d", (Turn("user", question), Turn("system", "")), knowledge=triples
    ).examples()[0]


def test_who_named_what_when_and_how():
    graph = Graph(TRIPLES, subjects=True)
    history = [("user", "any hotels?"), ("system", "CAFE_UNO, or vaxjo"), ("user", "The distance?")]
    names = graph.nodes.spellings + graph.relations.spellings
    rows = zip(names, graph.mentions(history), strict=True)
    assert {name: row.nonzero()[0].tolist() for name, row in rows if row.any()} == {
        "distance": [0],  # wholly, in the user's last turn
        "Café Uno": [3, 12],  # wholly in the system's, which is the last to name a subject
        "Hotel Växjö": [4, 8, 12],  # by a word of its own there, and by a shared one earlier
        "Hotel Keen": [8],
    }


def test_numbers_are_ranked_by_size_within_their_relation():
    traits = Graph(TRIPLES, subjects=False).traits
    assert traits[:, LOWEST].tolist() == [1, 0, 0, 0]
    assert traits[:, HIGHEST].tolist() == [0, 0, 1, 0]


def test_a_large_graph_keeps_what_the_dialogue_names():
    hub = [("Town", "has", f"place{i}") for i in range(50)]
    graph = Graph([*hub, *TRIPLES], subjects=False)
    assert graph.most_relevant([("user", "Is Hotel Keen in Town?")], 2) == TRIPLES[:2]


@pytest.mark.parametrize(
    ("said", "linked"),
    [
        ("cafe uno is 3.5 MILES", "Café Uno is 3.5 miles"),
        ("hotel keen, is", "Hotel Keen, is"),
        ("is 12 miles", "is"),  # unknown words, and not the node `2 miles`
    ],
)
def test_answers_are_linked_to_whole_nodes(said, linked):
    one = reader("is", "\t,")
    source = one.read(example(TRIPLES))
    assert one.text(source, one.target(source, said, any_case=True)) == linked


def test_nodes_that_differ_only_in_a_symbol_stay_apart():
    one = reader()
    source = one.read(example((("a", "low", "-5"), ("a", "high", "5"))))
    assert [one.text(source, one.target(source, said)) for said in ("-5", "5")] == ["-5", "5"]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(*[st.text("aB é1-★\0", max_size=5)] * 3), max_size=6), st.text(max_size=9)
)
def test_every_slot_writes_the_object_of_the_triple_that_it_cites(triples, question):
    one = reader("a")
    source = one.read(example(tuple(triples), question))
    for position in range(len(source.tokens[0]), len(source.units)):
        origin, cited = one.origin(source, position)
        assert cited in triples or origin == "subject"
        assert split(one.text(source, [source.units[position]])) == split(cited[-1])
