"""A fit is a minimum or a limit, or there is no verdict."""

from contextlib import nullcontext

import numpy as np
import pytest
import statsmodels.formula.api as smf
from pytest import approx
from scipy import optimize, special, stats

from drmst import Custom, Fit, Nonlinear, Regression, Ridge, Status, compare
from drmst.models import criterion
from drmst.models.model import Model
from drmst.numerics.newton import minimise
from tests.samples import table

# The curve, its true parameters, the range of x, and the noise.
CURVES = {
    "decay": ("a*exp(-b*x)", {"a": 3, "b": 1.25}, (0.2, 8), 0.1),
    "growth": ("a*exp(b*x)", {"a": 2, "b": 0.04}, (0, 80), 2),
    "saturation": ("a*x/(b+x)", {"a": 200, "b": 2}, (0.1, 10), 8),
    "slow rise": ("a*(1-exp(-b*x))", {"a": 240, "b": 0.005}, (10, 800), 5),
    "logistic in years": ("a/(1+exp(-b*(x-c)))", {"a": 300, "b": 0.05, "c": 1950}, (1850, 2020), 8),
    "gompertz": ("a*exp(-b*exp(-c*x))", {"a": 80, "b": 5, "c": 0.2}, (0, 30), 2),
    "dose response": ("d+(a-d)/(1+(x/c)**b)", {"a": 100, "b": 1.5, "c": 30, "d": 5}, (0, 300), 4),
    "peak": ("a*exp(-(x-b)**2/(2*c**2))", {"a": 8, "b": 25, "c": 4}, (0, 50), 0.4),
    "two decays": ("a*exp(-b*x)+c*exp(-d*x)", {"a": 10, "b": 2, "c": 3, "d": 0.15}, (0, 10), 0.1),
}
COUNTS = ["poisson", "negbin", "zeroinfl_poisson", "zeroinfl_negbin"]
RESPONSES = {"logit": "binary", "probit": "binary", "mnlogit": "level", "ologit": "level"} | dict.fromkeys(
    COUNTS, "count"
)


def draw_curve(name, count):
    text, true, span, noise = CURVES[name]

    def curve(x, *values):
        return eval(text, {"exp": np.exp, "x": x, **dict(zip(true, values, strict=True))})

    x = np.tile(np.linspace(*span, 60), (count, 1))
    return curve, {"x": x, "y": curve(x, *true.values()) + noise * np.random.default_rng(3).normal(size=x.shape)}


def least_squares(name, curve, x, y):
    """SciPy's minimum, from the true values."""
    with np.errstate(all="ignore"):
        return np.sum((y - curve(x, *optimize.curve_fit(curve, x, y, list(CURVES[name][1].values()))[0])) ** 2)


@pytest.mark.parametrize("name", CURVES)
def test_curves_reach_their_minimum_from_a_start_of_ones(name):
    curve, data = draw_curve(name, 4)
    model = Nonlinear(f"y ~ {CURVES[name][0]}", start=dict.fromkeys(CURVES[name][1], 1), family="least_squares")
    batch = model.fit(data)
    assert (batch.status == Status.OK).all()
    expected = [least_squares(name, curve, x, y) for x, y in zip(data["x"], data["y"], strict=True)]
    assert batch.loss.sum(-1) == approx(expected, rel=1e-6)
    assert model.fit({key: rows[1] for key, rows in data.items()}).loss == approx(batch.loss[1], rel=1e-4, abs=1e-7)


def test_a_custom_loss_is_not_left_on_a_plateau():
    x = np.random.default_rng(0).uniform(0, 60, 60)
    y = 50 * special.expit(0.2 * (x - 30)) + 2 * np.random.default_rng(1).normal(size=60)
    best = optimize.least_squares(lambda p: y - p[0] * special.expit(p[1] * (x - p[2])), [50, 0.2, 30])
    fit = Custom(lambda p, _: (y - p[0] * special.expit(p[1] * (x - p[2]))) ** 2, start=[1, 1, 1]).fit(None)
    assert fit.loss.sum() == approx(2 * best.cost, rel=1e-6)


@pytest.mark.parametrize("strength", [0, 5])
def test_a_curve_of_counts_reaches_its_minimum(strength):
    x = np.linspace(0, 200, 150)
    y = np.random.default_rng(0).poisson(np.exp(3 * x / (20 + x)))
    model = Nonlinear("y ~ a*x/(b+x)", start={"a": 1, "b": 1}, family="poisson", regulariser=Ridge(strength / 100))

    def total(p):
        return strength / 200 * (p @ p) - stats.poisson.logpmf(y, np.exp(p[0] * x / (p[1] + x))).sum()

    assert total(model.fit({"x": x, "y": y}).params) == approx(optimize.minimize(total, [3, 20]).fun, abs=1e-6)


def test_a_search_that_stops_early_cannot_vouch_for_itself(monkeypatch):
    monkeypatch.setattr(criterion, "minimise", lambda objective, start, *_: minimise(objective, start, patience=1))
    monkeypatch.setattr(Model, "_mend", lambda self, end, *_: (end, None))
    with pytest.raises(ValueError, match="did not converge"):
        compare("count ~ x", "count ~ z", data=table(), family="negbin")


def with_rare_level(label, seed=0):
    data = table(seed=seed).assign(g=np.random.default_rng(seed).choice(["b", "c", "d"], 300))
    data.loc[:2, ["binary", "level", "count", "g"]] = [0.0, 0.0, 0.0, label]
    return data


@pytest.mark.parametrize("family", RESPONSES)
@pytest.mark.parametrize("label", ["a_rare", "rare"])
def test_a_level_with_no_events_takes_its_limit_and_is_named(family, label):
    data, model = with_rare_level(label), Regression(f"{RESPONSES[family]} ~ x + g", family)
    # In the limit the level's rows cost nothing, and the others are fitted as if alone.
    assert model.fit(data).loss == approx(np.r_[0, 0, 0, model.fit(data[3:]).loss], abs=1e-5)
    result = compare(model, Regression(f"{RESPONSES[family]} ~ v + g", family), data=data)
    assert result.decision == "A" and label in result.summary() and "Widen" not in result.summary()


def test_a_level_with_no_events_is_no_evidence_by_itself():
    data = with_rare_level("rare").assign(rare=lambda rows: 1.0 * (rows.g == "rare"))
    small = smf.logit("binary ~ x", data).fit(disp=0).llf
    gain = 2 * (smf.logit("binary ~ x", data[3:]).fit(disp=0).llf - small)
    result = compare("binary ~ x", "binary ~ x + rare", data=data, family="logit")
    assert 2 * result.nobs * result.difference_test.difference == approx(gain, rel=1e-4)
    assert result.decision == "neither" and result.pvalue > stats.chi2.sf(gain, 1)
    with pytest.raises(ValueError, match="at infinity, where robust_lr's law fails"):
        compare("binary ~ x", "binary ~ x + rare", data=data, family="logit", method="robust_lr")


@pytest.mark.parametrize("family", ["poisson", "negbin"])
def test_without_extra_zeros_the_inflated_model_is_the_plain_one(family):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6, 200))
    data = {"x": x, "y": rng.binomial(6, special.expit(x / 2))}  # too few zeros for either family
    inflated, plain = (Regression("y ~ x", name).fit(data) for name in (f"zeroinfl_{family}", family))
    assert (inflated.status == Status.OK).all()
    assert inflated.loss == approx(plain.loss, abs=1e-5)


def test_student_degrees_of_freedom_may_run_to_the_normal():
    y = np.random.default_rng(0).uniform(size=100)
    fit = Custom(lambda p, _: -stats.t.logpdf(y, np.exp(p[2]), p[0], np.exp(p[1])), start=[0, 0, 1.5]).fit(None)
    assert fit.status == Status.OK and fit.at_bound.tolist() == [False, False, True]
    assert fit.loss.sum() == approx(-stats.norm.logpdf(y, y.mean(), y.std()).sum(), abs=1e-4)


@pytest.mark.parametrize(
    ("formula", "family", "message"),
    [
        ("split ~ v + x + z", "logit", "(x, z|z, x) together predict"),
        ("band ~ v + stamp", "mnlogit", "stamp predicts"),
        ("band ~ v + stamp", "ologit", "stamp predicts"),
        ("nothing ~ x", "poisson", "same on every row"),
    ],
)
def test_complete_separation_names_its_cause(formula, family, message):
    data = table().eval(
        "split = 1 * (x + z > 0)\nband = 1 * (x > -1) + 1 * (x > 1)\nstamp = 1e9 + 1e3 * x\nnothing = 0"
    )
    with pytest.raises(ValueError, match=message):
        compare(Regression(formula, family, name="one"), f"{formula.split()[0]} ~ v", data=data, family=family)


def test_ridge_goes_by_what_a_column_is():
    fits = [
        Regression(f"y ~ {name}", regulariser=Ridge(100)).fit(table().rename(columns={"x": name}))
        for name in ("x", "xIntercept")
    ]
    assert fits[0].params == approx(fits[1].params)


def test_a_curve_that_separates_names_its_column():
    data = table().eval("split = 1 * (x > 0)")
    with pytest.raises(ValueError, match="x predicts every outcome"):
        compare(Nonlinear("split ~ a + b*x", start={"a": 0, "b": 1}), "split ~ v", data=data, family="logit")


def test_one_separated_category_leaves_a_model_of_the_others():
    data = table().assign(kind=lambda rows: np.where(rows.x > 1, 2, rows.binary))
    rest = smf.logit("kind ~ x + z", data[data.kind < 2]).fit(disp=0)
    fit = Regression("kind ~ x + z", "mnlogit").fit(data)
    assert fit.status == Status.OK and fit.loss.sum() == approx(-rest.llf)


@pytest.mark.parametrize(("shift", "accepted"), [(0.01, True), (0.15, False)])
def test_a_fit_by_hand_must_be_within_a_standard_error_of_its_minimum(shift, accepted):
    def mean_of(values, shift):
        miss = values - values.mean() - shift
        return Fit(miss**2 / 2, -miss[:, None], [[1.0]])

    x, z = np.random.default_rng(0).normal(size=(2, 300))
    with nullcontext() if accepted else pytest.raises(ValueError, match="did not converge"):
        assert compare(mean_of(x, shift), mean_of(3 * z, 0)).decision == "A"
