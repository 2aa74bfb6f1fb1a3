import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import sacrebleu

import evalsite
from evalsite.corpus.model import Likelihood, Response
from evalsite.errors import InputError
from evalsite.report.inputs import named
from evalsite.stats.method import TESTS

REFERENCES = ["The Rialto has two seats left.", "It starts at half past seven.", "Enjoy the film!"]
OUTPUTS = ["The Rialto has seats left.", "", "Enjoy the film tonight!"]


def test_lists_and_paths_give_sacrebleus_score(tmp_path):
    (tmp_path / "references.txt").write_text("\n".join(REFERENCES))
    (tmp_path / "a.txt").write_text("\n".join(OUTPUTS))
    from_lists = evalsite.score(REFERENCES, {"a": np.array(OUTPUTS)})
    expected = sacrebleu.corpus_bleu(OUTPUTS, [REFERENCES]).score
    assert from_lists.cell("a", "bleu").value == pytest.approx(expected)
    assert from_lists.rows[0].empty == 1
    assert evalsite.score(str(tmp_path / "references.txt"), [tmp_path / "a.txt"]) == from_lists


def test_an_example_may_have_several_references():
    others = ["The Rialto has seats.", None, "Enjoy it tonight!"]
    board = evalsite.score(zip(REFERENCES, others, strict=True), {"a": OUTPUTS}, metrics="BLEU")
    expected = sacrebleu.corpus_bleu(OUTPUTS, [REFERENCES, others]).score
    assert board.cell("a", "bleu").value == pytest.approx(expected)


def test_responses_may_carry_likelihoods():
    responses = [Response(text, Likelihood(2 * np.log(8), 2, "v"), True) for text in OUTPUTS]
    board = evalsite.score(REFERENCES, {"model": responses, "file": OUTPUTS})
    assert board.cell("model", "perplexity").value == pytest.approx(8)
    assert board.cell("file", "perplexity").missing
    assert any("dropped from 3 inputs" in note for note in board.notes)


@pytest.mark.parametrize(
    ("dataset", "outputs", "message"),
    [
        (REFERENCES, {"a": OUTPUTS[:1]}, "'a' needs a response for each example: 3, not 1"),
        (REFERENCES, {"a": ["x", float("nan"), "z"]}, "Response 2 of 'a' is a float"),
        (REFERENCES, {"a": dict.fromkeys("123", "x")}, "not a dict"),
        (REFERENCES, OUTPUTS, "no file"),
        (REFERENCES, [OUTPUTS], "Name each system"),
        (REFERENCES, {}, "no systems"),
        ([], {"a": []}, "dataset is empty"),
        (["x", 7], {"a": ["x", "y"]}, "Item 2 of the dataset"),
    ],
)
def test_bad_input_is_refused(dataset, outputs, message):
    with pytest.raises(InputError, match=message):
        evalsite.score(dataset, outputs)


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["x/a.txt", "y/b.jsonl.gz"], ["a", "b"]),
        (["x/out.txt", "y/out.txt", "y/b.txt"], ["x/out", "y/out", "b"]),
        (["x/best/out.txt", "y/best/out.txt"], ["x/best/out", "y/best/out"]),
        (["out.txt", "out.csv"], ["out.txt", "out.csv"]),
        (["a.txt", "a.txt"], ["a", "a (2)"]),
    ],
)
def test_files_with_one_stem_are_told_apart(paths, names):
    assert list(named(paths).items()) == list(zip(names, map(Path, paths), strict=True))


def test_importing_the_package_loads_nothing():
    code = "import sys, evalsite; print(*{name.split('.')[0] for name in sys.modules})"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "evalsite" in loaded
    assert not {"numpy", "msgspec", "django"} & set(loaded)


def test_dstc9_gives_the_values_of_sacrebleu_rouge_score_and_scipy(shared_data):
    folder = shared_data / "dstc9"
    board = evalsite.score(folder / "dataset.jsonl", sorted((folder / "outputs").iterdir()))
    for row in csv.DictReader((folder / "expected.csv").read_text().splitlines()):
        name = row.pop("system")
        for metric, expected in row.items():
            # rouge-score drops the letters that aren't ASCII, and three texts have some.
            tolerance = 0.02 if metric.startswith("rouge") else 5e-5
            assert board.cell(name, metric).value == pytest.approx(float(expected), abs=tolerance)
    p = {frozenset((c.a, c.b)): c.p for c in board.comparisons if c.metric == "rougeL"}
    assert p[frozenset(("team03", "team19"))] == pytest.approx(6.66e-5, rel=0.02)
    assert p[frozenset(("team11", "team15"))] == pytest.approx(0.910, abs=0.005)


@pytest.mark.parametrize("test", TESTS)
def test_on_dstc9_the_baseline_loses_to_team03_after_correction(shared_data, test):
    folder = shared_data / "dstc9"
    outputs = sorted((folder / "outputs").iterdir())
    board = evalsite.score(folder / "dataset.jsonl", outputs, metrics="bleu", test=test)
    [pair] = [c for c in board.comparisons if (c.a, c.b) == ("team03", "baseline")]
    assert pair.difference > 0
    assert pair.p_adjusted < 0.005
