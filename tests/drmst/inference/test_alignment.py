"""Two fits are compared on the same rows and the same response, or not at all."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from fitters import BASE, FITTERS, GAPPY, by_arrays, df, every_fitter, every_way, run
from pytest import approx
from samples import figures, table

from drmst import Regression, compare

pytestmark = pytest.mark.filterwarnings("ignore:::statsmodels", "ignore::statsmodels.tools.sm_exceptions.ModelWarning")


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
    assert compare(fitter("y ~ x", df), fitter("y ~ x + z", shuffled)).method == "nested_score"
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
