from functools import partial

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from pytest import approx
from reference import PAIRS, assert_matches, load
from scipy import special, stats
from statsmodels.base.model import GenericLikelihoodModel
from statsmodels.discrete.truncated_model import HurdleCountModel
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.tools.numdiff import approx_fprime, approx_hess
from statsmodels.tsa.ar_model import AutoReg
from statsmodels.tsa.arima.model import ARIMA

import drmst
from drmst.adapters.registry import to_fit

pytestmark = pytest.mark.filterwarnings("ignore:::statsmodels", "ignore::statsmodels.tools.sm_exceptions.ModelWarning")
links, families = sm.families.links, sm.families
QUIET = {"disp": 0, "maxiter": 500}


class LogitHurdle(GenericLikelihoodModel):
    def loglikeobs(self, params):
        k, y = self.exog.shape[1], self.endog
        mean, crossing = np.exp(self.exog @ params[:k]), special.expit(self.zero @ params[k : k + self.zero.shape[1]])
        size = np.exp(params[-1])
        law = stats.nbinom(size, size / (size + mean)) if self.dispersed else stats.poisson(mean)
        return np.where(y == 0, np.log1p(-crossing), np.log(crossing) + law.logpmf(y) - law.logsf(0))


def fit_reference(spec, df):
    family, formula = spec["family"], spec["formula"]
    if family == "lognormal":
        return smf.ols("np.log({}) ~{}".format(*formula.split(" ~")), df).fit()
    if family == "gaussian":
        return smf.ols(formula, df).fit()
    if family == "gamma":
        return smf.glm(formula, df, family=families.Gamma(links.Log())).fit()
    if family == "ologit":
        return OrderedModel.from_formula(formula, df, distr="logit").fit(method="bfgs", **QUIET)
    if "zero_formula" not in spec:
        return getattr(smf, family.replace("negbin", "negativebinomial"))(formula, df).fit(**QUIET)
    zero = sm.add_constant(df[spec["zero_formula"][2:].split(" + ")])
    if family.startswith("zeroinfl"):
        kind = sm.ZeroInflatedPoisson if family.endswith("poisson") else sm.ZeroInflatedNegativeBinomialP
        return kind.from_formula(formula, df, exog_infl=zero).fit(**QUIET)
    model = LogitHurdle.from_formula(formula, df)
    model.zero, model.dispersed = zero.to_numpy(), family.endswith("negbin")
    size = model.exog.shape[1] + zero.shape[1] + model.dispersed
    return model.fit(np.zeros(size), method="bfgs", skip_hessian=True, **QUIET)


@pytest.mark.parametrize("name", PAIRS)
def test_reference_pairs(name):
    case = PAIRS[name]
    fits = [to_fit(fit_reference(spec, load(case))) for spec in case["models"]]
    assert_matches(partial(drmst.compare, *fits), case)


@pytest.fixture(scope="module")
def df():
    rng = np.random.default_rng(0)
    x, z, e = rng.normal(size=(3, 500))
    mean = np.exp(0.9 + 0.3 * x + 0.3 * z)
    return pd.DataFrame({
        "x": x,
        "z": z,
        "y": 5 + 0.5 * x + 0.5 * z + e,
        "positive": rng.gamma(6, (4 + 0.4 * x + 0.4 * z) / 6),
        "binary": rng.binomial(1, special.expit(x + z)),
        "count": rng.poisson(mean * rng.gamma(2, 0.5, 500)) * (rng.random(500) > 0.2),
        "level": np.digitize(x + z + 2 * e, [-1, 0, 1.5]),
        "wins": rng.binomial(7, special.expit(0.5 * x + 0.5 * z)),
        "w": rng.integers(1, 5, 500).astype(float),
    })  # fmt: skip


def ordered(distr):
    return lambda df, X: OrderedModel(df.level, X[["x"]], distr=distr)


DISCRETE = {
    "logit with an offset": lambda df, X: sm.Logit(df.binary, X, offset=df.z),
    "poisson with exposure": lambda df, X: sm.Poisson(df["count"], X, exposure=df.w, offset=0.1 * df.z),
    "nb1": lambda df, X: sm.NegativeBinomial(df["count"], X, "nb1"),
    "geometric": lambda df, X: sm.NegativeBinomial(df["count"], X, "geometric"),
    "nb2 with large counts": lambda df, X: sm.NegativeBinomial(df["count"] * 17, X),
    "nbp": lambda df, X: sm.NegativeBinomialP(df["count"], X, p=1.5),
    "genpoisson": lambda df, X: sm.GeneralizedPoisson(df["count"], X),
    "genpoisson2": lambda df, X: sm.GeneralizedPoisson(df["count"], X, p=2),
    "zip, probit": lambda df, X: sm.ZeroInflatedPoisson(df["count"], X, X, inflation="probit", exposure=df.w),
    "zigp": lambda df, X: sm.ZeroInflatedGeneralizedPoisson(df["count"], X),
    "oprobit": ordered("probit"),
    "ordered, gumbel": ordered(stats.gumbel_r),
}


def assert_same_estimator(fit, loglikeobs, params):
    """Against statsmodels' own rows and its numerical derivatives, in a form that no parametrisation changes."""
    score, hessian = (
        approx_fprime(params, loglikeobs, centered=True),
        approx_hess(params, lambda p: -loglikeobs(p).mean()),
    )
    leverage = np.einsum("ij,jk,ik->i", score, np.linalg.inv(hessian), score)
    assert fit.loss == approx(-loglikeobs(params), rel=2e-3, abs=2e-3)
    assert np.square(fit.score @ fit.whitener.T).sum(1) == approx(leverage, rel=0.01, abs=2e-3)


@pytest.mark.parametrize("name", DISCRETE)
def test_discrete_classes(df, name):
    result = DISCRETE[name](df, sm.add_constant(df[["x"]])).fit(method="bfgs", gtol=1e-7, **QUIET)
    assert_same_estimator(to_fit(result), result.model.loglikeobs, result.params.to_numpy())


@pytest.mark.parametrize("dist", ["poisson", "negbin"])
def test_hurdle(df, dist):
    X = sm.add_constant(df[["x"]])
    result = HurdleCountModel(df["count"], X, dist=dist).fit(**QUIET)
    fit = to_fit(result)
    assert -fit.loss.sum() == approx(result.llf, abs=1e-4)
    assert fit.n_params == len(result.params)
    plain = sm.Poisson(df["count"], X).fit(**QUIET)
    assert drmst.compare(plain, result).method == {"poisson": "nested_score", "negbin": "boundary_lr"}[dist]


GLMS = {
    "gaussian, log": ("positive", families.Gaussian(links.Log()), True),
    "gaussian": ("y", families.Gaussian(), True),
    "gamma, inverse": ("positive", families.Gamma(), False),
    "gamma, log": ("positive", families.Gamma(links.Log()), True),
    "gamma, power": ("positive", families.Gamma(links.Power(0.3), check_link=False), False),
    "inverse gaussian": ("positive", families.InverseGaussian(), False),
    "inverse gaussian, log": ("positive", families.InverseGaussian(links.Log()), True),
    "poisson, sqrt": ("count", families.Poisson(links.Sqrt()), False),
    "negbin": ("count", families.NegativeBinomial(alpha=0.7), False),
    **{
        link.__name__: ("binary", families.Binomial(link()), False)
        for link in (links.Probit, links.CLogLog, links.LogLog, links.Cauchy)
    },
    "trials": ("wins", families.Binomial(links.Probit()), False),
}


@pytest.mark.parametrize("name", GLMS)
def test_glm_families_and_links(df, name):
    column, family, weighted = GLMS[name]
    y = np.column_stack([df.wins, 7 - df.wins]) if column == "wins" else df[column]
    result = sm.GLM(y, sm.add_constant(df[["x"]]), family, var_weights=df.w if weighted else None).fit(tol=1e-12)
    fit, model = to_fit(result), result.model

    def loglikeobs(params):
        scale = np.exp(params[2]) if len(params) > 2 else 1.0
        return model.family.loglike_obs(model.endog, model.predict(params[:2]), model.var_weights, scale)

    assert fit.params[:2] == approx(result.params.to_numpy(), rel=1e-5)
    assert_same_estimator(fit, loglikeobs, fit.params)


def test_wls_is_ols_on_whitened_rows(df):
    root = np.sqrt(df.w)
    weighted = [smf.wls(f"y ~ {x}", df, weights=df.w).fit() for x in "xz"]
    whitened = [sm.OLS(df.y * root, sm.add_constant(df[x]).mul(root, axis=0)).fit() for x in "xz"]
    assert drmst.compare(*weighted).pvalue == approx(drmst.compare(*whitened).pvalue, rel=1e-8)


@pytest.fixture  # anew for each test, since statsmodels 0.14.2 reshapes a series in place
def series():
    e = np.random.default_rng(1).normal(size=302)
    return pd.Series(
        3 + e[2:] + 0.8 * e[1:-1] + 0.1 * e[:-2], pd.period_range("1990-01", periods=300, freq="M"), name="y"
    )


def test_autoregressions_equal_lag_formulas(series):
    fitted = drmst.compare(AutoReg(series, [1], hold_back=2).fit(), AutoReg(series, [2]).fit())
    written = drmst.compare("y ~ lag(y)", "y ~ lag(y, 2)", data=series.to_frame())
    assert (fitted.tau, fitted.nobs) == (written.tau, 298)
    assert fitted.pvalue == approx(written.pvalue, rel=1e-9)
    with pytest.raises(ValueError, match=r"only A has row 1990-02.*hold_back"):
        drmst.compare(AutoReg(series, 1).fit(), AutoReg(series, 2).fit())


def test_arima(series):
    ar, ma, both = (ARIMA(series, order=order).fit() for order in ((1, 0, 0), (0, 0, 1), (1, 0, 1)))
    forecast = both.forecast(3)
    assert_same_estimator(to_fit(both), both.model.loglikeobs, both.params.to_numpy())
    assert both.forecast(3).equals(forecast)
    assert 'ARIMA(0, 0, 1)" fits better' in drmst.compare(ar, ma).summary()
    assert drmst.compare(ar, both).method == "nested_score"
    assert drmst.compare(ARIMA(series).fit(), both).method == "corrected"


@pytest.mark.parametrize("unit", [1, 1e-5, 1e3])
def test_an_integrated_series_in_any_units_equals_its_differences(unit):
    level = np.log(sm.datasets.macrodata.load_pandas().data.realgdp.to_numpy())
    expected = drmst.compare(
        *(ARIMA(100 * np.diff(level), order=order, trend="n").fit() for order in ((1, 0, 0), (0, 0, 1)))
    )
    fits = []
    for order in ((1, 1, 0), (0, 1, 1)):
        params = ARIMA(100 * level, order=order).fit().params * [1, (unit / 100) ** 2]
        fits.append(ARIMA(unit * level, order=order).filter(params))
    assert drmst.compare(*fits).pvalue == approx(expected.pvalue, rel=1e-5)


def test_sarimax_leaves_out_burnt_and_missing_rows(series):
    walk = series.cumsum().mask(np.arange(300) == 50)
    first, second = (sm.tsa.SARIMAX(walk, order=order, trend="c").fit(disp=0) for order in ((1, 1, 0), (0, 1, 1)))
    result = drmst.compare(first, second)
    assert result.nobs == 298
    assert result.criteria["aic"]["difference"] == approx(first.aic - second.aic, abs=0.01)


def test_loose_fits_are_polished_and_poor_ones_refused(df):
    other = smf.logit("binary ~ z", df).fit(disp=0)
    model = smf.logit("binary ~ x", df)
    exact = model.fit(disp=0)
    loose = drmst.compare(model.fit(exact.params + 0.03, "bfgs", maxiter=0, disp=0), other)
    assert loose.pvalue == approx(drmst.compare(exact, other).pvalue, rel=1e-8)
    assert "polished" in loose.summary()
    with pytest.raises(ValueError, match="did not converge"):
        drmst.compare(model.fit(exact.params + 0.5, "bfgs", maxiter=0, disp=0), other)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda df: smf.ols("y ~ x", df), "not a fitted result"),
        (lambda df: smf.rlm("y ~ x", df).fit(), "no log-likelihood for each row"),
        (lambda df: smf.ols("y ~ x", df).fit_regularized(alpha=0.001), "regularised"),
        (lambda df: smf.glm("y ~ x + z", df).fit_constrained("x = z"), "constrained"),
        (lambda df: smf.glm("count ~ x", df, family=families.Poisson(), var_weights=df.w).fit(), "var_weights"),
        (lambda df: smf.glm("y ~ x", df, freq_weights=df.w / 3).fit(), "whole numbers"),
        (lambda df: smf.glm("y ~ x", df, freq_weights=df.w).fit(), "different frequency weights"),
    ],
)
def test_refusals(df, make, message):
    with pytest.raises(ValueError, match=message):
        drmst.compare(make(df), smf.ols("y ~ z", df).fit())


def test_other_libraries_register_an_adapter(df):
    class Wrapped:
        def __init__(self, formula):
            self.formula = formula

    drmst.register_adapter(Wrapped, lambda result: drmst.Regression(result.formula).fit(df))
    assert drmst.compare(Wrapped("y ~ x"), "y ~ z", data=df).pvalue == drmst.compare("y ~ x", "y ~ z", data=df).pvalue
