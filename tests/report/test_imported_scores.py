"""Scores from other tools as columns, and each response's scores as a table."""

import csv
import json
import subprocess
import zipfile

import pytest
from click.testing import CliRunner

import evalsite
from evalsite.cli import main
from evalsite.errors import InputError
from tests.support.site import EVALSITE

REFERENCES = ["a b", "c d", "e f"]


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def values(board):
    return {(row.name, cell.key): cell.value for row in board.rows for cell in row.cells}


def test_numeric_columns_of_outputs_become_metrics_and_bookkeeping_does_not(write):
    header = "id;response;COMET;Loss;turn_id;seed;note;nearly\n"
    a = write("a.csv", header + "3;e f;0,9;1;1;7;x;1\n1;a b;0,3;2;2;7;y;2\n2;c;n/a;3;3;7;z;oops\n")
    rows = [{"response": text, "COMET": 0.5, "flag": True} for text in REFERENCES]
    b = write("b.jsonl", "\n".join(map(json.dumps, rows)))
    readings = []
    board = evalsite.score(REFERENCES, [a, b], metrics="chrf", readings=readings)
    assert [(one.key, one.higher_is_better) for one in board.headings] == [
        ("chrf", True),
        ("COMET", True),
        ("Loss", False),
    ]
    assert (board.cell("a", "COMET").value, board.cell("a", "COMET").n) == (pytest.approx(0.6), 2)
    assert board.cell("b", "Loss").missing == "None was imported."
    assert any("higher is taken as better" in note for note in board.notes)
    assert "'nearly' is not read as a score, since row 4 holds 'oops'." in readings[0].notes


OUTPUTS = {"Base": ["a b", "c", "x"], "=new": ["a", "c d", "e f"]}


def test_a_table_of_scores_joins_by_id_and_system_and_may_be_named(write):
    table = write(
        "s.csv", "system,id,bleu,risk\nbase,2,10,1\n=new,1,30,2\nbase,1,20,5\nold,1,0,0\n"
    )
    readings = []
    options = {"scores": table, "lower_is_better": ["RISK"], "readings": readings}
    board = evalsite.score(REFERENCES, OUTPUTS, metrics="bleu,risk", sort="risk", **options)
    assert values(board)["Base", "bleu (imported)"] == 15
    assert (values(board)["Base", "risk"], board.rows[0].name) == (3, "=new")
    assert readings[0].rows_left_out == {"not scored here: 'old'": 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,system,q\n9,Base,1\n", "line 2: this split has no example '9'"),
        ("id,system,q\n1,Base,1\n1,base,2\n", "second row for the example '1'"),
        ("id,system,q\n1,other,1\n", "its scores are for 'other'"),
        ("id,q\n1,1\n", "column 'system'"),
        ("system,q\nBase,1\n", "name the examples' column 'id'"),
        ("id,system,q\n1,Base,good\n", "no column holds scores"),
        ('id,system,q\n1,Base,"1,234"\n', "decimals or thousands"),
    ],
)
def test_a_table_that_does_not_fit_is_refused_with_the_cause(write, text, message):
    with pytest.raises(InputError, match=message):
        evalsite.score(REFERENCES, OUTPUTS, scores=write("s.csv", text))


@pytest.mark.parametrize("format", ["csv", "tsv", "jsonl", "xlsx"])
def test_each_responses_scores_can_be_read_back(tmp_path, format):
    path = tmp_path / f"rows.{format}"
    board = evalsite.score(
        REFERENCES, OUTPUTS, metrics="rouge1,length,slot_error", per_response=path
    )
    again = values(evalsite.score(REFERENCES, OUTPUTS, metrics="chrf", scores=[path]))
    assert {key: again[key] for key in values(board)} == pytest.approx(values(board))


def test_the_command_writes_a_row_for_each_response_and_gates_only_on_a_named_score(write):
    rows = range(1, 31)
    dataset = write("references.txt", "a b\n" * 30)
    old, new = (
        write(f"{name}.csv", "id,response,q\n" + "".join(f"{n},a,{n % 3 + q}\n" for n in rows))
        for name, q in [("old", 5), ("new", 0)]
    )

    def run(*options):
        return CliRunner().invoke(main, ["score", *map(str, [dataset, old, new, *options])])

    table = dataset.with_name("rows.csv")
    assert run("--metrics", "rouge1", "--per-response", table).exit_code == 0
    found = list(csv.reader(table.open()))
    assert (found[0], len(found)) == (["id", "system", "rouge1", "q"], 61)
    assert (found[1][:2], list(map(float, found[1][2:]))) == (["1", "old"], [200 / 3, 6])
    assert "one of the inputs" in run("--per-response", old).stderr
    gate = ["--baseline", "old", "--fail-if-worse"]
    assert (run(*gate).exit_code, run(*gate, "--metrics", "chrf,q").exit_code) == (0, 3)


def test_a_bundle_holds_the_imported_scores(write, tmp_path):
    table = write("s.csv", "system,id,chrf,risk\nBase,2,10,1\n=new,1,30,2\nBase,1,20,5\n")
    options = {"scores": table, "lower_is_better": ["risk"], "bundle": tmp_path / "b.zip"}
    board = evalsite.score(REFERENCES, OUTPUTS, metrics="chrf", **options)
    zipfile.ZipFile(tmp_path / "b.zip").extractall(tmp_path / "b")
    script = (tmp_path / "b" / "commands.sh").read_text().replace("evalsite", " ".join(EVALSITE))
    subprocess.run(["sh", "-c", script], cwd=tmp_path / "b", check=True)
    again = json.loads((tmp_path / "b" / "results-1.json").read_text())
    assert again["columns"] == json.loads(board.export("json"))["columns"]
    scores = {(s["name"], k): c["value"] for s in again["systems"] for k, c in s["scores"].items()}
    assert scores == values(board)


def test_a_judges_table_of_ratings_still_says_judge_as_scores(write):
    table = write("j.csv", "id,system,Annotator,fluency\n1,Base,(judge) m,4\n2,Base,(judge) m,3\n")
    board = evalsite.score(REFERENCES, OUTPUTS, metrics="chrf", scores=table)
    assert [one.title for one in board.headings] == ["chrF", "Judge m: fluency"]
    assert board.cell("Base", "Judge m: fluency").value == 3.5


def test_a_size_is_not_ranked_and_a_speed_is_no_time(write):
    arrows = {"n_tokens": "", "outputLength": "", "tokens_per_sec": "↑", "edit_distance": "↓"}
    arrows |= {"elapsed_s": "↓"}
    arrows |= {"latencyMs": "↓", "token_f1": "↑", "length_norm_logprob": "↑"}
    arrows |= dict.fromkeys(["reciprocal_rank", "no_hallucination", "f1_tokens"], "↑")
    files = [
        write(
            f"{size}.csv",
            f"response,{','.join(arrows)}\n"
            + "".join(f"a b{f',{size + n % 3}' * len(arrows)}\n" for n in range(30)),
        )
        for size in (10, 90)
    ]
    board = evalsite.score(["a b"] * 30, files, metrics="chrf")
    assert {one.key: one.arrow for one in board.headings[1:]} == arrows
    assert (board.cell("90", "n_tokens").value, board.cell("90", "n_tokens").rank) == (91, None)
    chosen = evalsite.score(["a b"] * 30, files, metrics="chrf", lower_is_better=["n_tokens"])
    assert chosen.cell("10", "n_tokens").rank == (1, 1)
