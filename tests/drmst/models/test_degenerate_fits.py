"""Designs and responses that leave no ordinary estimate."""

import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from fitters import df, every_way, run
from pytest import approx
from samples import figures

from drmst import compare

pytestmark = pytest.mark.filterwarnings("ignore:::statsmodels", "ignore::statsmodels.tools.sm_exceptions.ModelWarning")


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
