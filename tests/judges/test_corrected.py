"""People's ratings with a judge's beside them."""

import csv
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import evalsite
from evalsite.cli import main
from evalsite.errors import InputError
from evalsite.judgements.columns import rating_columns
from evalsite.judgements.judge_files import as_judges, beside_people
from evalsite.judgements.table import Judgement, Judgements, Status
from evalsite.report.board import build_leaderboard
from evalsite.report.formats import FORMATS
from evalsite.report.slicing import restrict
from tests.support.judged import judged_rates, simulated

JUDGE = "Judge: quality"


def table(values, **fields):
    """From each system's values, by the example's number."""
    return Judgements.of(
        Judgement(f"e{n}", system, {"quality": float(value)}, **fields)
        for system, own in values.items()
        for n, value in enumerate(own)
    )


def scores(seed=0, examples=1000):
    random = np.random.default_rng(seed)
    quality = random.normal(3, 0.8, (2, examples))
    people = quality + random.normal(0, 0.5, quality.shape)
    judge = quality + random.normal(0, 0.5, quality.shape) + [[0.5], [0]]
    return people, judge


def board_of(people, judge, rated=200, **options):
    given = table(dict(zip("ab", people[:, :rated], strict=True)))
    return evalsite.ratings(given, judge=table(dict(zip("abc", judge, strict=False))), **options)


def test_scores_and_differences_equal_ppi_python():
    """From ppi-python's ppi_mean_pointestimate and ppi_mean_ci, which use z where we use t."""
    board = board_of(*scores())
    cell, pair = board.cell("a", "quality"), board.comparisons[0].seen_from("a")
    assert cell.value == pytest.approx(2.95873254748, abs=1e-9)
    assert cell.high - cell.low == pytest.approx(0.20390, rel=0.015)
    assert pair.difference == pytest.approx(-0.06644257530, abs=1e-9)
    assert pair.high - pair.low == pytest.approx(0.31399, rel=0.015)
    assert pair.test.startswith("prediction-powered t-test")


def test_a_biased_judge_misleads_alone_and_not_beside_people():
    rates = judged_rates(250, 100, 500)
    assert rates["judge alone"] > 0.95
    assert rates["t"] == pytest.approx(0.05, abs=0.04)
    assert rates["coverage"] == pytest.approx(0.95, abs=0.04)
    assert rates["width"] < 0.9


@given(st.integers(0, 10**6), st.sampled_from([1, 4]), st.booleans())
def test_no_judge_widens_an_interval(seed, turns, useful):
    people, judge = simulated(np.random.default_rng(seed), 40, 200, useful=useful, turns=turns)
    alone, helped = evalsite.ratings(people), evalsite.ratings(people, judge=judge)
    for before, after in [
        (alone.cell("a", "quality"), helped.cell("a", "quality")),
        (alone.comparisons[0], helped.comparisons[0]),
    ]:
        assert after.high - after.low <= before.high - before.low + 1e-12


def test_a_system_that_people_did_not_rate_has_only_the_judges_score():
    people, judge = scores()
    board = board_of(people, [*judge, judge[0] + 1])
    assert board.cell("c", "quality").value is None
    assert board.cell("c", JUDGE).value == pytest.approx(judge[0].mean() + 1)
    assert [row.name for row in board.rows][-1] == "c"
    assert "annotators" not in board.headings[1].test


def test_the_judges_worth_is_its_saving_of_variance():
    people, judge = scores()
    board = board_of(people, judge)
    more = 0
    for name, own in zip("ab", people[:, :200], strict=True):
        cell = board.cell(name, "quality")
        error = (cell.high - cell.value) / stats.t.ppf(0.975, 199)
        more += own.var(ddof=1) / error**2 - 200
    assert f"Beside their 400 ratings, it was worth about {more:.0f} more." in " ".join(board.notes)


def test_ratings_that_the_judge_lacks_still_count():
    people, judge = scores()
    judge[people < 2] = np.nan  # It can't read the worst responses.
    cell = board_of(people, judge).cell("a", "quality")
    assert cell.n == 200
    assert cell.low < 3 < cell.high


def test_empty_responses_that_people_never_saw_do_not_move_their_score():
    people, judge = scores()
    rated, judged = table({"a": people[0, :200]}), table({"a": judge[0]})
    empty = [Judgement(f"x{n}", "a", {"quality": 1}, status=Status.EMPTY) for n in range(300)]
    before = evalsite.ratings(rated, judge=judged)
    after = evalsite.ratings(rated, judge=Judgements.of([*judged, *empty]))
    assert after.cell("a", "quality") == before.cell("a", "quality")
    assert after.cell("a", JUDGE).value == pytest.approx((judge[0].sum() + 300) / 1300)


def test_a_sample_that_is_not_random_is_not_corrected():
    people, judge = scores()
    assert "not look like a random" not in " ".join(board_of(people, judge).notes)
    best_first = np.argsort(-judge[0])
    board = board_of(people[:, best_first], judge[:, best_first])
    assert "unlike the other responses of a. So these are people's" in " ".join(board.cautions)
    assert board.cell("a", "quality").value == pytest.approx(people[0, best_first[:200]].mean())


@pytest.mark.parametrize("top", [1, 7, 10, 100])
def test_a_judge_on_another_scale_has_no_offset_and_still_corrects(top):
    people, judge = np.clip(scores(), 1, 5)
    usual, other = board_of(people, judge), board_of(people, (judge - 1) / 4 * top)
    assert usual.judges[0].offset and not usual.judges[0].is_rescaled
    assert other.judges[0].offset is None and "another scale" in repr(other)
    assert other.cell("a", JUDGE).value == pytest.approx((judge[0].mean() - 1) / 4 * top)
    assert other.judges[0].systems[0].taste.value == pytest.approx(0.5, abs=0.1)
    for end in "low", "high":
        found, expected = (getattr(one.cell("a", "quality"), end) for one in (other, usual))
        assert found == pytest.approx(expected)


def test_a_harsh_judge_keeps_its_offset():
    people, judge = np.clip(scores(), 1, 5)
    harsh = 1 + (judge - 1) / 4
    offset = board_of(people, harsh).judges[0].offset
    assert offset.value == pytest.approx((harsh - people)[:, :200].mean())


def test_few_dialogues_get_no_correction():
    people, judge = scores()
    board = board_of(people, judge, rated=19)
    assert board.cell("a", "quality").value == pytest.approx(people[0, :19].mean())
    assert "These are people's ratings alone." in " ".join(board.notes)


def test_a_slice_is_corrected_by_its_own_examples():
    people, judge = scores()
    both = beside_people(table({"a": people[0, :200]}), [as_judges(table({"a": judge[0]}), "")])
    column = rating_columns(both)[0]
    even = np.array([int(unit[1:]) % 2 == 0 for unit in column.example_ids])
    part = build_leaderboard([restrict(column, even)]).cell("a", "quality")
    whole = board_of(people[:, ::2], judge[:, ::2], rated=100).cell("a", "quality")
    assert (part.value, part.low) == pytest.approx((whole.value, whole.low))


def test_only_the_judge_that_agrees_best_corrects():
    people, judge = scores()
    judges = [table({"a": scores(1)[1][0]}, rater="dice"), table({"a": judge[0]}, rater="good")]
    board = evalsite.ratings(table({"a": people[0, :200]}), judge=judges)
    assert [(one.judge, one.corrects) for one in board.judges] == [
        ("Judge dice", False),
        ("Judge good", True),
    ]
    assert board.cell("a", "quality").value == board_of(people, judge).cell("a", "quality").value


def test_the_checks_equal_scipy():
    first, judge = scores()
    second = first + np.random.default_rng(1).normal(0, 0.5, first.shape)
    first, second, judge = (one[:, :100] for one in (first, second, judge))
    judge[1, 7] = 40
    rows = [*table({"a": first[0], "b": first[1]}), *table({"a": second[0], "b": second[1]})]
    both = beside_people(
        Judgements.of(rows), [as_judges(table({"a": judge[0], "b": judge[1]}), "")]
    )
    lengths = {(f"e{n}", "ab"[s]): judge[s, n] ** 2 for s, n in np.ndindex(judge.shape)}
    check = rating_columns(both, lengths=lengths)[1].check

    def rho(x, y):
        return pytest.approx(stats.spearmanr(np.ravel(x), np.ravel(y)).statistic)

    mean = (first + second) / 2
    assert check.per_response.value == rho(judge, mean)
    assert check.person_with_others == rho([first, second], [second, first])
    assert check.judge_with_others == rho([judge, judge], [second, first])
    assert check.offset.value == pytest.approx((judge - mean).mean())
    gaps = (judge - mean)[0] - (judge - mean)[1]
    taste = check.systems[0].taste
    assert (taste.low, taste.high) == pytest.approx(
        stats.ttest_1samp(gaps, 0).confidence_interval()
    )
    assert (check.disputes[0].unit, check.disputes[0].system) == ("e7", "b")
    assert (check.judge_with_length, check.people_with_length) == (
        rho(judge, judge),
        rho(mean, judge),
    )


def test_a_taste_for_one_system_is_named():
    (check,) = board_of(*scores()).judges
    assert [(one.name, one.significant) for one in check.systems] == [("a", True), ("b", True)]
    assert check.systems[0].taste.low < 0.5 < check.systems[0].taste.high


def test_a_judge_that_always_prefers_the_first_is_found_out():
    def row(n, a, b, share, rater=""):
        return Judgement(str(n), a, {"preference": share}, rater, opponent=b)

    people = [row(n, "a", "b", float(n % 4 > 0), who) for n in range(40) for who in "xy"]
    judge = Judgements.of(row(n, *order, 1.0) for n in range(40) for order in ["ab", "ba"])
    board = evalsite.ratings(people, judge=judge)
    (check,) = board.judges
    assert (check.first_wins, check.position_is_significant) == (1, True)
    assert check.person_with_others == pytest.approx(1) and not check.corrects
    assert board.cell("a", "Judge: preference").value == pytest.approx(0, abs=1e-6)
    assert "annotators" not in board.headings[-1].test
    assert not any("nothing checks it" in note for note in board.notes)
    assert "the first response (100%)" in repr(board)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    people, judge = scores(examples=200)
    # Only the judge's table knows the dialogues, and it spells the names in its own way.
    tables = {
        "people.csv": [("id", "system", "quality")],
        "gpt.csv": [("id", "dialogue_id", "system", "Quality")],
    }
    for s, n in np.ndindex(judge.shape):
        tables["people.csv"] += [(f"e{n}", "ab"[s], round(people[s, n], 1))] * (n % 3 == 0)
        tables["gpt.csv"].append((f"e{n}", f"d{n // 4}", "AB"[s], round(judge[s, n], 1)))
    for name, rows in tables.items():
        with Path(name).open("w", newline="") as file:
            csv.writer(file).writerows(rows)


def test_every_export_says_judge(files):
    board = evalsite.ratings("people.csv", judge="gpt.csv")
    assert [(h.title, h.kind, h.dialogues) for h in board.headings] == [
        ("quality (people + Judge)", "rating", 50),
        ("Judge gpt: quality", "judge", 50),
    ]
    for format in set(FORMATS) - {"xlsx"}:
        assert "Judge gpt" in board.export(format).decode()
    methods = board.export("methods").decode()
    assert "A model (Judge gpt) rated quality" in methods and "PPI++" in methods
    assert "to 67 examples" in methods and "were rated for quality. " in methods
    rows = csv.DictReader(board.export("csv").decode().splitlines())
    assert {row["quality_note"] for row in rows} == {"People's score, corrected with a judge."}


def test_the_bundle_gives_the_same_numbers(files):
    command = "ratings people.csv --judge gpt.csv --bundle all.zip --out board.json"
    assert CliRunner().invoke(main, command.split()).exit_code == 0
    zipfile.ZipFile("all.zip").extractall("all")
    path = {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin"}
    subprocess.run(["sh", "commands.sh"], cwd="all", env=path, check=True, capture_output=True)
    first, again = (json.loads(Path(n).read_text()) for n in ["board.json", "all/results-1.json"])
    assert again["systems"] == first["systems"] and again["notes"] == first["notes"]
    assert again["judges"].keys() == first["judges"].keys() == {"Judge gpt: quality"}


def test_a_judge_whose_ids_are_not_peoples_is_said_to_be_unchecked(files):
    Path("other.csv").write_text("id,system,quality\n0,a,3\n1,a,4\n")
    for name, is_noted in ("other.csv", True), ("gpt.csv", False):
        notes = evalsite.ratings("people.csv", judge=name).notes
        assert any("nothing checks it" in note for note in notes) == is_noted


def test_two_judges_of_one_name_are_not_averaged(files):
    Path("other").mkdir()
    Path("other/gpt.csv").write_text("id,system,quality\ne0,A,3\ne1,A,4\n")
    with pytest.raises(InputError, match="a judge named 'gpt' that rates A on example e0"):
        evalsite.ratings("people.csv", judge=["gpt.csv", "other/gpt.csv"])
    Path("other/gpt.csv").write_text("id,system,quality\ne0,new,3\ne1,new,4\n")
    board = evalsite.ratings("people.csv", judge=["gpt.csv", "other/gpt.csv"])
    assert board.cell("new", "Judge gpt: quality").value == 3.5


def test_a_judge_of_other_criteria_or_off_the_scale_is_refused(files):
    Path("other.csv").write_text("id,system,score\ne0,a,3\ne1,a,4\n")
    with pytest.raises(InputError, match="The judge rated 'score', and people rated 'quality'"):
        evalsite.ratings("people.csv", judge="other.csv")
    Path("wide.csv").write_text("id,system,quality\ne0,a,3\ne1,a,40\n")
    with pytest.raises(InputError, match="Judge wide: a has 40 for quality on example e1"):
        evalsite.ratings("people.csv", judge="wide.csv", bounds=(-5, 10))
