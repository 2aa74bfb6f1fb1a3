"""Knowledge F1, distinct-n and length. Expected values are counted from the definitions."""

import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evalsite
from evalsite.corpus.model import Dialogue, Response, Turn
from evalsite.metrics import knowledge_f1
from evalsite.metrics.base import NotApplicable
from evalsite.metrics.measuring import Scorer
from evalsite.report.board import build_leaderboard
from evalsite.report.columns import metric_column
from evalsite.report.slicing import restrict
from tests.metrics.scoring import example, measure, score
from tests.support.distinct_calibration import distinct_rates, draw


def test_knowledge_f1_drops_case_punctuation_and_articles_and_clips_repeats():
    owl = example("x", knowledge=["The owl's eyes can't move."])  # owl s eyes can t move
    assert score("knowledge_f1", [owl], ["An OWL, an owl: eyes!"]) == pytest.approx(200 * 2 / 9)
    assert score("knowledge_f1", [owl], ["the"]) == 0


def test_knowledge_f1_takes_the_best_passage_or_triple_and_skips_examples_without_any():
    both = example("x", knowledge=["Owls hunt at night.", ("Reds", "ground", "red_park")])
    result = measure("knowledge_f1", [both, example("x")], ["Reds at red park", "Reds"])
    np.testing.assert_equal(result.rows, [[75, 1], [np.nan, np.nan]])
    assert "1 of 2 examples, which have no knowledge" in result.note
    assert isinstance(measure("knowledge_f1", ["x"], ["x"]), NotApplicable)


TEXT = st.lists(st.sampled_from("bbcdef"), max_size=5).map(" ".join)
FACTS = st.lists(TEXT, max_size=3).map(tuple)


@given(st.lists(st.tuples(FACTS, st.lists(st.tuples(FACTS, TEXT), min_size=1, max_size=3))))
def test_knowledge_f1_is_that_of_the_best_fact_known_so_far(dialogues):
    examples, responses = [example("x", knowledge=["b"])], ["b"]
    for facts, turns in dialogues:
        said = tuple(Turn("system", "x", knowledge=own) for own, _ in turns)
        examples += Dialogue("d", said, knowledge=facts).examples()
        responses += [text for _, text in turns]

    def f1(fact, response):
        a, b = Counter(fact.split()), Counter(response.split())
        return 200 * (a & b).total() / max(1, a.total() + b.total())

    expected = [
        max((f1(fact, text) for fact in one.knowledge), default=np.nan)
        for one, text in zip(examples, responses, strict=True)
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(knowledge_f1, "MATCHES_AT_ONCE", 16)
        for size in len(examples), len(examples) // 2:
            rows = measure("knowledge_f1", examples, responses[:size]).rows
            assert rows[:, 0].tolist() == pytest.approx(expected[:size], nan_ok=True)


@pytest.mark.parametrize("name", ["bleu", "chrf", "rougeL"])
def test_an_example_without_a_reference_counts_for_nothing(name):
    [bare] = Dialogue("e", (Turn("system", "", no_reference=True),)).examples()
    assert score(name, [example("a b c d"), bare], ["a b c d", "x y z"]) == pytest.approx(100)
    assert "1 of 2 examples" in measure(name, [example("a"), bare], ["a", "x"]).note
    assert str(measure(name, [bare], ["x"])) == "The dataset has no references."


def test_examples_without_a_reference_give_the_board_of_a_table_without_them(tmp_path):
    chance = np.random.default_rng(0)
    texts = [" ".join(chance.choice(list("abc"), 9)) for _ in range(120)]
    rows = [{"context": f"Say {n}.", "reference": texts[n] * bool(n % 4)} for n in range(40)]
    boards = []
    for kept in range(40), [n for n in range(40) if n % 4]:
        (path := tmp_path / "d.json").write_text(json.dumps([rows[n] for n in kept]))
        outputs = {"x": [texts[40 + n] for n in kept], "y": [texts[80 + n] for n in kept]}
        board = evalsite.score(path, outputs, metrics="bleu,rougeL")
        boards.append(json.loads(board.export("json")))
    for board in boards:
        cells = [cell for row in board["systems"] for cell in row["scores"].values()]
        assert {one["n"] for one in (*cells, *board["comparisons"])} == {30}
        board["numbers"] = [cell[name] for cell in cells for name in ("value", "low", "high")]
        board["numbers"] += [one["p"] for one in board["comparisons"]]
    assert boards[0]["numbers"] == pytest.approx(boards[1]["numbers"])


def test_distinct_counts_over_all_responses_and_no_bigram_spans_two():
    board = evalsite.score(["x"] * 3, {"a": ["a b a", "A b, c", ""]}, metrics="distinct1,distinct2")
    assert board.cell("a", "distinct1").value == pytest.approx(100 * 3 / 6)
    assert board.cell("a", "distinct2").value == pytest.approx(100 * 3 / 4)


@pytest.mark.parametrize("name", ["distinct1", "distinct2", "length"])
def test_a_board_of_it_is_written_as_json(name):
    outputs = {"a": [f"a b {i % 7}" for i in range(25)], "b": [f"c {i}" for i in range(25)]}
    board = evalsite.score(["x"] * 25, outputs, metrics=name)
    written = {row["name"]: row["scores"] for row in json.loads(board.export("json"))["systems"]}
    assert written["a"][name]["value"] == board.cell("a", name).value


def test_distinct_on_a_slice_is_that_of_the_slices_own_texts():
    (responses, others), dialogues = draw(np.random.default_rng(0), 60)
    wanted = dialogues % 2 == 1

    def column(systems, units):
        scorer = Scorer([example("x")] * len(units), ["distinct2"])
        results = {name: scorer.measure(own)["distinct2"] for name, own in systems.items()}
        return metric_column("distinct2", results, units)

    systems = {"a": responses, "b": others, "copy": responses}
    sliced = build_leaderboard([restrict(column(systems, dialogues), wanted)])
    part = {name: [own[i] for i in np.flatnonzero(wanted)] for name, own in systems.items()}
    alone = build_leaderboard([column(part, dialogues[wanted])], test="bootstrap")
    assert (sliced.rows, sliced.comparisons) == (alone.rows, alone.comparisons)
    assert [pair.p for pair in sliced.comparisons if "b" not in (pair.a, pair.b)] == [1]


def test_distincts_intervals_and_test_keep_their_level():
    rates = distinct_rates("distinct1", 40, 300)
    assert rates["t"] == pytest.approx(0.05, abs=0.03)
    assert rates["coverage"] == pytest.approx(0.95, abs=0.025)


def test_length_is_shown_and_not_ranked():
    outputs = {"long": ["x y z"] * 29 + ["我喜欢"], "short": ["a"] * 30}
    board = evalsite.score(["a"] * 30, outputs, metrics="length,chrf", baseline="short")
    cell = board.cell("long", "length")
    assert (cell.value, cell.rank, cell.best, cell.mark, cell.versus) == (3, None, False, "", None)
    assert (board.sort, board.rows[0].name) == ("chrf", "short")
    assert "Length is shown, and not ranked" in board.legend
    alone = evalsite.score(["a"], {"a": [Response("a")], "b": ["b c"]}, metrics="length")
    assert alone.summary == ""
    for format in ["table", "csv", "latex", "html", "xlsx", "methods", "svg"]:
        assert alone.export(format)
