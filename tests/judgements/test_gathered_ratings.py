"""Simulated ratings that lie in several sheets or in lists, or that are coded or typed freely."""

import json

import pandas as pd
import pytest

import evalsite
from evalsite.errors import InputError
from evalsite.judgements.reading import read_ratings
from evalsite.judgements.unpacking import unpack_table

KIM = pd.DataFrame({"id": [1, 1, 2, 2], "system": list("abab"), "fluency": [1, 2, 3, 5]})
LEE = pd.DataFrame({"Fluency": [2, 4, 4, 5], "System": list("abab"), "ID": [1, 1, 2, 2]})


def rows(path, *keys, **choices):
    table = read_ratings(path, **choices)
    return [(r.unit, r.system, r.rater, *map(r.answers.get, keys)) for r in table]


def workbook(folder, **sheets):
    with pd.ExcelWriter(path := folder / "r.xlsx") as writer:
        for name, table in sheets.items():
            table.to_excel(writer, sheet_name=name, index=False)
    return path


def test_a_sheet_for_each_annotator_is_pooled(tmp_path):
    path = workbook(tmp_path, help=pd.DataFrame({"Read me": ["Be fair."]}), kim=KIM, lee=LEE)
    with pytest.raises(InputError, match=r"To pool them, add --sheet '\*'"):
        read_ratings(path)
    with pytest.raises(InputError, match="--column annotator=sheet"):
        read_ratings(path, sheet="*")
    found = rows(path, "fluency", sheet="*", columns={"annotator": "sheet"})
    assert found[3:5] == [("2", "b", "kim", 5), ("1", "a", "lee", 2)]
    assert len(found) == 8


def test_a_sheet_with_other_columns_is_pooled_only_by_name(tmp_path):
    lee = LEE.assign(Fluency=[2, "god", 4, 5])
    path = workbook(tmp_path, kim=KIM, lee=lee, mo=KIM.assign(notes="fine"))
    choices = {"columns": {"annotator": "sheet"}}
    with pytest.raises(InputError, match="'kim' has other columns than 'mo'"):
        read_ratings(path, sheet="*", **choices)
    assert [row[2] for row in rows(path, sheet="Kim, mo", **choices)] == ["kim"] * 4 + ["mo"] * 4
    with pytest.raises(InputError, match="row 3 of 'lee': 'god'"):
        read_ratings(path, sheet="kim,lee", **choices)


def test_each_object_in_a_list_of_annotations_is_a_rating(write):
    given = [{"rater": "kim", "fluency": 4}, {"rater": "lee", "fluency": 2}]
    record = {"id": 7, "model": "a", "rouge": 0.3, "annotations": given}
    path = write("r.json", json.dumps([record, record | {"id": 8, "annotations": given[1:]}]))
    assert rows(path, "fluency", "rouge") == [
        ("7", "a", "kim", 4, None),
        ("7", "a", "lee", 2, None),
        ("8", "a", "lee", 2, None),
    ]


def test_of_two_lists_one_is_chosen_and_turns_are_examples(write):
    turns, whole = [{"fluency": 1}, {"fluency": 3}], [{"overall": 4}, {"overall": 5}]
    records = [{"dialog_id": n, "model": "a", "turns": turns, "ratings": whole} for n in (5, 6)]
    path = write("r.json", json.dumps(records))
    with pytest.raises(InputError, match=r"'turns', 'ratings'.*--column rows=NAME"):
        read_ratings(path)
    found = read_ratings(path, columns={"rows": "turns"})
    assert [(r.unit, r.dialogue, r.answers) for r in found][1:3] == [
        ("5:1", "5", {"fluency": 3}),
        ("6:0", "6", {"fluency": 1}),
    ]
    found = rows(path, "overall", columns={"rows": "ratings", "id": "dialog_id"})
    assert found[:2] == [("5", "a", "", 4), ("5", "a", "", 5)]


def test_codes_for_the_winner_are_the_user_s_to_explain(write):
    path = write("r.csv", "id,model_1,model_2,choice\n1,x,y,1\n2,x,y,0\n3,x,y,2.0\n")
    with pytest.raises(InputError, match="--column outcomes=1,2,0"):
        read_ratings(path)
    for codes, shares in [("1,2,0", [1, 0.5, 0]), ("0,1,2", [0, 1, 0.5])]:
        assert [row[3] for row in rows(path, "preference", columns={"outcomes": codes})] == shares
    with pytest.raises(InputError, match="different codes"):
        read_ratings(path, columns={"outcomes": "1,1"})


def test_in_wmt_s_pairs_the_lower_rank_wins(write):
    header = "srcIndex,judgeId,system1Id,system2Id,system1rank,system2rank\n"
    path = write("r.csv", header + "1,j,x,y,1,3\n2,j,x,y,4,2\n3,j,y,x,2,2\n4,j,x,y,-1,2\n")
    assert rows(path, "preference") == [
        ("1", "x", "j", 1),
        ("2", "x", "j", 0),
        ("3", "y", "j", 0.5),
    ]


@pytest.mark.parametrize("last", ["fine", "fine, vague."])
def test_a_label_s_spellings_are_one_label(write, last):
    labels = ["vague", "Vague.", "vague", "off topic", "off-topic", "off topic", "fine", last]
    table = pd.DataFrame({"id": range(8), "system": "a", "label": labels})
    scores = evalsite.ratings(write("r.csv", table.to_csv(index=False)))
    assert scores.cell("a", "label: vague").value == (50 if "vague" in last else 37.5)
    assert scores.cell("a", "label: off topic").value == 37.5


@pytest.mark.parametrize(
    ("names", "domains"), [("ppqq", ["p", "q"]), ("pqpq", ["", ""])], ids=["tested", "trained"]
)
def test_the_dataset_of_an_example_is_its_domain(write, names, domains):
    table = KIM.assign(Dataset=list(names), context=["Hi", "Hi", "Bye", "Bye"], response="Yes.")
    unpacked = unpack_table(write("r.csv", table.to_csv(index=False)))
    assert [dialogue.domain for dialogue in unpacked.dialogues] == domains


def test_an_empty_context_is_named_when_unpacking(write):
    table = KIM.assign(prompt=["Hi", "Hi", "", ""], response="Yes.")
    with pytest.raises(InputError, match="line 4: 'prompt' is empty"):
        unpack_table(write("r.csv", table.to_csv(index=False)))
