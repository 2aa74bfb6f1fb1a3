"""Files and folders that hold references and outputs together. Expected values: sacrebleu."""

import json
import zipfile

import pandas as pd
import pytest
import sacrebleu

import evalsite
from evalsite.corpus.datasets import read_dataset
from evalsite.errors import InputError

NAMES = ["Oak", "Elm", "Ash", "Fir"]
FIRST = [f"The {name} is a pub in the north." for name in NAMES]
SECOND = [f"In the north there is a pub, the {name}." for name in NAMES]
SAID = [f"The {name} is a pub, in the {side}." for name, side in zip(NAMES, "nsew", strict=True)]


def assert_bleu(board, system, *references):
    expected = sacrebleu.corpus_bleu(SAID, references).score
    assert board.cell(system, "bleu").value == pytest.approx(expected)


def test_outputs_in_the_dataset_s_folder_are_no_part_of_it(write):
    for name, lines in {"ref0": FIRST, "ref1": SECOND, "lstm": SAID}.items():
        path = write(f"all/{name}.txt", "\n".join(lines))
    assert_bleu(evalsite.score(path.parent, [path], metrics="bleu"), "lstm", FIRST, SECOND)


def test_a_split_s_table_in_that_folder_may_hold_the_outputs_too(write):
    write("all/train.csv", "reference\nThe Yew is a pub.\n")
    table = pd.DataFrame({"reference": FIRST, "prediction": SAID})
    path = write("all/test.csv", table.to_csv(index=False))
    assert_bleu(evalsite.score(path.parent, [path], metrics="bleu"), "test", FIRST)


def test_a_row_for_each_reference_may_repeat_one_of_them(write):
    table = pd.DataFrame({"mr": [f"name[{name}]" for name in NAMES], "output": SAID})
    table = pd.concat(table.assign(ref=own) for own in (FIRST, SECOND, FIRST)).sort_index()
    path, readings = write("all.csv", table.assign(slug="No.").to_csv(index=False)), []
    chosen = {"output_columns": {"response": "output,slug"}, "readings": readings}
    assert_bleu(evalsite.score(path, [path], metrics="bleu", **chosen), "output", FIRST, SECOND)
    assert readings[0].columns_left_out == []
    assert readings[1].rows_left_out == {"the same output again": 8}


def test_a_dialogue_s_turns_may_hold_their_outputs(write):
    turns = [
        {"user": f"Where is the {name}?", "reference": wanted, "outputs": {"t5": said, "no": "No."}}
        for name, wanted, said in zip(NAMES, FIRST, SAID, strict=True)
    ]
    records = [{"id": "d0", "turns": turns[:3]}, {"id": "d1", "turns": turns[3:]}]
    path = write("all.json", json.dumps(records))
    with pytest.raises(InputError, match="--column rows=turns"):
        read_dataset(path)
    chosen = {"columns": {"rows": "turns"}, "output_columns": {"response": "outputs.t5,outputs.no"}}
    assert_bleu(evalsite.score(path, [path], metrics="bleu", **chosen), "outputs.t5", FIRST)


def test_an_open_document_text_is_refused_by_name(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "table.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.text")
    with pytest.raises(InputError, match=r"table.ods: this is an OpenDocument file, and no spread"):
        read_dataset(path)
