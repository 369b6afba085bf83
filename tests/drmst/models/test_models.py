"""Nonlinear and custom models, regularisers, bounds and formulas."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx
from samples import columns, figures, table
from scipy import optimize, special

import drmst
from drmst import Custom, Nonlinear, Regression, Ridge, compare

df = table()


@pytest.mark.parametrize(
    ("family", "response"),
    [("gaussian", "y"), ("least_squares", "y"), ("logit", "binary"), ("gamma", "positive"), ("negbin", "count")],
)
def test_a_reparametrised_line_gives_the_same_test(family, response):
    curve = Nonlinear(
        f"{response} ~ exp(lambda) * (x + beta^3)",
        start={"lambda": 0, "beta": 1 if family in ("gamma", "negbin") else -0.5},
        family=family,
    )
    options = {"data": df, "family": family, "tau": 1}
    assert figures(compare(curve, f"{response} ~ z", **options)) == approx(
        figures(compare(f"{response} ~ x", f"{response} ~ z", **options)), rel=1e-6
    )
    same = compare(curve, f"{response} ~ x", **options)
    assert (same.decision, same.pvalue) == ("neither", 1)


def test_bounds_part_two_local_minima():
    x = np.random.default_rng(0).uniform(-3.5, 3.5, 300)
    data = {"x": x, "y": np.sin(x) + 1.4 * np.cos(x) + 0.6 * np.cos(3 * x) + df.v.to_numpy()}
    fits = []
    for low, high in ((0.3, 1.9), (2.1, 3.7)):
        model = Nonlinear("y ~ sin(a*x) + 2*cos(b*x)", start={"a": 1, "b": (low + high) / 2}, bounds={"b": (low, high)})
        peer = optimize.least_squares(
            lambda p: np.sin(p[0] * x) + 2 * np.cos(p[1] * x) - data["y"], [1, (low + high) / 2], xtol=1e-14, ftol=1e-14
        )
        fits.append(model.fit(data))
        assert fits[-1].params[:2] == approx(peer.x, abs=1e-6)
    assert compare(*fits).decision == "A"


def test_an_estimate_on_a_bound_is_held_there_and_reported():
    result = compare(Nonlinear("y ~ a + b*x", start={"a": 0, "b": 0}, bounds={"b": (None, 0.3)}), "y ~ z", data=df)
    assert figures(result) == approx(
        figures(compare("y ~ offset(0.3*x)", "y ~ z", data=df, method="corrected")), rel=1e-7
    )
    assert "the estimate of b lies on a bound" in str(result.diagnostics)


def test_a_nonlinear_batch_with_lags_equals_a_loop():
    data, model = columns((4, 120)), Nonlinear("y ~ a * tanh(x + b * lag(y, 2))", start={"a": 1, "b": 0})
    batch = model.fit(data)
    for r in range(4):
        assert model.fit({name: column[r] for name, column in data.items()}).loss == approx(batch.loss[r], rel=1e-10)


def logit_loss(params, data):
    index = params[0] + params[1] * data["x"]
    return np.logaddexp(0, index) - data["binary"] * index


def logit_score(params, data):
    return ((special.expit(params[0] + params[1] * data.x) - data.binary).to_numpy()[:, None]) * np.column_stack(
        [0 * data.x + 1, data.x]
    )


@pytest.mark.parametrize(("unit", "shift"), [(1, 0), (1e-7, 0), (1e7, 0), (1, 300)])
@pytest.mark.parametrize("score", [None, logit_score])
def test_numerical_derivatives_match_exact_ones_in_any_units(unit, shift, score):
    data = df.assign(x=unit * df.x + shift)
    custom = Custom(logit_loss, start=[0, 0], score=score).fit(data)
    design = np.column_stack([np.ones(300), data.x])
    chance = special.expit(design @ custom.params)
    assert custom.score == approx(logit_score(custom.params, data), rel=1e-6, abs=0)
    assert custom.hessian == approx(design.T * chance * (1 - chance) @ design / 300, rel=1e-6, abs=0)
    options = {"data": data, "family": "logit"}
    assert figures(compare(custom, "binary ~ z", **options)) == approx(
        figures(compare("binary ~ x", "binary ~ z", **options)), rel=1e-6
    )


@pytest.mark.parametrize("unit", [1e-8, 1e8])
def test_a_custom_loss_need_not_be_a_likelihood_or_of_order_one(unit):
    square = Custom(lambda p, data: (data.y - p["a"] - p["b"] * data.x) ** 2, start={"a": 0, "b": 0})
    found = compare(square, "y ~ z", data=df.assign(y=df.y * unit), family="least_squares")
    assert figures(found) == approx(figures(compare("y ~ x", "y ~ z", data=df, family="least_squares")), rel=1e-6)


def test_a_batched_custom_loss():
    data = columns((5, 100))
    assert Custom(logit_loss, start=[0, 0], batched=True).fit(data).params == approx(
        Regression("binary ~ x", "logit").fit(data).params, abs=1e-8
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"score": lambda p, data: -logit_score(p, data)}, "score disagrees"),
        ({"score": lambda p, data: logit_score(p, data) * (1 + p[1])}, "score disagrees"),
        ({"score": lambda p, data: logit_score(p, data).T}, "must have shape"),
        ({"hessian": lambda p, data: 75 * np.eye(2)}, "hessian disagrees"),
    ],
)
def test_supplied_derivatives_are_checked(options, message):
    with pytest.raises(ValueError, match=message):
        Custom(logit_loss, start=[0, 0], **options).fit(df)


def test_a_loss_with_no_minimum_gives_no_verdict():
    with pytest.raises(ValueError, match="gives no verdict"):
        compare(Custom(lambda p, data: np.exp(p[0]) * (1 + data.y**2), start=[0]), "y ~ x", data=df)


@pytest.mark.parametrize("shift", [0, 1e4])
def test_ridge_minimises_loss_plus_penalty_and_counts_it(shift):
    data = df.assign(x=df.x + shift)
    fit = Regression("y ~ x + z", "least_squares", regulariser=Ridge(40)).fit(data)
    centred = (df[["x", "z"]] - df[["x", "z"]].mean()).to_numpy()
    slopes = np.linalg.solve(centred.T @ centred + 20 * np.eye(2), centred.T @ df.y)
    assert fit.params[1:] == approx(slopes, rel=1e-8)
    other = Regression("y ~ v", "least_squares").fit(data)
    difference = fit.loss.mean() + 20 * slopes @ slopes / 300 - other.loss.mean()
    assert compare(fit, other, penalty="none").difference_test.difference == approx(difference, rel=1e-9)


def test_the_closed_form_equals_newtons_method():
    closed, iterated = (Regression("y ~ x + z", regulariser=regulariser).fit(df) for regulariser in (None, Ridge(0)))
    for name in ("params", "loss", "score", "hessian"):
        assert getattr(closed, name) == approx(getattr(iterated, name), abs=1e-9)


def test_underdispersed_counts_put_the_negative_binomial_on_its_bound():
    data = df.assign(count=np.random.default_rng(0).binomial(4, special.expit(df.x)))
    fit = Regression("count ~ x", "negbin").fit(data)
    assert fit.params[-1] == 0
    assert fit.loss == approx(Regression("count ~ x", "poisson").fit(data).loss)


@pytest.mark.parametrize(
    "terms",
    [
        "x * z",
        "(x + z + v)**2 - 1",
        "I((x + z)**2) + np.log(positive)",
        "C(level) * x",
        "label + x:label",
        "bs(x, df=5)",
        "C(label, Treatment('b'))",
        "center(x):z + I(x > 0)",
        "Q('odd name')",
    ],
)
def test_formulas_span_what_statsmodels_spans(terms):
    data = df.assign(label=np.array(list("abc"))[df.level.astype(int)], **{"odd name": df.v})
    peer, fit = smf.ols(f"positive ~ {terms}", data).fit(), Regression(f"positive ~ {terms}").fit(data)
    assert fit.n_params == peer.model.rank + 1
    assert -fit.loss.sum() == approx(peer.llf, rel=1e-10)


@pytest.mark.parametrize(
    "terms",
    [
        "I(__import__('os').getpid())",
        "x.apply(print)",
        "{[k for k in x]}",
        "C(x, open('f'))",
        "I(x.__class__)",
        "bs(x, df=len(x))",
        "lag(x, -1)",
        "x^2",
        "x +",
        "(x + z)**99",
    ],
)
def test_formulas_are_not_code(terms):
    with pytest.raises(drmst.ComparisonError):
        Regression(f"y ~ {terms}")


def test_a_caret_inside_a_call_is_a_power():
    assert Regression("y ~ I((x + z)^2)").fit(df).loss == approx(
        Regression("y ~ s").fit(df.assign(s=(df.x + df.z) ** 2)).loss
    )


def test_lags_follow_dates_and_stay_within_clusters():
    shifted = df.assign(one=df.y.shift(1), three=df.y.shift(3))
    expected = compare("y ~ one", "y ~ x + three", data=shifted, tau=2)
    dated = df.set_index(pd.date_range("2000", periods=300)).sample(frac=1, random_state=0)
    for data in (df, dated):
        assert figures(compare("y ~ lag(y)", "y ~ x + lag(y, 3)", data=data, tau=2)) == approx(figures(expected))
    panel = df.assign(unit=np.arange(300) % 30)
    by_hand = compare("y ~ one", "y ~ x", data=panel.assign(one=panel.groupby("unit").y.shift()), cluster="unit")
    assert figures(compare("y ~ lag(y)", "y ~ x", data=panel, cluster="unit")) == approx(figures(by_hand))


def test_offsets_and_exposure():
    peer = smf.poisson("count ~ x", df, exposure=df.positive, offset=df.z / 9).fit(disp=0)
    for model in (
        Regression("count ~ x", "poisson", exposure="positive", offset="z/9"),
        Regression("count ~ x + offset(log(positive) + z/9)", "poisson"),
    ):
        assert -model.fit(df).loss.sum() == approx(peer.llf)
