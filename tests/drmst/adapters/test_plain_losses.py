"""Arrays of losses: their sign, their missing rows, and tables of them."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

from drmst import ComparisonError, Fit, compare, compare_many, tau_sensitivity

ERRORS = np.random.default_rng(0).normal(size=(3, 200)) * [[1], [1.5], [2]]
GOOD, FAIR, POOR = ERRORS**2
DAYS = pd.date_range("2020", periods=200)


def test_values_that_are_never_positive_are_refused_and_each_remedy_works():
    with pytest.raises(ComparisonError, match=r"never positive.*log-likelihoods.*scikit-learn.*-a, -b.*kind='other'"):
        compare(-GOOD, -POOR)
    shifted = (Fit(loss - 100, kind="other", time_series=True) for loss in (GOOD, POOR))
    assert compare(*shifted).pvalue == approx(compare(GOOD, POOR).pvalue)
    with pytest.raises(ComparisonError, match="never positive"):
        compare_many(pd.DataFrame({"a": -GOOD, "b": -FAIR}).shift())


def test_log_densities_that_are_sometimes_positive_are_told_from_their_negatives():
    right, wrong = (stats.norm.logpdf(0.38 * ERRORS[0], scale=scale) for scale in (0.38, 0.35))
    with pytest.raises(ComparisonError, match="lower tail"):
        compare(right, wrong)
    assert compare(-right, -wrong).difference_test.difference == approx(np.mean(wrong - right))
    assert compare(np.zeros(200), GOOD).decision == "A"


@pytest.mark.parametrize("form", ["arrays", "series", "shorter series"])
def test_rows_outside_a_forecasts_span_are_left_out(form):
    a, b = np.r_[[np.nan] * 3, GOOD[3:]], np.r_[np.nan, FAIR[1:-1], np.nan]
    if form != "arrays":
        a, b = pd.Series(a, DAYS), pd.Series(b, DAYS)
    result = compare(a.dropna(), b.dropna()) if form == "shorter series" else compare(a, b)
    assert result.pvalue == compare(GOOD[3:-1], FAIR[3:-1]).pvalue
    assert "Left out" in result.summary()


@pytest.mark.parametrize(
    ("losses", "message"),
    [
        (np.where(np.arange(200) == 50, np.nan, GOOD), "missing .* 50"),
        (np.full(200, np.nan), "all missing"),
        (np.r_[np.inf, GOOD[1:]], "infinite"),
        (GOOD * 1e200, "undefined"),
    ],
)
def test_losses_that_cannot_be_used_give_no_verdict(losses, message):
    with pytest.raises(ComparisonError, match=message):
        compare(losses, FAIR)


def test_nan_in_one_replication_fails_that_one():
    batch = np.stack([GOOD, np.r_[np.nan, GOOD[1:]]])
    assert compare(batch, np.stack([POOR, POOR])).decision.tolist() == ["A", "failed"]
    assert compare_many([batch, np.stack([POOR, POOR])]).failed.tolist() == [False, True]


def test_a_table_of_losses_is_ranked_on_the_rows_that_all_share():
    table = pd.DataFrame({"good": GOOD, "fair": FAIR, "poor": np.r_[[np.nan] * 5, POOR[5:]]}, DAYS)
    ranking = compare_many(table)
    assert ranking.best_set == ["good"]
    assert ranking.pairs[0, 1].pvalue == compare(GOOD[5:], FAIR[5:]).pvalue
    with pytest.raises(ComparisonError, match="set_index"):
        compare_many(table.reset_index())


def test_sensitivity_claims_nothing_of_a_tau_that_is_refused():
    result = compare(GOOD, POOR)
    trace = tau_sensitivity(result, [0, 190])
    assert trace.table["decision"].tolist() == ["A", "refused"]
    assert "every" not in repr(trace)
    assert "refused at tau = 190" in repr(tau_sensitivity(result, [190]))
    for taus in ([], [-1], [1.5]):
        with pytest.raises(ComparisonError, match="tau"):
            tau_sensitivity(result, taus)


def test_huge_weights_with_lags_are_refused_in_small_memory():
    data, weights = dict(zip("xyz", ERRORS, strict=True)), np.r_[1e7, np.ones(199)]
    compare("y ~ x", "y ~ z", data=data, tau=2)
    tracemalloc.start()
    try:
        with pytest.raises(ComparisonError, match="tau=0"):
            compare("y ~ x", "y ~ z", data=data, weights=weights, tau=2)
        assert tracemalloc.get_traced_memory()[1] < 1e7
    finally:
        tracemalloc.stop()


def test_log_densities_in_small_units_are_not_taken_for_losses():
    returns = 0.01 * np.random.default_rng(0).standard_t(4, 2000)
    heavy, normal = stats.t.logpdf(returns, 4, 0, 0.01), stats.norm.logpdf(returns, 0, 0.014)
    with pytest.raises(ValueError, match="long lower tail"):
        compare(heavy, normal)
    assert compare(-heavy + 9, -normal + 9, tau=0).decision == "A"
