"""Fits made elsewhere get the verdict of the same model fitted here, or a refusal."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from pytest import approx
from scipy import stats
from statsmodels.tsa.api import ARIMA, SARIMAX, AutoReg, ExponentialSmoothing, UnobservedComponents

from drmst import ComparisonError, Fit, Regression, Status, compare
from drmst.adapters.registry import to_fit

pytestmark = pytest.mark.filterwarnings("ignore:::statsmodels", "ignore::statsmodels.tools.sm_exceptions.ModelWarning")
ROWS = 300
LOG_GAMMA = sm.families.Gamma(sm.families.links.Log())


@pytest.fixture  # some releases of statsmodels reshape the columns that they are given
def df():
    rng = np.random.default_rng(0)
    x, z, e = rng.normal(size=(3, ROWS))
    table = pd.DataFrame({
        "x": x,
        "z": z,
        "y": x + 0.7 * z + e,
        "wild": x + rng.standard_cauchy(ROWS),
        "event": (x + z + 2 * e > 0) * 1,
        "rare": (3 * x + e > 5) * 1,
        "count": rng.poisson(np.exp(0.5 + x / 3)),
        "steady": rng.binomial(20, stats.logistic.cdf(2 + x)),
        "spread": rng.poisson(np.exp(5 + x + z)),
        "positive": rng.gamma(4, np.exp(x / 2)),
        "g": rng.choice(list("bcd"), ROWS).astype(object),
    })  # fmt: skip
    table.loc[table.query("event == 0 and count == 0").index[:3], "g"] = "a"
    return table


BARE = [
    ("y", "gaussian"),
    ("I(y / 1e4)", "least_squares"),
    ("wild", "gaussian"),
    ("wild", "least_squares"),
    ("event", "logit"),
    ("rare", "logit"),
    ("steady", "poisson"),
    ("spread", "poisson"),
    ("spread", "negbin"),
    ("positive", "gamma"),
]


def bare(fit, loss=1, score=1, hessian=1, **more):
    return Fit(fit.loss * loss, fit.score * score, fit.hessian * hessian, kind=fit.kind, **more)


@pytest.mark.parametrize(("response", "family"), BARE)
def test_a_summed_hessian_is_refused_and_a_mean_one_is_not(df, response, family):
    a, b = (Regression(f"{response} ~ {column}", family).fit(df) for column in "xz")
    assert compare(bare(a), bare(b)).pvalue == approx(compare(a, b).pvalue)
    for slip in ({"hessian": ROWS}, {"score": 1 / ROWS}):
        with pytest.raises(ComparisonError, match="Hessian is far too large"):
            compare(bare(a, **slip), bare(b, **slip))
    if response != "steady":
        with pytest.raises(ComparisonError, match=r"Model B.*summed"):
            compare(bare(a), bare(b, hessian=ROWS))


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        ({"hessian": 1 / ROWS}, "far too small"),
        ({"score": ROWS}, "far too small"),
        ({"loss": -1}, "negate"),
        ({"loss": -1, "score": -1, "hessian": -1}, "log-likelihood"),
    ],
)
def test_other_slips_of_scale_and_sign(df, slip, message):
    with pytest.raises(ComparisonError, match=message):
        compare(*(bare(Regression(f"y ~ {column}").fit(df), **slip) for column in "xz"))


@pytest.mark.parametrize("method", ["auto", "drmst", "vuong", "nondegenerate", "clarke"])
@pytest.mark.parametrize("part", ["loss", "score", "hessian"])
def test_nan_is_never_neither_even_in_a_fit_that_is_vouched_for(df, method, part):
    a, b = (Regression(f"y ~ {column}").fit(df) for column in "xz")
    with pytest.raises(ComparisonError, match="NaN"):
        compare(bare(a, **{part: np.nan}, status=Status.OK), bare(b), method=method)


@pytest.mark.parametrize("kind", ["logit", "probit", "poisson", "glm"])
def test_a_level_with_no_events_gets_the_limit(df, kind):
    response, family = ("count", "poisson") if kind in ("poisson", "glm") else ("event", kind)
    formulas = f"{response} ~ x + g", f"{response} ~ z + g"
    options = {"family": sm.families.Poisson()} if kind == "glm" else {}
    result = compare(*(getattr(smf, kind)(formula, df, **options).fit(disp=0) for formula in formulas))
    assert result.pvalue == approx(compare(*formulas, data=df, family=family).pvalue, rel=1e-4)
    assert "end of its range" in result.summary()


def test_a_limit_does_not_excuse_an_unfinished_fit(df):
    model = smf.logit("event ~ x + g", df)
    start = model.fit(disp=0).params * [1, 1, 1, 1, 3]
    with pytest.raises(ComparisonError, match="did not converge"):
        to_fit(model.fit(start, "bfgs", maxiter=0, disp=0))


@pytest.mark.parametrize(
    ("kind", "family"),
    [(sm.ZeroInflatedPoisson, "zeroinfl_poisson"), (sm.ZeroInflatedNegativeBinomialP, "zeroinfl_negbin")],
)
def test_zero_inflation_without_extra_zeros(df, kind, family):
    formulas = "count ~ x", "count ~ z"
    result = compare(*(kind.from_formula(formula, df).fit(disp=0) for formula in formulas))
    assert result.pvalue == approx(compare(*formulas, data=df, family=family).pvalue, rel=1e-4)


def test_an_estimate_lost_on_a_plateau_is_refused(df):
    counts = df["count"] * (df.z > 0)
    model = sm.ZeroInflatedPoisson(counts, np.ones(ROWS))
    with pytest.raises(ComparisonError, match="did not converge"):
        to_fit(model.fit([-60, np.log(counts.mean())], maxiter=0, disp=0))


def test_a_fixed_scale_is_part_of_the_model(df):
    model = smf.glm("positive ~ x", df, family=LOG_GAMMA)
    exponential, free = model.fit(scale=1.0), model.fit()
    assert to_fit(exponential).loss == approx(-stats.expon.logpdf(df.positive, scale=exponential.mu), rel=1e-5)
    result = compare(exponential, free)
    assert (result.method, result.decision) == ("nested_score", "B")
    assert to_fit(model.fit(scale="dev")).loss == approx(to_fit(free).loss)


def test_hac_lags_are_the_least_tau(df):
    hac = smf.ols("y ~ x", df).fit().get_robustcov_results("HAC", maxlags=9)
    stated = compare("y ~ x", "y ~ z", data=df, method="drmst", tau=9)
    assert compare(hac, "y ~ z", data=df, method="drmst").pvalue == approx(stated.pvalue)
    default = compare(hac, "y ~ z", data=df)
    assert default.over_any_reach
    assert default.details["df"] < compare("y ~ x", "y ~ z", data=df, tau="auto").details["df"]
    assert compare(hac, "y ~ z", data=df, tau=2).tau == 2
    clustered = smf.ols("y ~ z", df).fit(cov_type="cluster", cov_kwds={"groups": df.index // 5})
    with pytest.raises(ComparisonError, match="clusters and the other HAC"):
        compare(hac, clustered)
    assert compare(hac, clustered, cluster=df.index // 5).tau == 0


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda df: smf.ols("y ~ x + wild", df).fit_regularized(alpha=0.3, refit=True), "lasso"),
        (lambda df: smf.glm("y ~ x + wild", df).fit_regularized(alpha=0.3, refit=True), "lasso"),
        (lambda df: ExponentialSmoothing(df.y).fit(), "no log-likelihood for each row"),
        (lambda df: smf.gee("y ~ x", "g", df).fit(), "no log-likelihood for each row"),
        (lambda df: sm.RecursiveLS(df.y, df.x).fit(), "no log-likelihood for each row"),
        (lambda df: sm.tsa.ETSModel(df.y).fit(disp=0), "starting states"),
    ],
)
def test_results_that_are_no_maximum_of_a_row_likelihood(df, make, message):
    with pytest.raises(ComparisonError, match=message):
        to_fit(make(df))


@pytest.fixture  # some releases of statsmodels reshape the columns that they are given
def series(df):
    noise = np.random.default_rng(1).standard_normal
    return (10 + sm.tsa.arma_generate_sample([1, -0.6, 0.2], [1], 120, distrvs=noise) + df.x[:120] / 2).to_numpy()


def test_burn_in_rows_are_left_out_of_both_models_in_any_units(series):
    def result(unit):
        y = unit * (np.cumsum(series - 10) + 3 * series[::-1])
        seasonal = UnobservedComponents(y, "llevel", seasonal=4, stochastic_seasonal=False)
        return compare(UnobservedComponents(y, "llevel").fit(disp=0), seasonal.fit(disp=0), tau=0)

    first, second = result(1), result(10)
    assert first.nobs == 116
    assert first.pvalue == approx(second.pvalue, rel=1e-3)


def arima(*order, **options):
    return lambda y, df: ARIMA(y, order=order, **options).fit()


def sarimax(*order, exog=None, **options):
    return lambda y, df: SARIMAX(y, exog and df[exog].to_numpy()[:120], order, **options).fit(disp=0, maxiter=200)


def regression(y, df):
    return sm.OLS(y, sm.add_constant(df.x.to_numpy()[:120])).fit()


NESTING = {
    "two spellings": (arima(1, 0, 0), sarimax(2, 0, 0, trend="c"), True),
    "a seasonal term more": (arima(1, 1, 0), sarimax(1, 1, 0, seasonal_order=(1, 0, 0, 4)), True),
    "a seasonal lag among plain ones": (sarimax(0, 1, 0, seasonal_order=(1, 0, 0, 2)), arima(2, 1, 0), True),
    "a regression": (regression, sarimax(1, 0, 0, exog="x", trend="c"), True),
    "an autoregression": (
        lambda y, df: AutoReg(y, 1).fit(),
        sarimax(2, 0, 0, trend="c", loglikelihood_burn=1),
        True,
    ),
    "a logarithm": (lambda y, df: ARIMA(np.log(y), order=(1, 0, 0)).fit(), arima(2, 0, 0), False),
    "another period": (
        sarimax(0, 1, 0, seasonal_order=(1, 0, 0, 4)),
        sarimax(1, 1, 0, seasonal_order=(1, 0, 0, 6)),
        False,
    ),
    "another difference": (arima(0, 1, 0), arima(1, 0, 0), False),
    "other values under one name": (sarimax(0, 1, 0, exog="x"), sarimax(1, 1, 0, exog="z"), False),
    "another regressor": (regression, sarimax(1, 0, 0, exog="z", trend="c"), False),
    "a drift": (sarimax(0, 1, 0, trend="c"), arima(2, 1, 0), False),
}


@pytest.mark.parametrize("name", NESTING)
def test_nesting_of_time_series_models(df, series, name):
    *makers, nested = NESTING[name]
    small, big = (to_fit(make(series, df)) for make in makers)
    assert small.n_params < big.n_params
    for pair in ((small, big), (big, small)):
        assert compare(*pair, tau=0).method == ("nested_score" if nested else "corrected")


def test_nesting_goes_by_offsets_and_links(df):
    def method(small, big):
        return compare(small.fit(disp=0), big.fit(disp=0)).method

    exposed = smf.poisson("count ~ x", df, exposure=np.exp(df.z / 5))
    assert method(exposed, smf.poisson("count ~ x + z", df)) == "nested_score"
    assert method(exposed, smf.poisson("count ~ x + y", df, offset=df.z / 5)) == "nested_score"
    assert method(exposed, smf.poisson("count ~ x + y", df)) == "corrected"
    assert method(smf.logit("event ~ x", df), smf.probit("event ~ x + z", df)) == "corrected"
    assert method(smf.logit("event ~ x", df), smf.logit("event ~ x + z", df.assign(x=df.wild))) == "corrected"
