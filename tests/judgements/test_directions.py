"""Whether more or less is better on simulated ratings and labels."""

import re
import zipfile

import krippendorff
import pandas as pd
import pytest

import evalsite
from evalsite.errors import InputError


def board_of(write, table, **options):
    table = pd.DataFrame({"system": "a"} | table).rename_axis("id").to_csv()
    return evalsite.ratings(write("r.csv", table), **options)


@pytest.mark.parametrize(
    ("name", "is_higher", "is_noted"),
    [
        ("label", True, True),
        ("is_inconsistent", False, False),
        ("fluency_label", True, False),
        ("inoffensive", True, True),
        ("How many mistakes did you find?", False, False),
        ("error recovery", True, True),
        ("n_errors_fixed", True, True),
        ("contains_offensive_language", False, False),
    ],
)
def test_which_of_0_and_1_is_good_comes_from_the_name_or_is_pointed_out(
    write, name, is_higher, is_noted
):
    path, readings = write("r.csv", f"id,system,{name}\n1,a,0\n2,a,1\n"), []
    board = evalsite.ratings(path, readings=readings, columns={"criteria": name})
    assert board.headings[0].higher_is_better == is_higher
    assert ("More is taken as better" in readings[0].how()) == is_noted


@pytest.mark.parametrize(
    ("name", "arrows"),
    [
        ("severity", {"major": "↓", "minor": "↓", "no-error": "↑"}),
        ("coherence", {"no": "↓", "to some extent": "", "yes": "↑"}),
        ("has_error", {"no": "↑", "unsure": "", "yes": "↓"}),
        ("tone", {"encouraging": "", "neutral": "", "offensive": "↓"}),
        ("label", {"correct": "↑", "incorrect": "↓", "partial": ""}),
        ("label", {"non-toxic": "↑", "toxic": "↓"}),
    ],
)
def test_a_label_is_ranked_only_if_it_is_plainly_wanted_or_not(write, name, arrows):
    board = board_of(write, {name: list(arrows)})
    assert {one.key.partition(": ")[2]: one.arrow for one in board.headings} == arrows


def test_the_user_may_give_a_label_its_direction(write):
    table, readings = {"tone": ["warm", "cold", "warm"]}, []
    board = board_of(write, table, higher_is_better=["tone: warm"], readings=readings)
    assert [one.arrow for one in board.headings] == ["", "↑"]
    assert "To rank and test 'tone: cold', say" in readings[0].how()


def test_a_name_that_the_values_contradict_is_asked_about(write):
    factual, readings = [1, 1, 0] * 10, []
    table = {"factuality": factual, "errors": factual}
    with pytest.raises(InputError, match="--higher-is-better errors"):
        board_of(write, table)
    assert board_of(write, table, higher_is_better=["errors"]).headings[1].arrow == "↑"
    assert board_of(write, table, lower_is_better=["errors"]).headings[1].arrow == "↓"
    board_of(write, table | {"errors": [1 - one for one in factual]}, readings=readings)
    assert "less is taken as better on 'errors'" in readings[0].how()


def test_a_person_s_second_rating_is_no_agreement(write):
    kim, lee = [1, 2, 4, 5], [2, 2, 5, 3]
    rows = [
        {"id": n, "system": "a", "rater": rater, "fluency": value}
        for rater, own in [("kim", kim), ("lee", lee), ("kim", kim)]
        for n, value in enumerate(own)
    ]
    board = evalsite.ratings(write("r.jsonl", rows), columns={"repeats": "all"})
    expected = krippendorff.alpha([kim, lee], level_of_measurement="ordinal")
    assert board.agreement[0].alpha == pytest.approx(expected)


def test_a_fault_under_an_unfamiliar_name_is_asked_about_beside_a_sparse_quality(write):
    overall = [1, 3, 5, 4] * 10
    table = {"overall": overall, "clarity": [3, *[None] * 39], "edits": [5 - n for n in overall]}
    said = {"columns": {"criteria": "overall,clarity,edits"}}
    with pytest.raises(InputError, match=r"'edits' fall where.*add --lower-is-better edits"):
        board_of(write, table, **said)
    assert board_of(write, table, higher_is_better=["edits"], **said).headings[2].arrow == "↑"


def test_a_bundle_s_commands_say_a_direction_that_would_be_asked_about(write, tmp_path):
    overall = [1, 3, 5, 4] * 10
    table = {"overall": overall, "fluency": overall, "brevity": [6 - n for n in overall]}
    board_of(write, table, higher_is_better=["brevity"], bundle=tmp_path / "b.zip")
    with zipfile.ZipFile(tmp_path / "b.zip") as bundle:
        (script,) = (bundle.read(name) for name in bundle.namelist() if name.endswith(".sh"))
    assert re.search("--higher-is-better[ =]brevity", script.decode())


def test_ranks_are_known_by_the_pattern_or_asked_about(write):
    table = pd.DataFrame({"id": range(12), "rank_a": [2, 2, 1] * 4, "rank_b": [1, 1, 2] * 4})
    path = write("r.csv", table.to_csv(index=False))
    board = evalsite.ratings(path, columns={"wide": "rank_{system}"})
    assert (board.headings[0].key, board.rows[0].name) == ("rank", "b")
    with pytest.raises(InputError, match="--lower-is-better rating"):
        evalsite.ratings(path, columns={"wide": "{system}"})
