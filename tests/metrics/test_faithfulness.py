"""With the real default model, which is small."""

import numpy as np
import pytest

from evalsite.corpus.model import Act, Response
from evalsite.metrics import score_cache
from evalsite.metrics.base import NotApplicable
from evalsite.metrics.claims import claims
from evalsite.metrics.entailment import DEFAULT_MODEL
from evalsite.metrics.evidence import LONGEST_PREMISE, Evidence
from evalsite.metrics.faithfulness import LEAST_SUPPORT
from evalsite.metrics.measuring import Scorer
from evalsite.metrics.score_cache import ScoreCache
from evalsite.metrics.similarity import DEFAULT_EMBEDDER
from evalsite.report.marking import Marker, SplitValues
from tests.metrics.scoring import example, measure, require_model


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Sure! Pets are welcome. Anything else?", ["Pets are welcome."]),
        ("Thanks for asking. Have a nice day! Let me know if you need more.", []),
        ("No. It costs $3.50 at St. Mary's.", ["No. It costs $3.50 at St. Mary's."]),
        ("It opens at 9 a.m. It is free.", ["It opens at 9 a.m.", "It is free."]),
        ("It is free, would you like to book?", ["It is free"]),
        ("it is free is there anything else", ["it is free"]),
        ("Which day would you like?", []),
        ("Did you know that owls can swim?", ["owls can swim"]),
        ("Sorry, it is closed on Sunday.", ["Sorry, it is closed on Sunday."]),
        ("九点开门。还有问题吗？", ["九点开门。"]),
        (" \n", []),
    ],
)
def test_questions_and_courtesies_are_no_claims(text, expected):
    assert [span.of(text) for span in claims(text)] == expected


@pytest.mark.parametrize("unit", [".", "?", " ", ", ", "thanks for "])
def test_a_long_degenerate_response_is_still_one_claim(unit):
    assert len(claims(f"It is{unit * (100_000 // len(unit))}x")) == 1


FILLER = " ".join(f"Room {number} has a view of garden number {number}." for number in range(300))
PETS = "Dogs are not allowed at the hotel."


def test_long_knowledge_is_searched_and_not_cut_off():
    premises = Evidence((f"{FILLER} {PETS} {FILLER}", "word " * 999), ()).premises(
        "Dogs are banned."
    )
    assert all(PETS in premise and len(premise) <= LONGEST_PREMISE for premise in premises)


CASES = [
    (example("x", knowledge=[PETS]), "You can't bring dogs to the hotel.", "Dogs are welcome."),
    (example("x", knowledge=[f"{FILLER} {PETS}"]), "Dogs are not allowed.", "Dogs are allowed."),
    (
        example("x", knowledge=[("Spain", "coach", "Luis_Enrique"), ("Spain", "captain", "Ramos")]),
        "Luis Enrique coaches Spain.",
        "Zidane coaches Spain.",
    ),
    (
        example("x", acts=(Act("inform", "startTime", ("7 pm",)),)),
        "It starts at 7 pm.",
        "It starts at 9 am.",
    ),
]


@pytest.fixture(scope="module")
def faithfulness():
    require_model(DEFAULT_MODEL)
    require_model(DEFAULT_EMBEDDER)
    scorer = Scorer([*(case[0] for case in CASES), example("x")], ["faithfulness"])
    return lambda texts: scorer.measure(list(map(Response, texts)))["faithfulness"]


def test_passages_triples_and_acts_support_what_they_say_and_not_the_opposite(faithfulness):
    true, false = (faithfulness([case[side] for case in CASES]).rows[:, 0] for side in (1, 2))
    assert true.min() > LEAST_SUPPORT > false.max()


def test_a_question_changes_nothing_and_silence_earns_nothing(faithfulness):
    plain = faithfulness([CASES[0][1]]).rows[0].tolist()
    result = faithfulness([f"Hello! {CASES[0][1]} Shall I book?", "Which dog?", "", "Bye.", "A."])
    np.testing.assert_equal(result.rows, [plain, [0, 0], [0, 1], [0, 0], [np.nan, np.nan]])
    assert "1 of 5 examples, which have no knowledge" in result.note
    assert "2 of 4 responses are only questions" in result.note


def test_a_run_that_lacks_some_examples_is_scored_on_the_others(faithfulness):
    responses = [Response(CASES[0][1]), Response("", absent=True)]
    rows = measure("faithfulness", [CASES[0][0]] * 2, responses).rows
    assert rows[0, 0] > LEAST_SUPPORT and np.isnan(rows[1]).all()


def test_the_unsupported_sentence_is_marked_with_its_nearest_evidence(faithfulness):
    text, examples = "Room 7 has a view of a garden. Dogs are allowed. Book it?", [CASES[1][0]]
    details = faithfulness(["", text]).details
    marked = Marker(examples[0], 1, SplitValues(examples)).mark(text, claims=details)
    assert [span.text for span in marked.spans if span.unsupported] == ["Dogs are allowed."]
    assert [claim.evidence for claim in marked.unsupported] == [PETS]


@pytest.mark.parametrize(
    ("knowledge", "model", "reason"),
    [
        ([], "unused", "no knowledge"),
        ([PETS], "no such/../model", "not a Hub name"),
        ([PETS], "distilbert/distilgpt2", "must have the labels"),
    ],
)
def test_what_it_cannot_score_is_left_out_with_the_reason(faithfulness, knowledge, model, reason):
    options = {"faithfulness.model": model}
    result = measure(
        "faithfulness", [example("x", knowledge=knowledge)], ["x"], metric_options=options
    )
    assert isinstance(result, NotApplicable)
    assert reason in str(result)


def test_the_cache_computes_each_text_once_also_across_runs(tmp_path, monkeypatch):
    monkeypatch.setenv(score_cache.VARIABLE, str(tmp_path / "new" / "scores"))
    monkeypatch.setattr(score_cache, "MOST_ON_DISK", 3)
    computed = []

    def lengths(signature, *items):
        def compute(new, progress):
            computed.append(new)
            return [[len(item[0])] for item in new]

        return ScoreCache(signature, 1).get(items, compute)[:, 0].tolist()

    assert lengths("v1", ("secret", ""), ("sec", "ret"), ("secret", "")) == [6, 3, 6]
    assert lengths("v1", ("sec", "ret"), ("a", "")) == [3, 1]
    assert lengths("v2", ("a", "")) == [1]
    assert lengths("v1", ("secret", ""), ("a", "")) == [6, 1]  # The oldest has made room.
    assert list(map(len, computed)) == [2, 1, 1, 1]
    assert b"secret" not in (tmp_path / "new" / "scores").read_bytes()
    (tmp_path / "new" / "scores").write_text("damaged" * 1000)
    assert lengths("v1", ("abcd", "")) == [4]
