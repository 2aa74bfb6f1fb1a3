"""Outputs that answer more, or fewer, turns than the dataset has. Expected values: sacrebleu."""

import json

import pandas as pd
import pytest
import sacrebleu

import evalsite
from evalsite.corpus.datasets import read_dataset
from evalsite.corpus.questions import ColumnsNeeded
from evalsite.errors import InputError

TOWNS = ["Ely", "Hull", "Bath", "York", "Leeds", "Derby", "Ripon"]
GOLD = [f"The train to {town} leaves at {n} today." for n, town in enumerate(TOWNS)]
SAID = [f"A train to {town} leaves at {n} today, sir." for n, town in enumerate(TOWNS)]
KEPT = [1, 2, 4, 5]
EXTRA = {"extra": "yes"}


def bleu(dataset, outputs, columns, output_columns):
    chosen = {"columns": columns, "output_columns": output_columns}
    return evalsite.score(dataset, {"o": outputs}, metrics="bleu", **chosen).cell("o", "bleu").value


def expected(said=SAID):
    score = sacrebleu.corpus_bleu([said[n] for n in KEPT], [[GOLD[n] for n in KEPT]]).score
    return pytest.approx(score)


@pytest.fixture
def labels(write):
    rows = [{"wanted": n in KEPT} | ({"response": GOLD[n]} if n in KEPT else {}) for n in range(7)]
    return write("labels.json", json.dumps(rows))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("o.txt", "\n".join(SAID)),
        ("o.json", json.dumps(SAID)),
        ("o.csv", pd.DataFrame({"output": SAID, "note": "x"}).to_csv()),
    ],
)
def test_outputs_may_have_a_line_for_the_rows_that_are_left_out(write, labels, name, content):
    path, without = write(name, content), {"without": "response="}
    with pytest.raises(ColumnsNeeded, match=r"7 outputs for 4 examples.*extra=yes"):
        bleu(labels, path, without, {})
    assert bleu(labels, path, without, EXTRA) == expected()


def test_outputs_for_the_kept_rows_alone_need_no_option(write, labels):
    path = write("o.txt", "\n".join(SAID[n] for n in KEPT))
    assert bleu(labels, path, {"without": "response="}, {}) == expected()


def test_a_turn_that_a_system_missed_is_scored_as_empty_only_on_request(write, labels):
    rows = [{"wanted": True} | ({} if n in (0, 4) else {"response": SAID[n]}) for n in range(7)]
    path, without = write("o.json", json.dumps(rows)), {"without": "response="}
    with pytest.raises(ColumnsNeeded, match=r"record 5: the key 'response' is missing.*keep=yes"):
        bleu(labels, path, without, EXTRA)
    assert bleu(labels, path, without, EXTRA | {"keep": "yes"}) == expected(
        [*SAID[:4], "", SAID[5]]
    )


@pytest.mark.parametrize("name", ["id", "question_id"])
def test_outputs_with_other_ids_are_left_out_on_request(write, name):
    table = pd.DataFrame({name: range(20, 6, -2), "reference": GOLD, "output": SAID})
    more = pd.DataFrame({name: range(31, 51, 2), "output": "No idea."})
    data = write("d.csv", table.iloc[KEPT, :2].to_csv(index=False))
    outputs = pd.concat([more, table.drop(columns="reference")])
    path = write("o.csv", outputs.to_csv(index=False))
    with pytest.raises(ColumnsNeeded, match=r"Not in this split.*extra=yes"):
        bleu(data, path, {"id": name}, {})
    assert bleu(data, path, {"id": name}, EXTRA) == expected()


def test_no_outputs_are_left_out_without_a_way_to_tell_which(write):
    data = write("d.csv", pd.DataFrame({"id": TOWNS, "reference": GOLD})[:4].to_csv(index=False))
    with pytest.raises(InputError, match="nothing shows which outputs"):
        bleu(data, write("o.txt", "\n".join(SAID)), {}, EXTRA)


def chat(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]


def test_only_a_chat_log_s_last_reply_may_be_its_example(write):
    logs = [{"id": TOWNS[n], "messages": chat("Hi.", "Hello.", "When?", GOLD[n])} for n in KEPT]
    data = write("d.json", json.dumps(logs))
    path = write("o.txt", "\n".join(SAID[n] for n in KEPT))
    with pytest.raises(InputError, match=r"4 outputs for 8 examples.*replies=last"):
        bleu(data, path, {}, {})
    assert bleu(data, path, {"replies": "last"}, {}) == expected()


def test_a_log_s_last_turn_may_be_the_user_s(write):
    data = write("d.json", json.dumps([{"id": "a", "messages": chat("Hi.", "Hello.", "When?")}]))
    (example,) = read_dataset(data, columns={"replies": "last"}).examples()
    assert (example.id, example.last_user_text, example.references) == ("a", "When?", ())


def test_rows_are_left_out_after_their_list_is_opened(write):
    turns = [{"text": "Hi.", "responses": ["Hello.", "Hey."]}, {"text": "Bye.", "responses": []}]
    said = {"rows": "dialogue", "reference": "responses", "lists": "apart", "context": "text"}
    path = write("d.jsonl", [{"dialogue": turns}] * 2)
    examples = read_dataset(path, columns=said | {"without": "responses="}).examples()
    assert [one.references for one in examples] == [("Hello.", "Hey.")] * 2


def test_an_empty_reply_in_a_chat_log_is_no_reference(write):
    messages = [{"role": "user", "content": "Hi."}, {"role": "assistant", "content": " "}]
    dataset = read_dataset(write("d.jsonl", [{"messages": messages}]))
    assert dataset.examples()[0].references == ()
    assert "no reference for 1 example" in dataset.readings[0].how()


def test_outputs_for_just_the_examples_with_a_reference_are_told_how_to_fit(write):
    dataset = write("d.csv", "context,reference\nHi.,Hello.\nBye.,\nThanks.,Any time.\n")
    with pytest.raises(InputError, match="--column without=NAME="):
        evalsite.score(dataset, outputs := write("o.txt", "Hello.\nAny time.\n"))
    board = evalsite.score(dataset, outputs, columns={"without": "reference="})
    assert board.cell("o", "rouge1").value == 100


def test_a_record_is_left_out_before_its_list_is_opened(write):
    turns = [{"speaker": "user", "text": "Hi."}, {"speaker": "bot", "text": "Hello."}]
    path = write("d.jsonl", [{"id": "a", "log": turns}, {"id": "b", "log": "It timed out."}])
    examples = read_dataset(path, columns={"rows": "log", "without": "id=b"}).examples()
    assert [one.id for one in examples] == ["a:1"]
