"""Every way in which a Gaussian regression can reach `compare`."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from samples import table

from drmst import Regression, compare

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
