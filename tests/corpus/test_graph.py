"""Expected graphs are worked out by hand from Algorithm 1 and docs/training.md."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalsite.corpus.acts import parse_acts
from evalsite.corpus.datasets import read_dataset
from evalsite.corpus.graph import conversation_graph, graph_by_turn
from evalsite.corpus.model import Act, Dialogue, Example, Turn


def graph(*acts):
    """After these turns, which alternate from the user's."""
    turns = [Turn(("user", "system")[i % 2], "", parse_acts(a)) for i, a in enumerate(acts)]
    turns += [Turn("system", "")] * (len(turns) % 2)
    triples = conversation_graph(Dialogue("d", tuple(turns)).examples()[-1])
    assert {head for head, _, _ in triples} <= {"user"}
    return "; ".join(f"{slot}={value}" for _, slot, value in triples)


def test_the_dialogue_of_section_1_1():
    assert graph(
        "request(theater; moviename=Kung Fu Panda 3; city=Pittsburgh)",
        "inform(result={}; moviename=Kung Fu Panda 3); multiple_choice(moviename={Zootopia#Risen})",
        "request(ticket; numberofpeople=three; moviename=Zootopia)",
        "confirm_answer(); inform(theater=AMC 22); multiple_choice(starttime={2:20#4:55})",
    ) == (
        "city=Pittsburgh; numberofpeople=three; moviename=Zootopia; theater=AMC 22; "
        "starttime=2:20; starttime=4:55"
    )


CASES = {
    "a new value replaces the old": (["inform(a=1; b=2)", "", "inform(a=3)"], "b=2; a=3"),
    "so does the system's": (["inform(city=SF)", "confirm(city=Oslo)"], "city=Oslo"),
    "a named slot is denied": (["inform(a=1; b=2)", "", "Deny(a)"], "b=2"),
    "one of several values is denied": (["", "offer(t={1#2})", "deny(t=1)"], "t=2"),
    "another value is denied": (["inform(t=1)", "", "deny(t=2)"], "t=1"),
    "denied in another case": (["inform(c=Oslo)", "Hotel-NoOffer(c=oslo)"], ""),
    "denied and replaced at once": (["inform(t=1)", "", "inform(t=2); deny(t)"], "t=2"),
    "an offer is refused": (["inform(c=Oslo)", "offer(r=Lark; t=7)", "negate()"], "c=Oslo"),
    "a refusal spares the user's own wish": (
        ["inform(c=SF)", "offer(r=Lark; c=San Francisco)", "request_alts()"],
        "c=SF",
    ),
    "a refusal with a new wish": (["", "offer(r=Lark)", "inform(c=Rome); reqalts()"], "c=Rome"),
    "an offered intent is refused": (["", "offer_intent(intent=Book)", "negate_intent()"], ""),
    "a confirmation is refused": (["inform(a=1; t=7)", "confirm(t=7)", "negate()"], "a=1"),
    "a confirmation is corrected": (["", "confirm(a=1; t=7)", "negate(); inform(t=8)"], "a=1; t=8"),
    "no to anything else": (["", "offer(a=1)", "select()", "req_more()", "negate()"], "a=1"),
    "a search fails": (["inform(a=1)", "request(b)", "inform(b=2)", "notify_failure()"], "a=1"),
    "a booking fails, and another is offered": (
        ["inform(c=Oslo)", "confirm(r=Lark; t=7)", "affirm()", "offer(t=8); notify_failure()"],
        "c=Oslo; t=8",
    ),
    "nothing is found": (["inform(a=1)", "", "inform(b=2)", "inform(result={})"], "a=1"),
    "nothing is found, but for an alternative": (
        ["inform(city=Oslo; movie=Up)", "inform(result={}; movie=Up); inform(theater=Rex)"],
        "city=Oslo; theater=Rex",
    ),
    "examples, counts and greetings are no wishes": (
        ["greeting(greeting=hi)", "request(food={Thai#Greek}); inform_count(count=3)"],
        "",
    ),
}


@pytest.mark.parametrize(("acts", "expected"), CASES.values(), ids=CASES)
def test_the_graph_follows_both_speakers(acts, expected):
    assert graph(*acts) == expected


ACTS = st.builds(
    Act,
    st.sampled_from(["inform", "offer", "confirm", "affirm", "negate", "notify_failure"]),
    st.sampled_from(["", "a", "b", "result"]),
    st.lists(st.sampled_from("123"), max_size=2).map(tuple),
)
TURNS = st.builds(
    Turn, st.sampled_from(["user", "system"]), st.text(max_size=3), st.lists(ACTS).map(tuple)
)


@given(st.lists(TURNS, min_size=1, max_size=6), st.lists(TURNS, max_size=3))
def test_neither_texts_nor_later_turns_matter(turns, later):
    wordless = Dialogue("d", tuple(Turn(turn.speaker, "", turn.acts) for turn in turns))
    index = len(turns) - 1
    expected = conversation_graph(Example(wordless, index))
    assert conversation_graph(Example(Dialogue("d", (*turns, *later)), index)) == expected
    assert list(graph_by_turn([*turns, *later]))[index] == expected
    assert len(set(expected)) == len(expected)


def test_in_sgd_a_restaurant_that_the_user_passes_over_leaves_the_graph(shared_data):
    passed_over = 0
    for dialogue in read_dataset(shared_data / "sgd" / "sgd.zip").splits["dev"]:
        turns, graphs = dialogue.turns, list(graph_by_turn(dialogue.turns))
        for i, turn in enumerate(turns):
            offers = [
                a for a in turns[i - 1].acts if (a.intent, a.slot) == ("offer", "restaurant_name")
            ]
            if offers and any(act.intent == "request_alts" for act in turn.acts):
                triple = ("user", "restaurant_name", offers[0].values[0])
                assert triple in graphs[i - 1]
                assert triple not in graphs[i]
                passed_over += 1
    assert passed_over > 5
