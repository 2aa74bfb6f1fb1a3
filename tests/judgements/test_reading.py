import json

import pytest

import evalsite
from evalsite.corpus.questions import ColumnsNeeded
from evalsite.errors import InputError
from evalsite.judgements import reading
from evalsite.judgements.table import Judgement
from tests.corpus.packing import workbook


def read_ratings(path, **options):
    return list(reading.read_ratings(path, **options))


CLEAN = [
    Judgement("1", "007", {"fluency": 4.5, "adequacy": 3}, "12"),
    Judgement("1", "None", {"fluency": 2}, "12"),
]
HEADER = ["id", "system", "rater", "fluency", "adequacy"]
SAVED = {
    "plain.csv": "id,system,annotator,fluency,adequacy\n1,007,12,4.5,3\n1,None,12,2,\n",
    "de.csv": "Studie\nID;Model;Rater;Fluency;Adequacy\n1;007;12;4,5;3\n;;;;\n1;None;12;2;N/A\n",
    "quoted.csv": 'id,system,annotator,fluency,adequacy\n1,007,12,"4,5", 3\n1,None,12,2\n',
    "sheet.xlsx": workbook(A=[HEADER, [1, "007", 12, 4.5, "3"], [1, "None", 12, 2, None]]),
    "lines.jsonl": [
        dict(zip(HEADER, row, strict=True))
        for row in ([1, "007", 12, 4.5, 3], [1, "None", 12, 2, None])
    ],
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_ratings(write, name):
    assert read_ratings(write(name, SAVED[name])) == CLEAN


def criteria(write, name, cells, **options):
    rows = "".join(f"{cell},a{number},s,4\n" for number, cell in enumerate(cells))
    ratings = read_ratings(write("r.csv", f"{name},id,system,overall\n{rows}"), **options)
    return list(ratings[0].answers)


METADATA = (
    "time_spent,Time (s),WorkTimeInSeconds,duration_ms,lead_time,seconds,timestamp,created_at,date,"
    "HITId,assignment_id,task id,row,#,,Unnamed: 0,index,comment,Notes,display_order,position,turn,"
    "seed,worker_age,response_length,num_tokens,_trust,is_gold"
)
CRITERIA = (
    "fluency,Slot consistency,intent_relevance,correctness,valid,word_order,task_completed,score,"
    "age_appropriateness,uses_context,timeliness,response_quality,rating,q1,流畅度,date_accuracy"
)


@pytest.mark.parametrize("name", METADATA.split(","))
def test_metadata_never_becomes_a_criterion(write, name):
    assert criteria(write, name, [3, 1]) == ["overall"]


@pytest.mark.parametrize("name", CRITERIA.split(","))
def test_a_criterion_is_never_taken_for_metadata(write, name):
    assert criteria(write, name, [3, 1]) == [name.lower(), "overall"]


@pytest.mark.parametrize(
    "cells",
    [
        range(20),
        [1_700_000_000, 1_700_000_090],
        ["fine", "odd"],
        ["42", *"abcdefghijklm"],
        ["", ""],
    ],
)
def test_counters_clocks_and_prose_are_known_by_their_values(write, cells):
    assert criteria(write, "zeile", cells) == ["overall"]


def test_criteria_can_be_chosen(write):
    assert criteria(write, "context", [3], columns={"criteria": "Context"}) == ["context"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1;a;4\n2;a;four", "line 3: 'four' in the column 'fluency' is not a number"),
        ("1;a;4/5\n2;a;3/5", "line 2: '4/5'"),
        ("1;a;inf\n2;a;4", "line 2: 'inf'"),
        ("1;a;1,250", "line 2: .*decimals or thousands"),
        ("1;a;4\nTotal;;4", "line 3: the system is empty"),
        ("1;a;", "no column is known to hold ratings"),
        ("", "no rows"),
    ],
)
def test_a_doubtful_cell_is_named(write, rows, message):
    with pytest.raises(InputError, match=rf"^r\.csv.*{message}"):
        read_ratings(write("r.csv", f"id;system;fluency\n{rows}\n"))


def test_a_long_table_keeps_its_criteria_apart(write):
    path = write("r.csv", "id,system,criterion,score\n1,a,Fluency,4\n1,a,adequacy,2\n")
    assert [rating.answers for rating in read_ratings(path)] == [{"fluency": 4}, {"adequacy": 2}]


def test_shared_judgements_and_dialogues_are_kept(write):
    path = write("r.csv", "id,system,dialogue_id,response_id,fluency\n1,a,7,8,4\n")
    assert read_ratings(path) == [Judgement("1", "a", {"fluency": 4}, "", "7", "8")]


def test_a_row_number_is_not_taken_for_the_example(write):
    path = write("r.csv", "id,example_id,system,fluency\n1,e,a,4\n2,e,b,3\n")
    with pytest.raises(ColumnsNeeded, match="'id' and 'example_id'"):
        read_ratings(path)
    assert read_ratings(path, columns={"id": "example_id"})[1] == Judgement(
        "e", "b", {"fluency": 3}
    )


def test_a_studys_export_keeps_criteria_of_any_name(write):
    header = "id,dialogue_id,system,annotator,response_id,length,context,seconds,status,comment"
    (rating,) = read_ratings(write("r.csv", f"{header}\n1,d,a,r1,7,4,2,9.5,counted,\n"))
    assert rating.answers == {"length": 4, "context": 2}


def test_rows_that_a_study_does_not_count_are_left_out(write):
    header = "id,dialogue_id,system,annotator,response_id,fluency,seconds,status,comment\n"
    counted = "1,d,a,A01,r1,4,9,rated,\n1,d,b,(automatic),,1,,empty response,\n"
    others = "".join(f"1,d,a,A02,r1,2,9,{s},\n" for s in ("excluded", "Spare", "after closing"))
    others += "1,d,,A01,,3,9,attention check,\n"
    found = read_ratings(write("all.csv", header + others + counted))
    assert [(one.system, one.answers["fluency"]) for one in found] == [("a", 4), ("b", 1)]
    with pytest.raises(InputError, match="status of every row is 'excluded' or 'spare'"):
        read_ratings(write("none.csv", header + others))


def test_a_melted_table_does_not_pool_its_criteria(write):
    rows = "1,a,kim,fluency,5\n1,a,kim,adequacy,1\n"
    apart = [{"fluency": 5}, {"adequacy": 1}]
    found = read_ratings(write("r.csv", f"id,system,rater,variable,value\n{rows}"))
    assert [one.answers for one in found] == apart
    path = write("r.csv", f"id,system,rater,Merkmal,value\n{rows}")
    with pytest.raises(ColumnsNeeded, match="criterion=Merkmal"):
        read_ratings(path)
    assert [one.answers for one in read_ratings(path, columns={"criterion": "Merkmal"})] == apart


def test_a_deviation_is_no_criterion(write):
    assert criteria(write, "fluency_std", [1, 0, 2]) == ["overall"]


def test_the_first_rank_is_the_best(write):
    board = evalsite.ratings(write("r.csv", "id,system,rank\n1,a,2\n1,b,1\n2,a,2\n2,b,1\n"))
    assert [one["name"] for one in json.loads(board.export("json"))["systems"]] == ["b", "a"]


def test_ratings_by_id_and_crowd_worker(write):
    document = {
        "3": {"A1BCDEFGH2JKL3": {"Fluency": 90}, "AMNOPQRSTUVWX": {"Fluency": 70}},
        "29": {"A1BCDEFGH2JKL3": {"Fluency": 40}},
    }
    assert read_ratings(write("mine.json", json.dumps(document)), columns={"system": ""}) == [
        Judgement("3", "mine", {"fluency": 90}, "A1BCDEFGH2JKL3"),
        Judgement("3", "mine", {"fluency": 70}, "AMNOPQRSTUVWX"),
        Judgement("29", "mine", {"fluency": 40}, "A1BCDEFGH2JKL3"),
    ]
