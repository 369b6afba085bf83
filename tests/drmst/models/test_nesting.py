"""Models that contain or equal each other."""

import numpy as np
import pytest
import statsmodels.api as sm
from fitters import df, every_way, run
from pytest import approx

from drmst import Regression, compare

pytestmark = pytest.mark.filterwarnings("ignore:::statsmodels", "ignore::statsmodels.tools.sm_exceptions.ModelWarning")


@every_way
def test_nesting_is_seen_in_the_columns_and_not_in_the_names(fitter):
    data = df.assign(s=df.x + df.z, d=df.x - df.z)
    result = run(fitter, "y ~ x", "y ~ s + d", data)
    assert (result.method, result.decision) == ("nested_score", "B")
    assert run(fitter, "y ~ x", "y ~ s + d", data, penalty="aic").method == "drmst"
    assert run(fitter, "y ~ x", "y ~ s + d", data, tau=9).method == "nested_score"
    assert compare(fitter("y ~ x", df), fitter("y ~ x + z", df.assign(x=df.v)), data=df).method == (
        "corrected" if fitter("y ~ x", df) != "y ~ x" else "nested_score"
    )


def test_an_offset_decides_nesting_too():
    assert compare("y ~ x + offset(z)", "y ~ x + z", data=df).method == "nested_score"
    assert compare("y ~ x + offset(z)", "y ~ x + v", data=df).method == "corrected"


@every_way
@pytest.mark.parametrize(
    "method", ["auto", "drmst", "vuong", "nondegenerate", "clarke", "robust_lr", "diebold_mariano"]
)
def test_a_model_against_itself(fitter, method):
    result = run(fitter, "y ~ x + z", "y ~ s + d", df.assign(s=1e4 * (df.x + df.z), d=df.x - df.z + 1e3), method=method)
    assert (result.decision, result.pvalue) == ("neither", 1)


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
