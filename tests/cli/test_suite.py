"""`evalsite suite`, against sacrebleu and the commands for one split."""

import json
import random
from pathlib import Path

import pytest
import sacrebleu
from click.testing import CliRunner

import evalsite
from evalsite.cli import main
from tests.leaderboard.agreeing import assert_round_trip
from tests.report.test_formats import compiled

SUITE = """
title = "Main"
metrics = ["chrf", "bleu", "distinct1"]

[[splits]]
name = "News"
dataset = ["news.src", "news.tgt"]
outputs = "news/*.txt"
lowercase = true
studies = [
    {name = "Crowd", ratings = "rated.csv", judge = "gpt.csv", bounds = [1, 5]},
    {ratings = "pairs.csv"},
]

[[splits]]
name = "Chat"
dataset = "chat.tgt"
outputs = {good = "chat/good.txt", poor = "chat/poor.txt"}
studies = [{ratings = "pairs.csv"}]
"""


def write(name, lines):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("\n".join(lines) + "\n")


def lines(name):
    return Path(name).read_text().splitlines()


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    chance, words = (
        random.Random(0),
        ["The", "cab", "comes", "at", "six", "or", "seven", "to", "Mill", "Lane"],
    )
    write("news.src", [f"Ask {n}" for n in range(40)])
    for split in "news", "chat":
        references = [chance.sample(words, 8) for _ in range(40)]
        write(f"{split}.tgt", map(" ".join, references))
        for name, kept in ("good", 6), ("poor", 3):
            said = (one[:kept] + chance.sample(words, 3) for one in references)
            write(
                f"{split}/{name}.txt",
                (" ".join(one).upper()[:4] + " ".join(one)[4:] for one in said),
            )
    rows = [(n, name, chance.randint(2, 4)) for n in range(1, 41) for name in ("Good", "Poor")]
    rated = [f"{n},{name},{x + chance.choice([-1, 0, 1])}" for n, name, x in rows[:60]]
    write("rated.csv", ["id,system,fluency", *rated, "1,Reference,5", "2,Reference,4"])
    write("gpt.csv", ["id,system,fluency", *(f"{n},{name},{x}" for n, name, x in rows)])
    pairs = [f"{n},good,poor,{chance.choice('aab')}" for n in range(1, 41)]
    write("pairs.csv", ["id,system_a,system_b,winner", *pairs])
    Path("main.toml").write_text(SUITE)


def run(*arguments):
    return CliRunner().invoke(main, ["suite", "main.toml", *arguments], catch_exceptions=False)


def test_one_table_holds_metrics_ratings_judges_and_preferences(tmp_path):
    board = evalsite.suite("main.toml")
    assert [row.name for row in board.rows] == ["good", "poor", "Reference"]
    assert [heading.key for heading in board.headings][:7] == [
        *("mean_chrf", "mean_bleu", "mean_rank", "News: Crowd: fluency"),
        *("News: pairs: preference", "News: Crowd: Judge gpt: fluency", "News: chrf"),
    ]
    bleu = [
        sacrebleu.corpus_bleu(lines(f"{s}/poor.txt"), [lines(f"{s}.tgt")], lowercase=s == "news")
        for s in ("news", "chat")
    ]
    assert board.cell("poor", "mean_bleu").value == pytest.approx(
        (bleu[0].score + bleu[1].score) / 2
    )
    alone = evalsite.ratings("rated.csv", judge="gpt.csv", bounds=(1, 5)).cell("Good", "fluency")
    cell = board.cell("good", "News: Crowd: fluency")
    assert (cell.value, cell.low) == pytest.approx((alone.value, alone.low))

    methods = board.export("methods").decode()
    assert "We evaluated 2 systems on News and Chat." in methods
    assert "In the study “pairs” on Chat, responses to 40 examples" in methods
    assert "fluency (News) with Judge gpt are prediction-powered" in methods
    latex = board.export("latex")
    assert latex.count(rb"\begin{table}") == 1 and rb"\emph{Chat}" in latex
    assert "Overfull" not in compiled(latex, tmp_path)


def test_its_bundle_gives_the_same_numbers(tmp_path):
    result = run(
        "--bundle", "all.zip", "--test", "bootstrap", "--samples", "200", "--out", "a.json"
    )
    assert result.exit_code == 0, result.output
    assert "bootstrap" in json.loads(Path("a.json").read_text())["columns"]["Chat: bleu"]["test"]
    assert_round_trip(Path("all.zip").read_bytes(), tmp_path / "again", whole_keys=True)


def test_splits_with_the_same_examples_get_means_and_no_test():
    Path("main.toml").write_text(SUITE.replace('"chat.tgt"', '["news.src", "news.tgt"]'))
    board = evalsite.suite("main.toml")
    assert board.summary == "On Mean chrF, good comes first, but that can't be tested."
    assert "News and Chat have 40 examples in common" in " ".join(board.cautions)
    for heading in board.headings[:3]:
        assert (
            board.cell("good", heading.key).low is board.verdicts(heading)["good", "poor"].p is None
        )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("lowercase", "lower_case", "unknown field `lower_case`"),
        ('"Chat"', '"News"', "a name of its own"),
        ("news/*.txt", "new/*.txt", "News: There is no file new/*.txt"),
        ("chat/poor.txt", "chat/none.txt", "Chat: There is no file"),
        ('dataset = "chat.tgt"', "", "Chat needs a dataset and outputs"),
        ('"Main"', "Main", "main.toml: Invalid value (at line 2"),
        ("", "", "rated.csv is one of the inputs"),
    ],
)
def test_a_mistake_is_named(old, new, message):
    Path("main.toml").write_text(SUITE.replace(old, new))
    result = run("--out", "rated.csv")
    assert result.exit_code == 1 and message in result.stderr, result.output


def test_the_means_leave_out_the_examples_that_their_metric_does():
    suite = """metrics = ["chrf"]
        [[splits]]\nname = "News"\ndataset = "news.json"\noutputs = "cut/*.txt"
        [[splits]]\nname = "Chat"\ndataset = "chat.tgt"\noutputs = "chat/*.txt"
    """
    write("gaps.toml", [suite])
    rows = [{"context": "Go on.", "reference": text} for text in lines("news.tgt")]
    found = []
    for gaps in 0, 9:
        write("news.json", [json.dumps(rows + [{"context": "Go on.", "reference": ""}] * gaps)])
        for name in "good", "poor":
            write(f"cut/{name}.txt", lines(f"news/{name}.txt") + ["The cab"] * gaps)
        result = CliRunner().invoke(main, ["suite", "gaps.toml", "--format", "json"])
        cell = json.loads(result.stdout)["systems"][0]["scores"]["mean_chrf"]
        found.append([cell[name] for name in ("n", "value", "low", "high")])
    assert found[0][0] == 80 and found[1] == pytest.approx(found[0])
