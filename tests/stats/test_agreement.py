"""Expected values come from the krippendorff and statsmodels packages."""

import krippendorff
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

from evalsite.stats.agreement import agreement


def measure(table, level="ordinal"):
    """`table` has a row of ratings for each response, with None for a gap."""
    values = np.array(table, float)
    given = ~np.isnan(values)
    return agreement(np.nonzero(given)[0], values[given], level)


def tables(points):
    return st.lists(st.lists(st.sampled_from(points), min_size=4, max_size=4), min_size=2)


@pytest.mark.parametrize("level", ["nominal", "ordinal", "interval"])
@given(tables([None, 1, 2, 3.5, 7]))
def test_alpha_with_gaps(level, table):
    values = np.array(table, float)
    paired = values[(~np.isnan(values)).sum(axis=1) > 1]
    assume(len(np.unique(paired[~np.isnan(paired)])) > 1)
    expected = krippendorff.alpha(values.T, level_of_measurement=level)
    assert measure(table, level).alpha == pytest.approx(expected, abs=1e-9)


@given(tables([1, 2, 3]))
def test_kappa(table):
    assume(len(np.unique(table)) > 1)
    assert measure(table).kappa == pytest.approx(fleiss_kappa(aggregate_raters(table)[0]), abs=1e-9)


def test_raw_agreement_is_the_share_of_equal_pairs_per_response():
    found = measure([[1, 1, 2], [3, 3, None], [5, None, None]])
    assert (found.raw, found.responses, found.ratings) == (pytest.approx((1 / 3 + 1) / 2), 2, 5)


def test_constant_ratings_are_undefined_beside_raw_agreement():
    found = measure([[4, 4], [4, 4]])
    assert (found.alpha, found.kappa, found.raw) == (None, None, 1)
    assert "Every rating is 4" in found.reason


def test_single_ratings_are_undefined():
    found = measure([[1], [2]])
    assert (found.alpha, found.raw, found.reason) == (None, None, "No response was rated twice.")


def test_a_continuous_scale_needs_no_table_of_every_pair_of_values():
    """Signal and noise of equal variance give an interval alpha of one half."""
    random = np.random.default_rng(0)
    table = random.normal(size=(100_000, 1)) + random.normal(size=(100_000, 2))
    assert measure(table, "interval").alpha == pytest.approx(0.5, abs=0.01)
