"""Files as researchers' own scripts write them. Expected values: sacrebleu."""

import json

import pandas as pd
import pytest
import sacrebleu

import evalsite
from evalsite.corpus.datasets import read_dataset
from evalsite.errors import InputError

ASKED = ["Is it open today?", "Where is the station?", "Any seats left?"]
GOLD = ["Yes, it is open until six.", "It is on the north side.", "There are two seats left."]
SAID = ["Yes, it is open until ten.", "It is on the north road.", "There are two seats."]
BLEU = pytest.approx(sacrebleu.corpus_bleu(SAID, [GOLD]).score)
ROWS = [{"input": a, "ref": g, "pred": s} for a, g, s in zip(ASKED, GOLD, SAID, strict=True)]


def bleu(path, **options):
    return evalsite.score(path, path, metrics="bleu", **options).rows[0].cells[0].value


@pytest.mark.parametrize("rule", ["", "\n", "-----\n"])
def test_a_log_of_labelled_lines_is_a_table(write, rule):
    blocks = ("Context:{input}\nPred: {pred}\nRef:{ref}\n".format(**row) + rule for row in ROWS)
    log = "Results of epoch 3\n" + "".join(blocks)
    assert bleu(write("log.txt", log)) == BLEU
    with pytest.raises(InputError, match="line 4: a text here seems to go on"):
        bleu(write("log.txt", log.replace("until ten", "until\nten") + log[19:]))


def test_references_that_start_with_names_stay_plain_text(write):
    lines = [f"{name}: {text}" for name in ("Kim", "Lee") for text in GOLD]
    examples = read_dataset(write("d.txt", "\n".join(lines))).examples()
    assert [one.references[0] for one in examples] == lines


@pytest.mark.parametrize("name", ["d.json", "d.jsonl"])
def test_python_s_nan_is_an_empty_cell(write, name):
    rows = [row | {"note": float("nan"), "input": 'Is "NaN" a number?'} for row in ROWS]
    path = write(name, rows if name == "d.jsonl" else json.dumps(rows, indent=1))
    assert bleu(path, columns={"id": ""}) == BLEU
    example = read_dataset(path, columns={"id": ""}).examples()[0]
    assert example.last_user_text == 'Is "NaN" a number?'


def test_a_system_that_a_record_lacks_is_asked_about_or_absent(write):
    rows = [{"ref": row["ref"], "by": {"a": "Hi.", "b": row["pred"]}} for row in ROWS]
    path = write("d.jsonl", [*rows, {"ref": "Goodbye for now.", "by": {"a": "Hi."}}])
    said = {"columns": {"context": ""}, "output_columns": {"response": "by.b"}}
    with pytest.raises(InputError, match=r"line 4: the key 'by\.b' is missing.*absent=yes"):
        bleu(path, **said)
    said["output_columns"]["absent"] = "yes"
    assert bleu(path, **said) == BLEU


def test_one_table_may_have_the_outputs_of_several_splits(write):
    other = {"input": "Hi.", "ref": "Hello.", "pred": "Go away.", "split": "train"}
    assert bleu(write("d.jsonl", [other, *(row | {"split": "test"} for row in ROWS)])) == BLEU


def test_very_many_numbers_beside_outputs_are_no_scores(write):
    path = write("d.jsonl", [row | {f"n{n}": n for n in range(60)} for row in ROWS])
    assert [one.key for one in evalsite.score(path, path, metrics="bleu").headings] == ["bleu"]


def test_the_harness_s_own_metrics_are_scores(write):
    rows = [
        {"doc_id": n, "filtered_resps": [text], "metrics": ["exact_match"], "exact_match": n % 2}
        for n, text in enumerate(SAID)
    ]
    board = evalsite.score(GOLD, write("o.jsonl", rows), metrics="bleu")
    assert board.cell("o", "exact_match").value == pytest.approx(1 / 3)


def replies(path, **columns):
    examples = read_dataset(path, columns=columns).examples()
    return [(one.last_user_text, *one.references) for one in examples]


@pytest.mark.parametrize(("mark", "said"), [("\n", {}), ("|EOM|", {"between": "|EOM|"})])
def test_a_cell_may_hold_a_transcript_with_names(write, mark, said):
    pairs = list(zip(ASKED, GOLD, strict=True))
    text = mark.join(f"Guest: {asked}{mark}Clerk 1: {gold}" for asked, gold in pairs)
    table = {"question": ["A", "B"], "answer": ["C", "D"], "conversation": text}
    path = write("d.csv", pd.DataFrame(table).to_csv(index=False))
    with pytest.raises(InputError, match="rows=conversation"):
        read_dataset(path)
    assert replies(path, rows="conversation", system_speaker="Clerk 1", **said) == pairs * 2


def test_messages_without_speakers_alternate(write):
    path = write("d.jsonl", [{"messages": [{"message": ASKED[0]}, {"message": GOLD[0]}]}] * 2)
    with pytest.raises(InputError, match="rows=messages"):
        read_dataset(path)
    assert replies(path, rows="messages", system_speaker="2") == [(ASKED[0], GOLD[0])] * 2


def test_a_column_may_name_each_dialogue_s_system(write):
    records = [
        {"clerk": clerk, "messages": [{"text": a, "by_id": guest}, {"text": g, "by_id": clerk}]}
        for a, g, guest, clerk in zip(ASKED, GOLD, (7, 8, 9), (8, 7, 7), strict=True)
    ]
    path = write("d.jsonl", records)
    with pytest.raises(InputError, match="speaker=NAME"):
        replies(path, rows="messages")
    found = replies(path, rows="messages", speaker="by_id", system_speaker="clerk")
    assert found == list(zip(ASKED, GOLD, strict=True))


def test_a_header_without_dialogues_is_refused(write):
    with pytest.raises(InputError, match=r"d\.csv"):
        replies(write("d.csv", "id,conversation\n"), rows="conversation")


def test_a_dataset_s_own_numbers_are_not_mistaken_for_its_rows_numbers(write):
    numbered = [row | {"question_id": n} for n, row in zip((3, 1, 2), ROWS, strict=True)]
    dataset = write(
        "d.jsonl", [{"question_id": n["question_id"], "ref": n["ref"]} for n in numbered]
    )
    rows = [{"question_id": one["question_id"], "pred": one["pred"]} for one in numbered]
    with pytest.raises(InputError, match="--column id=question_id"):
        evalsite.score(dataset, outputs := write("o.jsonl", rows[::-1]))
    board = evalsite.score(dataset, outputs, columns={"id": "question_id"})
    assert board.cell("o", "bleu").value == BLEU


@pytest.mark.parametrize("has_names", [False, True])
def test_turns_may_be_saved_in_pairs(write, has_names):
    pairs = list(zip(ASKED, GOLD, strict=True))
    named = [turn for pair in pairs for turn in zip(("customer", "agent"), pair, strict=True)]
    turns = named if has_names else pairs
    assert replies(write("d.jsonl", [{"dialogue": turns}] * 2), rows="dialogue") == pairs * 2
    path = write("flat.jsonl", [{"history": turns, "query": "Thanks.", "ref": "Bye."}])
    history = read_dataset(path).examples()[0].history
    assert [(one.speaker, one.text) for one in history[-2:]] == [
        ("system", GOLD[-1]),
        ("user", "Thanks."),
    ]


def test_pairs_with_ordinary_names_are_speakers_and_texts(write):
    turns = [["Kim", ASKED[0]], ["Lee", GOLD[0]]]
    path = write("d.jsonl", [{"dialog": turns}] * 2)
    assert replies(path, rows="dialog", system_speaker="Lee") == [(ASKED[0], GOLD[0])] * 2
    assert replies(write("f.jsonl", [{"context": turns, "ref": "Bye."}])) == [(GOLD[0], "Bye.")]


def test_a_line_such_as_a_step_is_part_of_a_reply_or_is_refused(write):
    def saved(user, system):
        text = f"{user}: How?\n{system}: Like this.\nStep 1: Open it."
        return write("d.jsonl", [{"dialogue": text}] * 2)

    assert replies(saved("User", "Bot"), rows="dialogue")[0][1] == "Like this.\nStep 1: Open it."
    with pytest.raises(InputError, match="'Step 1:' starts a line"):
        replies(saved("Mrs. Lee", "Doctor"), rows="dialogue", system_speaker="Doctor")


@pytest.mark.parametrize("more", ["\nAnd more.\n", "Note: it may be late.\n"])
def test_a_labelled_text_of_several_lines_is_refused(write, more):
    block = "Example {0}:\nContext: {input}\nRef: {ref}\nPred: {pred}\n"
    blocks = [block.format(n, **row) for n, row in enumerate(ROWS * 3)]
    assert bleu(write("log.txt", "".join(blocks)), columns={"id": ""}) == BLEU
    with pytest.raises(InputError, match="several lines"):
        bleu(write("log.txt", "".join([blocks[0], more, *blocks[1:]])))


def test_a_file_may_be_one_dialogue_or_keep_its_rows_by_id_under_a_key(write):
    turns = [{"speaker": "user", "text": "Hi."}, {"speaker": "bot", "text": "Hello."}]
    record = {"dialogue_id": 1, "utterances": turns, "votes": [{"score": 5}, {"score": 4}]}
    assert replies(write("one.json", json.dumps(record)), rows="utterances") == [("Hi.", "Hello.")]
    path = write("d.json", json.dumps({"first": dict(enumerate(ROWS)), "second": {}}))
    assert bleu(path, sheet="first") == BLEU


@pytest.mark.parametrize(
    "form", ["User: {}\nSystem: {}\nUser: Thanks.", "<usr> {} <sys> {} <usr> Thanks."]
)
def test_a_history_with_its_speakers_labels_shows_the_example(write, form):
    pairs = list(zip(ASKED, GOLD, strict=True))
    dataset = write("d.jsonl", [{"context": [*pair, "Thanks."], "ref": pair[1]} for pair in pairs])
    rows = [{"source": form.format(*one), "hyp": own} for one, own in zip(pairs, SAID, strict=True)]
    assert evalsite.score(dataset, write("o.jsonl", rows[::-1])).cell("o", "bleu").value == BLEU


def test_outputs_that_are_a_multiple_of_the_examples_may_be_several_systems(write):
    rows = [{"checkpoint": step, "output": text} for step in ("s1", "s2") for text in SAID]
    with pytest.raises(InputError, match="system=NAME"):
        evalsite.score(GOLD, write("o.jsonl", rows))


@pytest.mark.parametrize("has_keys", [False, True])
def test_a_number_that_the_systems_share_is_offered_as_the_id(write, has_keys):
    rows = [
        {"sample_idx": n, "model": model, "prompt": ASKED[0], "target": gold, "output": said}
        for model in "ab"
        for n, (gold, said) in enumerate(zip(GOLD, SAID, strict=True))
    ]
    path = write("o.jsonl", [row | {"id": n} if has_keys else row for n, row in enumerate(rows)])
    with pytest.raises(InputError, match="If so, add --column id=sample_idx"):
        evalsite.score(path, path)
    ids = {"id": "sample_idx"}
    assert (
        evalsite.score(path, path, columns=ids, output_columns=ids).cell("b", "bleu").value == BLEU
    )


def test_the_first_of_several_runs_files_is_not_only_the_dataset(write):
    first, second = (
        write(name, [{"ref": gold, "pred": text} for gold, text in zip(GOLD, said, strict=True)])
        for name, said in [("a.jsonl", SAID), ("b.jsonl", ASKED)]
    )
    with pytest.raises(InputError, match="name it twice"):
        evalsite.score(first, second)
    assert evalsite.score(first, [first, second]).cell("a", "bleu").value == BLEU


def test_a_database_s_key_beside_the_example_s_id_is_asked_about(write):
    rows = [{"example_id": n, "output": text} for n, text in enumerate(SAID, 1)]
    rows[:2] = rows[1::-1]
    path = write("o.jsonl", [{"id": key} | row for key, row in enumerate(rows, 1)])
    with pytest.raises(InputError, match="--output-column id=example_id"):
        evalsite.score(GOLD, path)
    board = evalsite.score(GOLD, path, output_columns={"id": "example_id"})
    assert board.cell("o", "bleu").value == BLEU


def test_a_sign_for_no_output_can_be_scored_as_an_empty_one(write):
    path = write("o.txt", "\n".join(["NA", *SAID[1:]]))
    with pytest.raises(InputError, match="--output-column missing=NA"):
        evalsite.score(GOLD, path)
    board = evalsite.score(GOLD, path, output_columns={"missing": "NA"})
    expected = sacrebleu.corpus_bleu(["", *SAID[1:]], [GOLD]).score
    assert board.cell("o", "bleu").value == pytest.approx(expected)


def test_a_user_may_say_the_same_in_two_turns_of_a_dialogue(write):
    row = {"conv_id": "d", "question": "Could you please say that once more for me?"}
    rows = [row | {"turn": n, "ref": text} for n, text in enumerate(GOLD)]
    assert evalsite.score(write("d.jsonl", rows), {"o": SAID}).cell("o", "bleu").value == BLEU
