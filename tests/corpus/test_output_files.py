"""Outputs, datasets and ratings that a program wrote as a folder of files."""

import json
import shutil

import polars as pl
import pytest

import evalsite
from evalsite.corpus.datasets import read_dataset
from evalsite.corpus.outputs import read_systems
from evalsite.errors import InputError

IDS = list("abcdef")
T5, GPT = ([f"{name} answers {one}." for one in IDS] for name in ("T5", "GPT"))


@pytest.fixture
def read(write):
    dataset = write("d.jsonl", [{"id": one, "reference": f"Yes, {one}."} for one in IDS])

    def read(path, **options):
        systems = read_systems(path, read_dataset(dataset).examples(), **options)
        return {name: [one.text for one in own.responses] for name, own in systems.items()}

    return read


def rows(texts, part=slice(None)):
    return [{"id": one, "output": text} for one, text in zip(IDS, texts, strict=True)][part]


@pytest.mark.parametrize("name", ["p.rank{}", "part-0000{}-9f3c-c000", "test-0000{}-of-00003"])
def test_the_parts_of_several_gpus_are_one_system(write, read, tmp_path, name):
    for gpu in range(2):
        write(f"t5/{name.format(gpu)}.jsonl", rows(T5, slice(gpu, None, 2)))
    write(f"t5/{name.format(2)}.jsonl", "")
    write("t5/_SUCCESS", "")
    readings = []
    assert read(tmp_path / "t5", readings=readings) == {"": T5}
    assert (readings[0].file, readings[0].rows) == ("t5", 6)
    assert read(shutil.make_archive(tmp_path / "t5", "zip", tmp_path / "t5")) == {"": T5}


def test_a_folder_may_hold_the_parts_of_several_systems(write, read, tmp_path):
    for name, texts in [("t5", T5), ("gpt", GPT)]:
        for gpu in range(2):
            write(f"all/{name}_shard{gpu}.jsonl", rows(texts, slice(gpu, None, 2)))
    assert read(tmp_path / "all") == {"t5": T5, "gpt": GPT}


def test_numbers_that_do_not_count_parts_name_systems(write, read, tmp_path):
    write("all/lora_rank8.jsonl", rows(T5))
    write("all/lora_rank16.jsonl", rows(GPT))
    assert read(tmp_path / "all") == {"lora_rank8": T5, "lora_rank16": GPT}


def test_other_names_on_different_examples_are_asked_about(write, read, tmp_path):
    write("all/0.jsonl", rows(T5, slice(3)))
    write("all/1.jsonl", rows(T5, slice(3, None)))
    with pytest.raises(InputError, match="'file' names several systems"):
        read(tmp_path / "all")
    assert read(tmp_path / "all", columns={"system": ""}) == {"": T5}


def test_parts_without_ids_are_not_taken_to_follow_each_other(write, read, tmp_path):
    for part, texts in enumerate([T5[:3], T5[3:]]):
        write(f"t5/part{part}.jsonl", [{"output": text, "note": "ok"} for text in texts])
    with pytest.raises(InputError, match="--output-column id="):
        read(tmp_path / "t5")
    assert read(tmp_path / "t5", columns={"id": ""}) == {"": T5}


def test_a_fault_names_its_own_file_and_line(write, read, tmp_path):
    write("t5/part0.jsonl", rows(T5, slice(3)))
    later = [{**row, "note": "ok"} for row in rows(T5, slice(3, None))]
    del later[0]["output"]
    write("t5/part1.jsonl", later)
    with pytest.raises(InputError, match=r"line 1 of 't5/part1\.jsonl': the key 'output' is miss"):
        read(tmp_path / "t5")


def test_plain_texts_in_a_folder_are_refused(write, read, tmp_path):
    for name, texts in [("t5", T5), ("gpt", GPT)]:
        write(f"all/{name}.txt", "\n".join(texts))
    with pytest.raises(InputError, match="Give each system's file by itself"):
        read(tmp_path / "all")


def partitioned(folder, table, column):
    """As Spark and pandas write it, with the column in the folders' names alone."""
    for (value,), part in pl.DataFrame(table).partition_by(column, as_dict=True).items():
        path = folder / f"{column}={value.replace('/', '%2F')}" / "part-0.parquet"
        part.drop(column).write_parquet(path, mkdir=True)
    return folder


def test_a_partitioned_table_of_outputs_keeps_its_systems(read, tmp_path):
    table = {"id": IDS * 2, "output": T5 + GPT, "model": ["google/t5"] * 6 + ["gpt"] * 6}
    assert read(partitioned(tmp_path / "o", table, "model")) == {"google/t5": T5, "gpt": GPT}


def test_a_partitioned_dataset_keeps_its_splits(write, tmp_path):
    table = {"reference": T5, "split": ["train"] * 4 + ["test"] * 2}
    examples = read_dataset(partitioned(tmp_path / "d", table, "split")).examples()
    assert [one.references[0] for one in examples] == T5[4:]
    chat = [{"role": "user", "content": "Hi."}, {"role": "assistant", "content": "Hello."}]
    write("chats/split=train/part-0.json", json.dumps({"messages": chat}))
    assert list(read_dataset(tmp_path / "chats").splits) == ["train"]


def test_a_partitioned_table_of_ratings_keeps_its_annotators(tmp_path):
    table = {"id": [1, 2] * 2, "system": "a", "fluency": [1, 5] * 2, "rater": list("xxyy")}
    board = evalsite.ratings(partitioned(tmp_path / "r", table, "rater"))
    assert (board.cell("a", "fluency").value, board.agreement[0].alpha) == (3, 1)


def test_a_batch_s_numbered_requests_give_the_places(write, read):
    batch = [{"custom_id": f"request-{n + 1}", "output": T5[n]} for n in (3, 0, 5, 1, 4, 2)]
    with pytest.raises(InputError, match="position=custom_id"):
        read(path := write("o.jsonl", batch))
    assert read(path, columns={"position": "custom_id"}) == {"": T5}


def test_words_are_checked_even_if_the_user_says_that_rows_are_in_order(write):
    texts = [f"table{n} is free at hour{n}" for n in range(40)]
    batch = [{"key": f"r{n}", "output": texts[n * 7 % 40]} for n in range(40)]
    references = [f"{text}." for text in texts]
    with pytest.raises(InputError, match="not in the examples' order"):
        evalsite.score(references, write("o.jsonl", batch), output_columns={"id": ""})


@pytest.mark.parametrize(
    ("files", "systems"),
    [
        (["t5/rank0", "t5/rank1", "gpt/rank0"], ["t5", "gpt"]),
        (["a/p.rank0", "a/p.rank1", "b/p"], ["a", "b"]),
        (["a/t5.rank0", "a/t5.rank1", "b/t5", "b/gpt"], ["a/t5", "b/t5", "b/gpt"]),
    ],
)
def test_folders_name_the_systems_where_files_do_not(write, read, tmp_path, files, systems):
    for at, name in enumerate(files):
        write(f"all/{name}.jsonl", rows(T5, slice(at, None, 2) if at < 2 else slice(None)))
    assert read(tmp_path / "all") == dict.fromkeys(systems, T5)


@pytest.mark.parametrize(
    ("other", "message"), [("", "the file is empty"), ("id,text_out\na,Hi\n", "another name")]
)
def test_a_system_s_file_without_outputs_is_refused(write, read, tmp_path, other, message):
    write("all/t5.csv", pl.DataFrame(rows(T5)).write_csv())
    write("all/gpt.csv", other)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "all")
