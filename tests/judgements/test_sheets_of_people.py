"""Simulated ratings, laid out as people keep them in sheets and forms."""

import json

import pandas as pd
import pytest

import evalsite
from evalsite.corpus.questions import ColumnsNeeded
from evalsite.judgements.reading import read_ratings
from tests.judgements.test_designs import plain
from tests.judgements.test_unfamiliar_names import TABLE, numbers

RATED = TABLE[["id", "system", "annotator", "fluency"]].assign(clarity=6 - TABLE.fluency)


def read(write, table, **columns):
    return numbers(evalsite.ratings(write("r.csv", table.to_csv(index=False)), columns=columns))


@pytest.mark.parametrize("is_merged", [False, True])
def test_names_in_two_rows_are_joined(write, is_merged):
    wide = RATED.pivot(index=["id", "annotator"], columns="system").swaplevel(axis=1)
    text = wide.sort_index(axis=1).to_csv()
    if is_merged:  # as a person types it
        _, _, _, *rows = text.splitlines()
        text = "\n".join(["id,annotator,a,,b,", ",,clarity,fluency,clarity,fluency", *rows])
    path = write("r.csv", text)
    with pytest.raises(ColumnsNeeded, match="--header-row 1 --column headers=2"):
        evalsite.ratings(path)
    board = evalsite.ratings(path, header_row=1, columns={"headers": "2"})
    assert numbers(board) == plain(write, RATED)


@pytest.mark.parametrize("name", ["annotator", "system", "id"])
def test_a_column_keeps_its_role_when_some_of_its_values_are_left_out(write, name):
    other = RATED.assign(**{name: "other" + RATED[name].astype(str)})
    without = ",".join(f"{name}={value}" for value in other[name].unique())
    assert read(write, pd.concat([RATED, other]), without=without) == plain(write, RATED)


def test_a_row_of_averages_can_be_left_out_by_its_empty_id(write):
    table = pd.concat([RATED.astype({"id": str}), pd.DataFrame({"fluency": [3.2]})])
    with pytest.raises(ColumnsNeeded, match="--column without=id="):
        read(write, table)
    assert read(write, table, without="id=") == plain(write, RATED)


def test_a_grid_of_google_forms_is_read_with_the_suggested_pattern(write):
    names = "Chat " + RATED.id.astype(str) + ": Fluency [" + RATED.system + "]"
    wide = RATED.assign(name=names).pivot(index="annotator", columns="name", values="fluency")
    with pytest.raises(ColumnsNeeded) as asked:
        read(write, wide)
    expected = plain(write, RATED.drop(columns="clarity"))
    assert read(write, wide, wide=asked.value.found["wide"]) == expected


@pytest.mark.parametrize("is_export", [False, True])
def test_an_id_that_no_systems_share_is_checked_against_dialogues_and_turns(write, is_export):
    table = RATED.assign(dialogue_id=RATED.id // 2, turn=RATED.id % 2)
    expected = plain(write, table.drop(columns="turn"))
    table["id"] = table.groupby(["id", "system"]).ngroup()
    if is_export:
        table = table.assign(annotation_id=range(len(table)), lead_time=3.5)
    with pytest.raises(ColumnsNeeded, match="--column id=dialogue_id,turn"):
        read(write, table)
    assert read(write, table, id="dialogue_id,turn") == expected


def test_fewer_faults_are_better_where_they_are_counted(write):
    counts = dict.fromkeys(["omissions", "has_error"], RATED.fluency % 2)
    counts["no errors"] = 1 - RATED.fluency % 2
    path = write("r.csv", RATED.assign(**counts, errors=RATED.fluency).to_csv(index=False))
    chosen = {"columns": {"criteria": ",".join([*counts, "errors"])}}
    board = evalsite.ratings(path, **chosen)
    assert [one.key for one in board.headings if not one.higher_is_better] == list(counts)[:2]
    board = evalsite.ratings(path, higher_is_better=["omissions"], **chosen)
    assert [one.key for one in board.headings if not one.higher_is_better] == ["has_error"]


def test_a_dialogue_s_turns_are_no_compared_systems(write):
    turn = "We have several films that you might like to see, such as film number {}.".format
    table = RATED.assign(system1=RATED.id.map(turn), system2=(RATED.id + 50).map(turn))
    path = write("r.csv", table.drop(columns="system").to_csv(index=False))
    with pytest.raises(ColumnsNeeded, match="no column for the system"):
        read_ratings(path, columns={"criteria": "fluency"})


def test_folders_name_all_the_systems_if_they_must_name_some(write):
    rows = json.dumps([{"id": n, "fluency": 1 + n % 5} for n in range(6)])
    for name in "t1/entry1", "t2/entry1", "t3/entry2":
        path = write(f"r/{name}.json", rows)
    assert read_ratings(path.parent.parent).systems() == ["t1", "t2", "t3"]
