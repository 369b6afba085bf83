"""Golden's test: batches, invariances, penalties and repairs."""

import dataclasses
import json
import pickle

import numpy as np
import pytest
from pytest import approx
from samples import FAMILY_RESPONSES, columns, figures, table

import drmst
from drmst import Fit, Regression, Status, compare

METHODS = ["drmst", "vuong", "corrected", "nondegenerate", "clarke", "diebold_mariano"]


def formulas(family):
    return f"{FAMILY_RESPONSES[family]} ~ x", f"{FAMILY_RESPONSES[family]} ~ z + v"


def bare(formula, data):
    fit = Regression(formula).fit(data)
    return Fit(fit.loss, fit.score.copy(), fit.hessian)


@pytest.mark.parametrize(
    ("family", "method", "tau"),
    [(family, "drmst", 2) for family in FAMILY_RESPONSES]
    + [("gaussian", m, tau) for m in METHODS for tau in (0, "auto")],
)
def test_a_batch_equals_a_loop(family, method, tau):
    data, options = columns((2, 3, 90)), {"family": family, "method": method, "tau": tau}
    batch = compare(*formulas(family), data=data, **options)
    assert batch.decision.shape == (2, 3)
    for place in np.ndindex(2, 3):
        one = compare(*formulas(family), data={name: column[place] for name, column in data.items()}, **options)
        assert one.decision == batch.decision[place]
        assert one.pvalue == approx(batch.pvalue[place], rel=1e-10)
        assert one.difference_test.interval == approx([end[place] for end in batch.difference_test.interval], rel=1e-10)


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


@pytest.mark.parametrize("family", FAMILY_RESPONSES)
@pytest.mark.parametrize("unit", [1e-8, 1e8])
def test_units_shifts_and_row_order_change_nothing(family, unit):
    df = table()
    changed = df.assign(x=df.x * unit, z=df.z / unit + 1e5 / unit, y=df.y * unit, positive=df.positive * unit).sample(
        frac=1, random_state=0
    )
    before, after = (compare(*formulas(family), data=data, family=family) for data in (df, changed))
    assert figures(after) == approx(figures(before), rel=1e-7)
    assert after.diagnostics.b.hessian_condition == approx(before.diagnostics.b.hessian_condition, rel=1e-5)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("tau", [0, 3])
def test_swapping_the_models_mirrors_the_result(method, tau):
    first, second = (
        compare(*formulas("gaussian")[::turn], data=table(900), method=method, tau=tau) for turn in (1, -1)
    )
    assert (first.decision, second.decision) == ("A", "B")
    assert figures(first) == approx(figures(second), rel=1e-9)
    assert first.difference_test.interval == approx(-np.flip(second.difference_test.interval))


def test_penalties_against_their_formulas():
    df, n = table(), 300
    fits = [bare(formula, df) for formula in formulas("gaussian")]
    linked = np.abs(np.subtract.outer(np.arange(n), np.arange(n))) <= 2

    def trace(fit):
        return np.trace(np.linalg.solve(fit.hessian, fit.score.T @ linked @ fit.score / n))

    expected = {
        "none": lambda fit: 0,
        "bias": lambda fit: trace(fit) / (2 * n),
        "tic": lambda fit: trace(fit) / n,
        "aic": lambda fit: fit.n_params / n,
        "bic": lambda fit: fit.n_params * np.log(n) / (2 * n),
        "hqc": lambda fit: fit.n_params * np.log(np.log(n)) / n,
        "mdl": lambda fit: (fit.n_params * np.log(n / 2 / np.pi) + np.linalg.slogdet(fit.hessian)[1]) / (2 * n),
    }
    for name, penalty in expected.items():
        difference = fits[0].loss.mean() + penalty(fits[0]) - fits[1].loss.mean() - penalty(fits[1])
        for given in (name, penalty):
            result = compare(*fits, penalty=given, tau=2)
            assert (result.method, result.difference_test.difference) == ("drmst", approx(difference, rel=1e-10))
    assert compare(*fits, method="drmst").penalty == "bias"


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


def test_the_interval_is_centred_and_stage_one_can_be_skipped():
    result = compare(*formulas("gaussian"), data=table(), penalty="none", pretest=False, alpha=0.1)
    d = result.contrast.rows
    assert result.variance_test is None
    assert result.difference_test.interval == approx(
        d.mean() + np.array([-1, 1]) * 1.644853627 * d.std() / np.sqrt(300)
    )


def test_a_bare_fit_far_from_its_minimum_gives_no_verdict():
    a, b = (bare(formula, table()) for formula in formulas("gaussian"))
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
        compare(*formulas("gaussian"), **{"data": table(), **options})


def test_a_result_is_frozen_and_can_be_pickled():
    result = compare(*formulas("gaussian"), data=table())
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.pvalue = 0
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()
