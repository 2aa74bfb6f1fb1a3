import pytest
from scipy import stats

from evalsite.errors import InputError
from evalsite.stats.factors import factor_effect, matched_pairs


def test_pairs_differ_in_the_factor_alone_and_use_each_run_once():
    variants = {
        "lstm": {"encoder": "lstm", "copy": False},
        "lstm again": {"encoder": "lstm", "copy": False},
        "lstm-copy": {"encoder": "lstm", "copy": True},
        "bert-copy": {"encoder": "bert", "copy": True},
        "bert": {"encoder": "bert", "copy": False},
        "hred-copy": {"encoder": "hred", "copy": True},
        "template": {},
    }
    expected = [("lstm", "lstm-copy"), ("bert", "bert-copy")]
    assert matched_pairs(variants, "copy", False, True) == expected


def test_the_effect_is_scipys_t_test_over_training_runs():
    without, with_ = [10, 12, 9, 15, 11], [13, 14, 8.5, 19, 12]
    effect, expected = factor_effect(without, with_), stats.ttest_rel(with_, without)
    assert effect.p == pytest.approx(expected.pvalue)
    assert (effect.low, effect.high) == pytest.approx(tuple(expected.confidence_interval()))
    assert (effect.pairs, effect.higher, effect.lower, effect.p_exact) == (5, 4, 1, 4 / 32)


def test_no_variance_falls_back_on_signs():
    assert factor_effect([1, 2, 3], [2, 3, 4]).p == 2 / 8
    assert factor_effect([1, 2, 3], [1, 2, 3]).p == 1


@pytest.mark.parametrize(
    ("with_", "message"), [([1, 2], "don't pair up"), ([1, 2, float("nan")], "needs a score")]
)
def test_scores_that_do_not_pair_are_refused(with_, message):
    with pytest.raises(InputError, match=message):
        factor_effect([1, 2, 3], with_)


def test_two_pairs_are_too_few():
    with pytest.raises(InputError, match="3 or more"):
        factor_effect([1, 2], [3, 5])
