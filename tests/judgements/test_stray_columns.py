"""Simulated ratings in wide tables, beside columns that fit the pattern by chance."""

import pandas as pd
import pytest

import evalsite
from evalsite.corpus.questions import ColumnsNeeded
from evalsite.judgements.reading import read_ratings

ROWS = range(24)
FLUENCY = {"id": ROWS, "t5_fluency": [2, 4] * 12, "multi_turn_fluency": [4, 5] * 12}


def means(write, table, **columns):
    path = write("r.csv", pd.DataFrame(table).to_csv(index=False))
    board = evalsite.ratings(path, columns=columns)
    return {(row.name, cell.key): cell.value for row in board.rows for cell in row.cells}


@pytest.mark.parametrize(
    "stray",
    [{"episode_idx": ROWS}, {"t5_time": [30, 40] * 12}, {"prompt_size": range(40, 64)}],
)
def test_bookkeeping_is_no_system_and_no_criterion(write, stray):
    assert means(write, FLUENCY | stray, wide="{system}_{criterion}") == {
        ("t5", "fluency"): 3,
        ("multi_turn", "fluency"): 4.5,
    }


def test_a_column_on_the_ratings_scale_is_asked_about(write):
    table = {"id": ROWS, "t5": [2, 4] * 12, "gold": 5, "round": [1, 2, 3] * 8, "seconds": 40}
    with pytest.raises(ColumnsNeeded, match=r"also fits 'round'.*unused=round"):
        means(write, table, wide="{system}")
    assert means(write, table, wide="{system}", unused="round") == {
        ("t5", "rating"): 3,
        ("gold", "rating"): 5,
    }
    assert means(write, table, wide="{system}", criteria="t5,round")["round", "rating"] == 2


def test_a_winner_may_be_a_code_for_no_answer(write):
    path = write("r.csv", "id,system_a,system_b,winner\n1,x,y,a\n2,x,y,5\n3,y,x,a\n")
    with pytest.raises(ColumnsNeeded, match="missing=TEXT"):
        read_ratings(path)
    answers = read_ratings(path, columns={"missing": "5"}).answers["preference"]
    assert pd.Series(answers).dropna().tolist() == [1, 1]


def test_in_an_id_of_three_numbers_the_last_is_the_turn(write):
    rows = "".join(f"{item % 2}_{item}_{n},a,3\n" for item in range(12) for n in range(3))
    table = read_ratings(write("r.csv", "id,system,fluency\n" + rows))
    assert len(table.dialogue.distinct()) == 12


def test_comparisons_with_one_instruction_are_one_dialogue(write):
    table = {"id": ROWS, "instruction": [f"Ask {n // 2}." for n in ROWS], "other": "y"}
    path = write("r.csv", pd.DataFrame(table | {"winner": ["a", "b"] * 12}).to_csv(index=False))
    read = read_ratings(path, columns={"pair": "x", "system_b": "other"})
    assert (len(read.dialogue.distinct()), read.systems()) == (12, ["x", "y"])


def test_texts_that_several_people_saw_under_one_id_are_asked_about(write):
    rows = [
        {"id": n // 2, "explanation": f"It is story {n}.", "rater": f"r{n}{k}", "fluency": 1 + k}
        for n in range(60)
        for k in range(3)
    ]
    with pytest.raises(ColumnsNeeded, match=r"'explanation'.*part of the id"):
        read_ratings(write("r.jsonl", rows), columns={"system": ""})
    remarks = [row | {"explanation": f"Said by {row['rater']}."} for row in rows]
    assert len(read_ratings(write("r.jsonl", remarks), columns={"system": ""})) == 180


def test_any_white_space_may_stand_between_scores(write):
    path = write("r.tsv", "system mqm_score seg_id\nt5\t-5.0 1\nt5\t-1.0 2\nt5\tNone 3\n")
    assert evalsite.ratings(path).cell("t5", "mqm_score").value == -3


@pytest.mark.parametrize("said", [{}, {"system": "sysid1"}])
def test_each_response_in_a_row_has_its_own_system(write, said):
    table = {"id": [1, 2], "sys1": ["i do not know", "see you"], "sysid1": ["base", "tuned"]}
    table |= {"sys2": ["sure thing", "what is that"], "sysid2": ["tuned", "base"]}
    table |= {"coherence1": [2, 4], "coherence2": [5, 1]}
    assert means(write, table, **said) == {("base", "coherence"): 1.5, ("tuned", "coherence"): 4.5}


def test_apart_can_be_said_together_with_which_rating_counts(write):
    table = {"id": 1, "system": "a", "rater": "kim", "overall": [1, 5, 4]}
    table["response"] = ["It took 11 3 years.", "It took 11.3 years.", "It took ten years."]
    with pytest.raises(ColumnsNeeded, match="repeats=apart,first"):
        means(write, table, repeats="apart")
    assert means(write, table, repeats="apart,last") == {("a", "overall"): 4.5}


def test_ids_that_start_again_in_each_dialogue_get_the_option_that_joins_them(write):
    table = {"id": 1, "chat_id": ["x", "y"], "system": "a", "overall": [1, 5]}
    with pytest.raises(ColumnsNeeded, match=r"in two dialogues.*--column id=chat_id,id"):
        means(write, table)
