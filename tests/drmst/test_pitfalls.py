"""What users of other tools run into, by every way in."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from pytest import approx
from samples import figures, table

from drmst import Nonlinear, Regression, compare

pytestmark = pytest.mark.filterwarnings("ignore:::statsmodels", "ignore::statsmodels.tools.sm_exceptions.ModelWarning")
df = table()


def by_arrays(formula, data):
    y, terms = formula.split(" ~ ")
    y = np.log(data[y[7:-1]]) if y.startswith("np.log") else data.eval(y)
    return sm.OLS(y.to_numpy(), sm.add_constant(data[terms.split(" + ")].to_numpy()), missing="drop").fit()


FITTERS = {
    "ols": lambda formula, data: smf.ols(formula, data).fit(),
    "glm": lambda formula, data: smf.glm(formula, data).fit(),
    "arrays": by_arrays,
    "fits": lambda formula, data: Regression(formula).fit(data),
}
every_fitter = pytest.mark.parametrize("fitter", FITTERS.values(), ids=FITTERS)
every_way = pytest.mark.parametrize(
    "fitter", [*FITTERS.values(), lambda formula, data: formula], ids=[*FITTERS, "formulas"]
)


def run(fitter, a, b, data=df, **options):
    return compare(fitter(a, data), fitter(b, data), data=data, **options)


BASE = compare("y ~ x", "y ~ z", data=df)
GAPPY = df.assign(x=df.x.mask(df.index == 4), z=df.z.mask(df.index == 17))


@every_way
def test_all_ways_in_agree(fitter):
    assert figures(run(fitter, "y ~ x", "y ~ z")) == approx(figures(BASE), rel=1e-9)


def test_formulas_use_the_common_rows_and_say_so():
    result = compare("y ~ x", "y ~ z", data=GAPPY)
    assert figures(result) == approx(figures(compare("y ~ x", "y ~ z", data=df.drop([4, 17]))))
    assert "Dropped 2 of 300 rows for missing values in x, z (rows 4, 17)" in str(result.diagnostics)


@every_fitter
def test_fits_on_different_rows_are_refused(fitter):
    with pytest.raises(ValueError, match="only A has row 17; only B has row 4"):
        run(fitter, "y ~ x", "y ~ z", GAPPY)


@pytest.mark.parametrize("way", ["ols", "glm", "fits"])
def test_rows_in_another_order_are_aligned_by_index(way):
    fitter, shuffled = FITTERS[way], df.sample(frac=1, random_state=0)
    assert figures(compare(fitter("y ~ x", df), fitter("y ~ z", shuffled))) == approx(figures(BASE))
    assert compare(fitter("y ~ x", df), fitter("y ~ x + z", shuffled)).method == "robust_lr"
    with pytest.raises(ValueError, match="different responses"):
        compare(fitter("y ~ x", df), fitter("y ~ z", shuffled.reset_index()))


def test_loss_series_are_aligned_by_index():
    assert compare(df.x**2, (df.z**2)[::-1]).pvalue == approx(compare(df.x**2, df.z**2).pvalue)


@every_way
def test_a_log_response_gets_its_jacobian(fitter):
    result = run(fitter, "np.log(positive) ~ x", "positive ~ x + z")
    assert figures(result) == approx(
        figures(compare(Regression("positive ~ x", "lognormal"), "positive ~ x + z", data=df))
    )
    assert "Jacobian" in result.summary()


@pytest.mark.parametrize("transform", ["log2(positive)", "log10(positive)", "sqrt(positive)", "log1p(positive)"])
def test_each_jacobian_is_the_log_of_the_derivative(transform):
    function = getattr(np, transform.split("(")[0])
    slope = (function(df.positive * (1 + 1e-6)) - function(df.positive * (1 - 1e-6))) / (2e-6 * df.positive)
    loss = Regression(f"{transform} ~ x").fit(df).loss - np.log(slope)
    for other, family in (("positive ~ x", "gaussian"), ("log(positive) ~ x", "lognormal")):
        expected = loss - Regression("positive ~ x", family).fit(df).loss
        assert compare(f"{transform} ~ x", other, data=df).contrast.rows == approx(expected.to_numpy(), abs=1e-8)


@every_way
@pytest.mark.parametrize("other", ["v ~ z", "tanh ~ z", "double ~ z"])
def test_other_responses_and_unknown_transforms_are_refused(fitter, other):
    with pytest.raises(ValueError, match="different responses"):
        run(fitter, "y ~ x", other, df.assign(tanh=np.tanh(df.y), double=2 * df.y))


@every_fitter
def test_different_data_sets_are_refused(fitter):
    with pytest.raises(ValueError, match="different responses"):
        compare(fitter("y ~ x", df), fitter("y ~ z", table(seed=1)))


@every_way
def test_losses_of_different_kinds_are_refused(fitter):
    for other in (smf.poisson("count ~ z", df).fit(disp=0), Regression("count ~ z", "negbin")):
        with pytest.raises(ValueError, match=r"a density.*a probability"):
            compare(fitter("count ~ x", df), other, data=df)
    with pytest.raises(ValueError, match="squared error"):
        compare(fitter("y ~ x", df), Regression("y ~ z", "least_squares"), data=df)
    with pytest.raises(ValueError, match="cannot be carried"):
        compare("log(positive) ~ x", "positive ~ z", data=df, family="least_squares")


@every_way
def test_nesting_is_seen_in_the_columns_and_not_in_the_names(fitter):
    data = df.assign(s=df.x + df.z, d=df.x - df.z)
    result = run(fitter, "y ~ x", "y ~ s + d", data)
    assert (result.method, result.decision) == ("robust_lr", "B")
    assert run(fitter, "y ~ x", "y ~ s + d", data, penalty="aic").method == "drmst"
    assert run(fitter, "y ~ x", "y ~ s + d", data, tau=9).method == "drmst"
    assert compare(fitter("y ~ x", df), fitter("y ~ x + z", df.assign(x=df.v)), data=df).method == (
        "corrected" if fitter("y ~ x", df) != "y ~ x" else "robust_lr"
    )


def test_an_offset_decides_nesting_too():
    assert compare("y ~ x + offset(z)", "y ~ x + z", data=df).method == "robust_lr"
    assert compare("y ~ x + offset(z)", "y ~ x + v", data=df).method == "corrected"


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "drmst", "penalty": "bic"},
        {"tau": 2},
        {"cluster": "unit"},
        *({"method": m} for m in ("clarke", "nondegenerate", "ratio")),
    ],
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


@every_way
def test_an_aliased_column_is_dropped_named_and_not_counted(fitter):
    result = run(fitter, "y ~ x + copy", "y ~ z", df.assign(copy=3 * df.x - 1), penalty="aic")
    assert figures(result) == approx(figures(compare("y ~ x", "y ~ z", data=df, penalty="aic")))
    assert any("aliased" in finding and finding.endswith(("copy.", "x2.")) for finding in result.diagnostics)


@pytest.mark.parametrize("family", ["logit", "probit"])
@pytest.mark.parametrize("terms", ["perfect", "x + perfect"])
@pytest.mark.parametrize("solver", [None, "newton", "bfgs", "glm"])
def test_separation_is_named(family, terms, solver):
    data = df.assign(perfect=df.binary + df.v / 50)
    model = f"binary ~ {terms}"
    if solver == "glm":
        model = smf.glm(model, data, family=sm.families.Binomial(getattr(sm.families.links, family.title())())).fit()
    elif solver:
        model = getattr(smf, family)(model, data).fit(method=solver, disp=0, skip_hessian=True)
    with pytest.raises(ValueError, match=r"Model A.*: perfect predicts.*separation"):
        compare(model, "binary ~ z", data=data, family=family)


def test_an_exact_fit_is_named():
    with pytest.raises(ValueError, match="fits every row exactly"):
        compare("y ~ copy", "y ~ z", data=df.assign(copy=3 * df.y + 1))


@every_way
@pytest.mark.parametrize(
    "method", ["auto", "drmst", "vuong", "nondegenerate", "clarke", "robust_lr", "diebold_mariano"]
)
def test_a_model_against_itself(fitter, method):
    result = run(fitter, "y ~ x + z", "y ~ s + d", df.assign(s=1e4 * (df.x + df.z), d=df.x - df.z + 1e3), method=method)
    assert (result.decision, result.pvalue) == ("neither", 1)


def test_a_million_rows():
    result = compare("y ~ x", "y ~ z", data=table(1_000_000), method="drmst")
    assert (result.decision, result.variance_test.pvalue, result.pvalue) == ("A", 0, 0)


@pytest.mark.parametrize("larger", ["negbin", "zeroinfl_poisson", "zeroinfl_negbin"])
def test_poisson_against_its_extensions(larger):
    poisson = df.assign(count=np.random.default_rng(3).poisson(np.exp(0.5 + df.x / 3)))
    kinds = {
        "negbin": sm.NegativeBinomial,
        "zeroinfl_poisson": sm.ZeroInflatedPoisson,
        "zeroinfl_negbin": sm.ZeroInflatedNegativeBinomialP,
    }
    for data, decision in ((df, "B"), (poisson, "neither")):
        written = compare("count ~ x", Regression("count ~ x", larger), data=data, family="poisson")
        fitted = compare(
            *(kind.from_formula("count ~ x", data).fit(disp=0, maxiter=300) for kind in (sm.Poisson, kinds[larger]))
        )
        assert {(result.method, result.decision) for result in (written, fitted)} == {("boundary_lr", decision)}
        assert fitted.pvalue == approx(written.pvalue, rel=1e-4)


@pytest.mark.parametrize("way", ["ols", "fits"])
def test_a_time_series_has_its_tau_chosen_and_shown(way):
    series = table(1000).rolling(4).mean().dropna().set_index(pd.date_range("2000", periods=997))
    result = run(FITTERS[way], "y ~ x", "y ~ z", series.sample(frac=1, random_state=0))
    assert result.tau >= 3
    assert f"tau = {result.tau} was chosen" in result.summary()
    assert figures(result) == approx(figures(compare("y ~ x", "y ~ z", data=series.reset_index(), tau="auto")))
    assert "Neighbouring rows are correlated" in compare("y ~ x", "y ~ z", data=series.reset_index()).summary()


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
    assert (
        "is the maxlags"
        in compare(smf.glm("y ~ x", df).fit(cov_type="HAC", cov_kwds={"maxlags": 3}), "y ~ z", data=df).summary()
    )


def test_lags_follow_a_panels_index():
    index = pd.MultiIndex.from_product([range(60), pd.date_range("2000", periods=5)], names=["unit", "date"])
    panel = df.set_axis(index)
    expected = compare("y ~ one", "y ~ x", data=panel.assign(one=panel.groupby("unit").y.shift()), cluster="unit")
    result = compare("y ~ lag(y)", "y ~ x", data=panel.sample(frac=1, random_state=0), cluster="unit")
    assert (result.nobs, figures(result)) == (240, approx(figures(expected)))


def test_pi_is_a_column_if_there_is_one():
    curve = Nonlinear("y ~ a*x + b*pi", start={"a": 0, "b": 0})
    assert compare(curve, "y ~ 0 + x + z", data=df.assign(pi=df.z)).pvalue == 1
    assert curve.fit(df).params[1] == approx(Regression("y ~ x").fit(df).params[0] / np.pi)


def test_rows_are_checked_between_unlike_inputs():
    with pytest.raises(ValueError, match="only A has row 17; only B has row 4"):
        compare(FITTERS["ols"]("y ~ x", GAPPY), by_arrays("y ~ z", GAPPY))
    with pytest.raises(ValueError, match="different indexes"):
        compare("y ~ x", "y ~ z", data={"y": df.y, "x": df[["x"]][::-1], "z": df.z})
    with pytest.raises(ValueError, match="trials differ"):
        compare(
            *(sm.GLM(np.c_[df.level, more - df.level], np.ones(300), sm.families.Binomial()).fit() for more in (3, 4))
        )
    with pytest.raises(ValueError, match="several response columns"):
        compare(sm.OLS(df[["y", "v"]].to_numpy(), df.x.to_numpy()).fit(), by_arrays("y ~ z", df))


def test_labels_as_a_response():
    data = df.assign(
        answer=np.where(df.binary, "yes", "no"), grade=np.array(["low", "mid", "high"])[df.level.astype(int)]
    )
    for family, label, code in (("logit", "answer", "binary"), ("mnlogit", "grade", "level")):
        results = [compare(f"{y} ~ x", f"{code} ~ z", data=data, family=family) for y in (label, code)]
        assert figures(results[0]) == approx(figures(results[1]), rel=1e-7)
    with pytest.raises(ValueError, match="order"):
        Regression("grade ~ x", "ologit").fit(data)
