import json

import pytest
from click.testing import CliRunner

from evalsite.cli import main
from evalsite.corpus.native import write_dataset
from tests.generators.neural import tiny


def evalsite(*arguments):
    return CliRunner().invoke(main, [str(a) for a in arguments], catch_exceptions=False)


@pytest.fixture
def dataset(tmp_path):
    dialogues = tiny.varied_dialogues(splits=("train", "test")).splits.values()
    with (tmp_path / "films.jsonl").open("wb") as file:
        write_dataset(file, [dialogue for split in dialogues for dialogue in split])
    return tmp_path / "films.jsonl"


def test_train_then_generate_then_score(dataset, tmp_path):
    out, outputs = tmp_path / "runs" / "model", tmp_path / "mine.jsonl"
    options = ["--model", "bilstm-copy", "--graph", "--width", 32, "--epochs", 20]
    trained = evalsite("train", dataset, "--out", out, *options)
    assert trained.exit_code == 0
    assert trained.stdout.startswith(f"Wrote {out}: step ")
    assert "12 held-out training examples" in trained.stdout
    assert "100%" in trained.stderr.splitlines()[-1]

    assert evalsite("generate", out, dataset, "--out", outputs).exit_code == 0
    board = evalsite("score", dataset, outputs, "--format", "json")
    scores = json.loads(board.stdout)["systems"][0]["scores"]
    assert scores["bleu"]["value"] == pytest.approx(100)
    assert scores["slot_error"]["value"] == 0
    assert 1 < scores["perplexity"]["value"] < 1.5


def test_a_model_is_not_tested_on_its_training_dialogues_under_other_splits(tmp_path):
    whole, model, out = tmp_path / "whole.jsonl", tmp_path / "model", tmp_path / "out.jsonl"
    evalsite("towns", "--dialogues", 20, "--places", 12, "--out", whole)
    options = ["--model", "bilstm", "--width", 8, "--epochs", 0.01, "--split-seed", 1]
    assert evalsite("train", whole, "--out", model, *options).exit_code == 0

    def generate(data, *options):
        return evalsite("generate", model, data, "--out", out, "--max-new-tokens", 2, *options)

    for other in ([], ["--split-seed", 2]):
        assert "Give the same --split-seed" in generate(whole, *other).stderr
    assert not out.exists()
    evalsite("export", whole, "--split-seed", 1, "--out", tmp_path / "split.jsonl")
    evalsite("towns", "--dialogues", 2, "--seed", 5, "--out", tmp_path / "new.jsonl")
    assert generate(whole, "--split-seed", 1).exit_code == 0
    assert generate(tmp_path / "split.jsonl").exit_code == 0
    assert generate(tmp_path / "new.jsonl").exit_code == 0


def test_a_limit_in_minutes_ends_training(dataset, tmp_path):
    options = ["--model", "hred", "--width", 8, "--minutes", 0.005, "--epochs", 10_000]
    assert evalsite("train", dataset, "--out", tmp_path / "out", *options).exit_code == 0
    curve = json.loads((tmp_path / "out" / "training.json").read_text())["curve"]
    assert curve[-1]["seconds"] >= 0.3
    assert all(point["seconds"] < 0.3 for point in curve[:-1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--model", "bilstm_copy"], "Choose from bilstm, bilstm-copy"),
        (["--model", "bilstm", "--encoder", "a/b"], "--encoder does not apply to bilstm"),
        (["--model", "bilstm", "--history-turns", "2"], "--history-turns does not apply"),
        (["--model", "a/b", "--graph"], "Only the built-in architectures"),
        (["--model", "bilstm", "--epochs", "-1"], "epochs must be between"),
        (["--model", "./no/such/folder"], "no folder"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_nothing(dataset, tmp_path, options, message):
    result = evalsite("train", dataset, "--out", tmp_path / "out", *options)
    assert result.exit_code == 1
    assert message in result.stderr
    assert sum(not line.startswith("Read ") for line in result.stderr.splitlines()) == 1
    assert not (tmp_path / "out").exists()
