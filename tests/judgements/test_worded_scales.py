"""Simulated ratings whose points are words."""

import pandas as pd
import pytest

import evalsite
from evalsite.corpus.questions import ColumnsNeeded
from evalsite.judgements.reading import read_ratings
from tests.judgements.test_sheets_of_people import RATED

AGREEMENT = ["strongly disagree", "disagree", "neutral", "agree", "strongly agree"]
SCALES = [
    AGREEMENT,
    ["very poor", "poor", "fair", "good", "very good"],
    ["not helpful", "not very helpful", "helpful", "very helpful"],
    ["terrible", "bad", "okay", "good", "excellent"],
    ["not at all natural", "somewhat unnatural", "neutral", "somewhat natural", "very natural"],
]


def saved(write, words, names=("The reply is accurate", "The reply fits the chat")):
    points = pd.Series([(n * n + n // 7) % len(words) for n in range(len(RATED))], RATED.index)
    table = RATED[["id", "system", "annotator"]].copy()
    for name in names:
        table[name] = [words[point].capitalize() for point in points]
    return write("r.csv", table.to_csv(index=False)), (points + 1).groupby(RATED.system).mean()


@pytest.mark.parametrize("words", SCALES)
def test_the_question_lists_the_points_in_order_and_its_answer_gives_means(write, words):
    path, means = saved(write, words)
    with pytest.raises(ColumnsNeeded, match="points of a scale") as asked:
        evalsite.ratings(path)
    assert asked.value.found["points"] == ",".join(words)
    board = evalsite.ratings(path, columns={"points": asked.value.found["points"]})
    assert len(board.headings) == 2
    assert {row.name: row.cells[1].value for row in board.rows} == pytest.approx(means.to_dict())


def test_a_point_of_agreement_that_nobody_chose_is_offered_too(write):
    with pytest.raises(ColumnsNeeded, match=",".join(AGREEMENT)):
        evalsite.ratings(saved(write, AGREEMENT[1:])[0])


@pytest.mark.parametrize("words", [SCALES[0], SCALES[1], SCALES[4]])
def test_no_system_wins_on_its_share_of_a_scale_s_lowest_words(write, words):
    board = evalsite.ratings(saved(write, words, ["verdict"])[0], columns={"points": ""})
    lower = {one.key for one in board.headings if not one.higher_is_better}
    assert lower == {f"verdict: {word}" for word in words[:2]}


def test_labels_need_no_question_and_a_column_with_the_same_ones_is_a_criterion_too(write):
    path, _ = saved(write, ["good", "bad", "neutral"], ["fluency", "Does it fit"])
    assert list(read_ratings(path).answers) == ["fluency", "does it fit"]
