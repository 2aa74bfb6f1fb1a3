"""A table without ids, in which inputs recur, gives the numbers of the same table with ids."""

import json

import pytest

import evalsite
from evalsite.corpus.questions import ColumnsNeeded
from evalsite.judgements.unpacking import unpack_table
from tests.judgements.test_designs import PROMPTS, plain
from tests.judgements.test_unfamiliar_names import TABLE, numbers

KEYS = ["id", "context", "system", "response"]


def with_replies(a, b):
    """The first three examples have one input. Each letter is a system's reply to one of them."""
    said = {"a": a, "b": b}
    replies = [
        f"Reply {said[one.system][one.id - 1] if one.id <= 3 else one.id} is it."
        for one in TABLE.itertuples()
    ]
    return TABLE.assign(context=PROMPTS.where(TABLE.id > 3, "Any pets?"), response=replies)


def in_lists(table):
    return table.groupby(KEYS).fluency.agg(list).reset_index().drop(columns="id")


def nested(table):
    return [
        {
            "context": own.context.iloc[0],
            "responses": in_lists(own).drop(columns="context").to_dict("records"),
        }
        for _, own in table.groupby("id")
    ]


def in_slots(table):
    """The two systems change places on the screen from one example to the next."""
    table = table.assign(slot=1 + (table.id + (table.system == "a")) % 2)
    wide = table.pivot(index=["id", "context", "annotator"], columns="slot")
    wide.columns = [f"{name}{slot}" for name, slot in wide.columns]
    return wide.reset_index().drop(columns="id")


def in_columns(table):
    people = table.assign(annotator=table.annotator.map({"kim": 1, "lee": 2, "mo": 3}))
    wide = people.pivot(index=KEYS, columns="annotator", values="fluency")
    return wide.add_prefix("fluency_rater").reset_index().drop(columns="id")


def board_of(write, table, **columns):
    path = write("r.csv", table.drop(columns="id", errors="ignore").to_csv(index=False))
    return numbers(evalsite.ratings(path, columns=columns))


@pytest.mark.parametrize("replies", [("xxx", "pqr"), ("xxy", "pqr"), ("xyz", "rqp")])
def test_a_system_may_repeat_its_reply_where_another_does_not(write, replies):
    table = with_replies(*replies)
    named, unnamed = plain(write, TABLE), plain(write, TABLE.drop(columns="annotator"))
    for layout in table, table.sort_values("annotator", kind="stable"), in_slots(table):
        assert board_of(write, layout) == named
    assert board_of(write, in_columns(table)) == named
    assert board_of(write, table.drop(columns="annotator")) == unnamed
    assert board_of(write, in_lists(table)) == unnamed
    others = table.assign(annotator=table.annotator + table.id.astype(str))
    assert board_of(write, others) == plain(write, others[TABLE.columns])


def test_no_system_is_absent_from_a_record_in_which_it_repeats_itself(write):
    path = write("r.json", json.dumps(nested(with_replies("xxx", "pqr"))))
    outputs = unpack_table(path).outputs
    assert [one.text for one in outputs["a"][:4]] == ["Reply x is it."] * 3 + ["Reply 4 is it."]
    assert numbers(evalsite.ratings(path)) == plain(write, TABLE.drop(columns="annotator"))


@pytest.mark.parametrize("layout", [in_columns, in_lists])
@pytest.mark.parametrize("replies", [("xxx", "ppp"), ("xxy", "pqq")])
def test_a_row_with_several_ratings_is_asked_about_if_it_recurs(write, layout, replies):
    table = layout(with_replies(*replies))
    with pytest.raises(ColumnsNeeded, match="repeats=apart"):
        board_of(write, table)
    truth = TABLE if layout is in_columns else TABLE.drop(columns="annotator")
    assert board_of(write, table, repeats="apart") == plain(write, truth)


@pytest.mark.parametrize("usual", [["kim"], ["kim", "lee"]])
def test_a_further_person_s_rating_of_one_sample_makes_no_further_example(write, usual):
    table = with_replies("xyz", "pqr")
    table = table[table.annotator.isin(usual) | ((table.id == 2) & (table.annotator == "mo"))]
    assert board_of(write, table) == plain(write, table[TABLE.columns])


@pytest.mark.parametrize("lacking", [[], ["annotator"], ["response"], ["annotator", "response"]])
def test_otherwise_the_user_says_whether_they_are_examples(write, lacking):
    table = with_replies("xxx", "ppp").drop(columns=lacking)
    with pytest.raises(ColumnsNeeded, match="repeats=apart"):
        board_of(write, table)
    truth = table[table.columns.intersection(TABLE.columns)]
    assert board_of(write, table, repeats="apart") == plain(write, truth)
    path = write("all.csv", table.drop(columns="id").to_csv(index=False))
    means = table[table.system == "a"].groupby("context").fluency.mean()
    board = evalsite.ratings(path, columns={"repeats": "all"})
    assert board.cell("a", "fluency").value == pytest.approx(means.mean())


@pytest.mark.parametrize(("others", "lacking"), [("pqr", []), ("pqq", ["annotator"])])
def test_equal_samples_under_one_id_stay_apart_too(write, others, lacking):
    table = with_replies("xxy", others).drop(columns=lacking)
    truth = plain(write, TABLE.assign(dialogue_id=TABLE.id.clip(lower=3)).drop(columns=lacking))
    path = write("r.csv", table.assign(id=table.id.clip(lower=3)).to_csv(index=False))
    assert numbers(evalsite.ratings(path, columns={"repeats": "apart"})) == truth


def test_other_spaces_make_no_other_input(write):
    table = with_replies("xyz", "pqr")
    table.loc[table.system == "b", "context"] = table.context.str.replace(" ", "\xa0 ")
    assert board_of(write, table) == plain(write, TABLE)
    assert len(unpack_table(write("u.csv", table.drop(columns="id").to_csv())).dialogues) == 12


def test_a_record_s_reference_is_no_criterion(write):
    records = [
        one | {"reference": "It leaves at nine."} for one in nested(with_replies("xyz", "pqr"))
    ]
    example = unpack_table(write("r.json", json.dumps(records))).dialogues[0].examples()[0]
    assert example.references == ("It leaves at nine.",)


def test_a_missing_rating_hides_no_further_example(write):
    table = with_replies("xxy", "ppq").drop(columns="annotator").drop(index=8)
    with pytest.raises(ColumnsNeeded, match="repeats=apart"):
        board_of(write, table)
    assert board_of(write, table, repeats="apart") == plain(
        write, table[["id", "system", "fluency"]]
    )
