"""A suite's overall columns, against SciPy, on made-up rows."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from evalsite.metrics.base import Statistics
from evalsite.report.board import rank_columns
from evalsite.report.model import System
from evalsite.report.suites import arrange_suite, suite_columns
from evalsite.stats.method import Method
from evalsite.stats.samples import mean_rows
from tests.report.boards import column
from tests.report.test_properties import assert_headline_follows


def board_of(scores, metrics=("rougeL",), **choices):
    """`scores` has each split's rows, by system."""
    splits = {
        title: [
            column({n: Statistics(mean_rows(v), "") for n, v in own.items()}, metric, size)
            for metric in metrics
        ]
        for title, own in scores.items()
        for size in [len(next(iter(own.values())))]
    }
    names = sorted({name for own in scores.values() for name in own})
    rankings = rank_columns(suite_columns(splits, names), Method())
    return arrange_suite(rankings, [*map(System, names)], [*splits], Method(), **choices)


def test_the_mean_of_two_splits_is_tested_as_by_welch():
    random = np.random.default_rng(0)
    sizes = {"x": (25, 9), "y": (300, 3)}
    scores = {t: {n: random.normal(50, sd, size) for n in "ab"} for t, (size, sd) in sizes.items()}
    board = board_of(scores)
    pair = board.verdicts(board.headings[0])["a", "b"]
    # The sum of two differences is 0 where the first equals minus the second.
    gaps = [(own["a"] - own["b"]) / 2 for own in scores.values()]
    welch = stats.ttest_ind(gaps[0], -gaps[1], equal_var=False)
    assert (pair.p, pair.low, pair.high) == pytest.approx(
        (welch.pvalue, *welch.confidence_interval())
    )
    own = stats.ttest_ind(scores["x"]["a"] / 2, -scores["y"]["a"] / 2, equal_var=False)
    cell = board.cell("a", "mean_rougeL")
    # In the middle of the scale, Wilson's interval is almost Student's.
    assert (cell.low, cell.high) == pytest.approx(tuple(own.confidence_interval()), abs=0.01)


def test_a_mean_rank_that_one_split_decides_has_that_splits_p_value():
    random = np.random.default_rng(3)
    shifts = {"x": 20, "y": -20, "z": 0.5}
    scores = {
        title: {"a": random.normal(50 + shift, 5, 60), "b": random.normal(50, 5, 60)}
        for title, shift in shifts.items()
    }
    board = board_of(scores)
    expected = stats.ttest_rel(scores["z"]["a"], scores["z"]["b"]).pvalue
    assert 0.002 < expected < 0.9
    found = board.verdicts(board.headings[1])["a", "b"].p
    assert expected - 0.015 < found < expected + 0.1


@settings(max_examples=15)
@given(st.integers(0, 2**32), st.integers(2, 4), st.sampled_from([1, 5, 30]))
def test_overall_columns_follow_from_the_table(seed, count, size):
    random = np.random.default_rng(seed)
    scores = {}
    for title in "wxyz"[:count]:
        own = {name: random.normal(random.choice([40, 50]), 5, size) for name in "abc"}
        scores[title] = own | {"twin": own["a"]} | ({"gap": own["b"] + 9} if title != "w" else {})
    # Less is better in the second metric, which has the same rows.
    board = board_of(scores, ("rougeL", "perplexity"), sort=random.choice(["", "mean_rank"]))
    names = ["a", "b", "c", "twin"]
    means = np.array([[own[name].mean() for name in names] for own in scores.values()])
    assert [board.cell(n, "mean_rougeL").value for n in names] == pytest.approx(means.mean(axis=0))
    assert [board.cell(n, "mean_rank").value for n in names] == pytest.approx([2.5] * 4)
    alone = board_of(dict(reversed(scores.items())))
    ranks = stats.rankdata(-means, axis=1).mean(axis=0)
    assert [alone.cell(n, "mean_rank").value for n in names] == pytest.approx(ranks)
    assert board.cell("gap", "mean_rougeL").value is board.cell("gap", "mean_rank").value is None
    for heading in alone.headings[:2]:
        assert alone.verdicts(heading)["a", "twin"].p == (1 if size == 30 else None)
    assert_headline_follows(alone)
