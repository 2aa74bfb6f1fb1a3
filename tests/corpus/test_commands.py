import io
import json

import openpyxl
import pytest
from click.testing import CliRunner

from evalsite.cli import main
from evalsite.corpus.datasets import read_dataset

TABLE = "dialogue_id,split,domain,acts,text\nd,=1+1,<b>&_,bye(),One\nd,=1+1,taxi,,Two\n"


def evalsite(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def inspect(write):
    path = write("d.csv", TABLE)
    return lambda *more: evalsite("inspect", path, "--column", "reference=text", *more)


def test_inspect_gives_counts_as_json(inspect):
    (split,) = json.loads(inspect("--format", "json").stdout)["splits"].values()
    assert (split["dialogues"], split["examples"], split["intents"]) == (1, 2, {"bye": 1})


@pytest.mark.parametrize(
    ("format", "expected"),
    [
        ("table", "domain <b>&_"),
        ("csv", "count of,with,'=1+1"),
        ("markdown", r"domain \<b\>\&\_"),
        ("html", "domain &lt;b&gt;&amp;_"),
        ("latex", r"\&\_"),
    ],
)
def test_names_stay_text_in_every_format(inspect, format, expected):
    assert expected in inspect("--format", format).stdout


def test_inspect_writes_a_workbook(inspect, tmp_path):
    inspect("--out", tmp_path / "d.xlsx")
    sheet = openpyxl.load_workbook(io.BytesIO((tmp_path / "d.xlsx").read_bytes())).active
    assert (sheet["C1"].value, sheet["C1"].data_type, sheet["C3"].value) == ("=1+1", "s", 2)


def test_bad_input_gets_one_message(write):
    result = evalsite("inspect", write("d.csv", TABLE))
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert "--column reference=NAME" in result.stderr


@pytest.mark.parametrize("name", ["out.jsonl", "out.jsonl.gz"])
def test_an_export_reads_back_equal(write, tmp_path, name):
    path = write("refs.txt", "one\ntwo\nthree\n")
    evalsite("export", path, "--split-seed", 4, "--out", tmp_path / name)
    assert read_dataset(tmp_path / name) == read_dataset(path, split_seed=4)


def test_a_failed_export_harms_no_file(write):
    bad, earlier = write("refs.txt", "one\n\nthree\n"), write("out.jsonl", "kept")
    assert evalsite("export", bad, "--out", earlier).exit_code == 1
    assert evalsite("export", bad).stdout == ""
    assert "one of the inputs" in evalsite("export", earlier, "--out", earlier).stderr
    assert earlier.read_text() == "kept"
