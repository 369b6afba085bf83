from functools import partial

import numpy as np
import pytest
from pytest import approx
from reference import PAIRS, assert_matches, cases, load

import drmst


def models(case):
    return [drmst.Regression(m["formula"], m["family"], zero=m.get("zero_formula")) for m in case["models"]]


@pytest.mark.parametrize("name", PAIRS)
def test_likelihoods(name):
    case = PAIRS[name]
    fits = [model.fit(load(case)) for model in models(case)]
    assert [-fit.loss.sum() for fit in fits] == approx(case["expected"]["textbook"]["loglik"], rel=1e-9)
    assert_matches(partial(drmst.compare, *fits), case)


@pytest.mark.parametrize(
    "name", [n for n, case in PAIRS.items() if {m["family"] for m in case["models"]} == {"gaussian"}]
)
def test_squared_errors(name):
    case = PAIRS[name]
    formulas = [model["formula"] for model in case["models"]]
    assert_matches(partial(drmst.compare, *formulas, data=load(case), family="least_squares"), case, "squared_error")


def test_indefinite_score_covariance_is_repaired_and_reported():
    case = PAIRS["ts_inflation_lags"]
    result = drmst.compare(*models(case), data=load(case), method="drmst", tau=3)
    assert result.variance_test.pvalue == approx(0.08529436, abs=1e-8)
    assert "indefinite" in result.summary()


@pytest.mark.parametrize("name", [name for name, case in PAIRS.items() if case["relation"] != "nested"])
def test_shi_statistic_at_the_peers_constant(name):
    case, peer = PAIRS[name], PAIRS[name]["expected"]["micsr"]
    result = drmst.compare(*models(case), data=load(case), method="nondegenerate")
    n, details = result.nobs, result.details
    spread = n * case["expected"]["textbook"]["omega2"]
    statistic = n * result.difference_test.difference / np.sqrt(spread + peer["constant"] * details["sum_of_squares"])
    assert statistic == approx(-peer["z"], abs=1e-5)


@pytest.mark.parametrize("case", cases("forecasts"), ids=lambda case: case["id"])
def test_forecasts(case):
    df = load(case)
    for entry in case["expected"]:
        losses = df.e1.abs() ** entry["power"], df.e2.abs() ** entry["power"]
        result = drmst.compare(*losses, tau=entry["tau"])
        assert (result.method, result.variance_test) == ("diebold_mariano", None)
        assert result.difference_test.statistic == approx(entry["forecast"]["dm_hln"], rel=1e-10)
        assert result.pvalue == approx(entry["forecast"]["p_hln"], rel=1e-9, abs=0)
        golden = drmst.compare(*losses, tau=entry["tau"], method="drmst")
        assert golden.difference_test.statistic == approx(entry["golden"]["z"], rel=1e-10)
