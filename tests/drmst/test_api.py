"""`compare` by every way in: weights, dependence, and errors that name their cause."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from fitters import BASE, FITTERS, df, every_way, run
from pytest import approx
from samples import figures, table

from drmst import Nonlinear, Regression, compare

pytestmark = pytest.mark.filterwarnings("ignore:::statsmodels", "ignore::statsmodels.tools.sm_exceptions.ModelWarning")


@every_way
def test_all_ways_in_agree(fitter):
    assert figures(run(fitter, "y ~ x", "y ~ z")) == approx(figures(BASE), rel=1e-9)


@pytest.mark.parametrize(
    "options",
    [{}, {"method": "drmst", "penalty": "bic"}, {"tau": 2}, {"cluster": "unit"}, {"method": "ratio"}],
    ids=str,
)
def test_frequency_weights_equal_repeated_rows(options):
    data = df.assign(w=np.random.default_rng(0).integers(0, 4, 300), unit=np.arange(300) // 5)
    expected = compare("y ~ x", "y ~ z + v", data=data.loc[data.index.repeat(data.w)], **options)
    fits = [smf.glm(formula, data, freq_weights=data.w).fit() for formula in ("y ~ x", "y ~ z + v")]
    for result in (compare("y ~ x", "y ~ z + v", data=data, weights="w", **options), compare(*fits, **options)):
        assert result.nobs == data.w.sum()
        assert figures(result) == approx(figures(expected), rel=1e-8, nan_ok=True)


def test_weights_reach_iterative_fits_and_not_finished_ones():
    data = df.assign(w=np.random.default_rng(0).integers(1, 4, 300))
    models = (
        Regression("count ~ x", "negbin"),
        Nonlinear("count ~ a + sinh(b*z)", start={"a": 1, "b": 0}, family="poisson"),
    )
    assert figures(compare(*models, data=data, weights=data.w)) == approx(
        figures(compare(*models, data=data.loc[data.index.repeat(data.w)])), rel=1e-7
    )
    with pytest.raises(ValueError, match="differs from the weights"):
        run(FITTERS["ols"], "y ~ x", "y ~ z", data, weights="w")


def test_a_million_rows():
    result = compare("y ~ x", "y ~ z", data=table(1_000_000), method="drmst")
    assert (result.decision, result.variance_test.pvalue, result.pvalue) == ("A", 0, 0)


@pytest.mark.parametrize("way", ["ols", "fits"])
def test_a_time_series_has_its_tau_chosen_and_shown(way):
    series = table(1000).rolling(4).mean().dropna().set_index(pd.date_range("2000", periods=997))
    result = run(FITTERS[way], "y ~ x", "y ~ z", series.sample(frac=1, random_state=0))
    assert result.tau >= 3
    assert "a time series, dependent to an unknown reach" in result.summary()
    assert f"at tau = {result.tau} his test selects" in result.summary()
    assert f"tau = {result.tau} was chosen" in run(FITTERS[way], "y ~ x", "y ~ z", series, method="drmst").summary()
    assert figures(result) == approx(figures(compare("y ~ x", "y ~ z", data=series.reset_index(), tau="auto")))
    assert figures(result) == approx(figures(compare("y ~ x", "y ~ z", data=series.reset_index())))
    assert "Neighbouring rows are correlated" in compare("y ~ x", "y ~ z", data=series, tau=0).summary()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: compare((df.x**2).mask(df.index == 7, np.inf), df.z**2), "row 7"),
        (
            lambda: compare("y ~ x", "y ~ z", data=df.assign(x=df.x.mask(df.index == 7, np.inf))),
            "x is infinite or undefined in row 7",
        ),
        (lambda: compare("log(count) ~ x", "log(count) ~ z", data=df), r"log\(count\) is infinite"),
        (lambda: compare("y ~ x", "y ~ z", data=df, family="poisson"), "whole numbers from 0"),
        (lambda: compare("y ~ x + z + v", "y ~ z", data=df[:4]), "only 4 rows"),
        (lambda: compare(df.x**2, df.z**2, tau=290), "too large"),
        (
            lambda: compare("y ~ x", "y ~ z", data=df.assign(x=df.x.astype(str).str.replace(".", ","))),
            "'x' looks numeric.*decimal comma",
        ),
        (
            lambda: compare("y ~ x", "y ~ z", data=df.assign(x=df.x.astype(object).mask(df.index == 9, "n.a."))),
            "'n.a.' in row 9",
        ),
        (
            lambda: compare(
                "y ~ level", "y ~ z", data=df.assign(level=df.binary.astype(object).mask(df.index == 9, "?"))
            ),
            r"'\?' in row 9",
        ),
        (
            lambda: compare("y ~ id", "y ~ z", data=df.assign(id=[f"p{k // 2}" for k in df.index])),
            "150 different values",
        ),
        (lambda: compare("y ~ X", "y ~ z", data=df), "Did you mean 'x'"),
        (lambda: compare(df.x, df.z[1:].to_numpy()), "300 rows and B has 299"),
        (lambda: compare(object(), df.z), "register_adapter"),
    ],
)
def test_errors_name_the_row_or_column(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_dummies_for_the_clusters_must_be_in_both_models():
    data = df.assign(g=np.arange(300) // 10)
    for other in ("y ~ x", "y ~ z"):
        with pytest.raises(ValueError, match=r"Model A has \d+ more parameters that the clusters cannot check"):
            compare("y ~ x + C(g)", other, data=data, cluster="g")
    assert compare("y ~ x + z + C(g)", "y ~ z + C(g)", data=data, cluster="g").decision == "A"


def test_a_fits_own_covariance_type_declares_the_dependence():
    groups = np.arange(300) // 5
    clustered = [smf.ols(f, df).fit(cov_type="cluster", cov_kwds={"groups": groups}) for f in ("y ~ x", "y ~ z")]
    assert figures(compare(*clustered)) == approx(figures(compare("y ~ x", "y ~ z", data=df, cluster=groups)))
    hac = smf.glm("y ~ x", df).fit(cov_type="HAC", cov_kwds={"maxlags": 3})
    assert "unknown reach" in compare(hac, "y ~ z", data=df).summary()
    assert "tau = 3 is the maxlags" in compare(hac, "y ~ z", data=df, method="drmst").summary()
