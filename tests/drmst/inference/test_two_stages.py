"""Golden's test: failures, options and what it reports."""

import dataclasses
import json
import pickle

import numpy as np
import pytest
from pytest import approx
from samples import columns, figures, table

import drmst
from drmst import Fit, Regression, Status, compare, extend

FORMULAS = "y ~ x", "y ~ z + v"


def bare(formula, data):
    fit = Regression(formula).fit(data)
    return Fit(fit.loss, fit.score.copy(), fit.hessian)


def test_failed_replications_get_a_status_and_leave_the_others_alone():
    data = columns((6, 80))
    clean = compare("binary ~ x", "binary ~ z + v", data=data, family="logit")
    data["x"][1, 3], data["v"][2], data["binary"][3], data["binary"][4, 0] = np.nan, data["z"][2], data["x"][3] > 0, 2
    result = compare("binary ~ x", "binary ~ z + v", data=data, family="logit")
    assert result.status.tolist() == [
        Status.OK,
        Status.NOT_FINITE,
        Status.SINGULAR,
        Status.DIVERGED,
        Status.INVALID_RESPONSE,
        Status.OK,
    ]
    assert set(result.decision[1:5]) == {"failed"}
    assert np.isnan(result.pvalue[1:5]).all()
    assert result.pvalue[::5] == approx(clean.pvalue[::5], rel=1e-12)
    assert json.loads(result.to_json())["pvalue"][1] is None


def test_a_function_serves_as_a_penalty():
    named, own = (
        compare(*FORMULAS, data=table(), penalty=penalty) for penalty in ("aic", lambda fit: fit.n_params / fit.nobs)
    )
    assert (named.method, own.method) == ("drmst", "drmst")
    assert figures(own) == approx(figures(named), rel=1e-12)


def test_mdl_uses_the_models_own_units_and_its_bounds():
    df = table()

    def gap(model, data=df):
        return 300 * compare(model, "y ~ z", data=data, penalty="mdl").difference_test.difference

    assert gap("y ~ x", df.assign(x=10 * df.x + 1e6)) - gap("y ~ x") == approx(np.log(10), abs=1e-6)
    boxed = drmst.Nonlinear("y ~ a + b*x", start={"a": 0, "b": 0}, bounds={"a": (-2, 2), "b": (-1, 4)})
    assert gap(boxed) - gap("y ~ x") == approx(np.log(20), abs=1e-6)


def test_a_negative_long_run_variance_gets_bartlett_weights_at_the_same_tau():
    d = (-1.0) ** np.arange(200) + 0.3 * np.random.default_rng(0).normal(size=200)
    result = compare(d, np.zeros(200), method="drmst", tau=1)
    assert d @ d + 2 * d[1:] @ d[:-1] < 0
    assert result.difference_test.statistic == approx(d.sum() / np.sqrt(d @ d + d[1:] @ d[:-1]))
    assert (result.tau, result.diagnostics.repairs["bartlett"]) == (1, True)
    assert "Bartlett" in result.summary()


def test_a_bare_fit_far_from_its_minimum_gives_no_verdict():
    a, b = (bare(formula, table()) for formula in FORMULAS)
    with pytest.raises(ValueError, match=r"Model A.*did not converge"):
        compare(Fit(a.loss, a.score + 1, a.hessian), b)
    with pytest.raises(ValueError, match=r"Model B.*not positive definite"):
        compare(a, Fit(b.loss, b.score, -b.hessian))
    assert "do not average zero" in compare(Fit(a.loss, a.score + 0.02, a.hessian), b).summary()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "vong"}, "Did you mean 'vuong'"),
        ({"penalty": "AIC"}, "Did you mean 'aic'"),
        ({"family": "gausian"}, "Did you mean 'gaussian'"),
        ({"alpha": 5}, "between 0 and 1"),
        ({"tau": -1}, "whole number"),
        ({"tau": 1.5}, "whole number"),
        ({"tau": 45, "method": "drmst"}, "too large for 300 rows"),
        ({"tau": 1, "cluster": "level"}, "not both"),
        ({"cluster": "level"}, "3 clusters"),
        ({"method": "corrected", "penalty": "aic"}, "takes no penalty"),
        ({"family": "least_squares", "penalty": "bic"}, "is for likelihoods"),
        ({"method": "robust_lr"}, "not nested"),
        ({"weights": "positive"}, "whole numbers"),
        ({"data": None}, "data frame"),
    ],
)
def test_bad_options_name_their_cause(options, message):
    with pytest.raises(ValueError, match=message):
        compare(*FORMULAS, **{"data": table(), **options})


def test_a_result_is_frozen_and_can_be_pickled():
    result = compare(*FORMULAS, data=table())
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.pvalue = 0
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()
    assert pickle.loads(pickle.dumps(extend.METHODS)) == extend.METHODS
