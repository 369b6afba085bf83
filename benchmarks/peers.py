"""The fastest loops that run on statsmodels and SciPy: array interfaces, no rank checks, stage two alone."""

from collections.abc import Callable

import numpy as np
import statsmodels.api as sm
from scipy import optimize, special

from experiments.dgps.base import Data

QUICK = {"hasconst": True, "check_rank": False}


def vuong_z(first: np.ndarray, second: np.ndarray) -> float:
    gap = first - second
    return gap.sum() / np.sqrt(len(gap) * gap.var())


def normal_rows(residuals: np.ndarray) -> np.ndarray:
    variance = residuals @ residuals / len(residuals)
    return -0.5 * (residuals**2 / variance + np.log(2 * np.pi * variance))


def linear_rows(y: np.ndarray, x: np.ndarray) -> np.ndarray:
    return normal_rows(sm.OLS(y, x, hasconst=True).fit().resid)


def discrete_rows(kind: type, y: np.ndarray, x: np.ndarray) -> np.ndarray:
    model = kind(y, x, **QUICK)
    rows = model.loglikeobs(model.fit(disp=0, skip_hessian=True).params.ravel("F"))
    return rows if rows.ndim == 1 else rows.sum(1)


def gamma_rows(y: np.ndarray, x: np.ndarray) -> np.ndarray:
    family = sm.families.Gamma(sm.families.links.Log())
    result = sm.GLM(y, x, family, hasconst=True).fit()
    return family.loglike_obs(y, result.mu, scale=result.scale)


def curve_rows(y: np.ndarray, x: np.ndarray) -> np.ndarray:
    x = x[:, 1]
    found = optimize.leastsq(lambda p: (p[0] * x + p[1]) ** 2 - y, [0.3, 1.0])[0]
    return normal_rows((found[0] * x + found[1]) ** 2 - y)


ROWS = {
    "gaussian": linear_rows,
    "least_squares": lambda y, x: sm.OLS(y, x, hasconst=True).fit().resid ** 2,
    "lognormal": lambda y, x: linear_rows(log := np.log(y), x) - log,
    "gamma": gamma_rows,
    "logit": lambda y, x: discrete_rows(sm.Logit, y, x),
    "probit": lambda y, x: discrete_rows(sm.Probit, y, x),
    "mnlogit": lambda y, x: discrete_rows(sm.MNLogit, y, x),
    "poisson": lambda y, x: discrete_rows(sm.Poisson, y, x),
    "negbin": lambda y, x: discrete_rows(sm.NegativeBinomial, y, x),
    "nonlinear": curve_rows,
}


def draw(
    rng: np.random.Generator,
    shape: tuple[int, ...],
    family: str,
    k: int,
    normal: Callable = np.random.Generator.standard_normal,
) -> Data:
    """The regression DGP with its response turned into one of the family's."""
    x = normal(rng, (2, k, *shape))
    index = x.sum((0, 1)) * (0.5 / np.sqrt(k))
    if family in ("logit", "probit"):
        y = (rng.random(shape) < special.expit(index)).astype(float)
    elif family in ("poisson", "negbin"):
        y = rng.poisson(np.exp(index) * (rng.gamma(2, 1, shape) if family == "negbin" else 2)).astype(float)
    else:
        y = index + normal(rng, shape)
        y = (
            np.exp(y / 2)
            if family in ("gamma", "lognormal")
            else np.digitize(y, [-0.5, 0.5]).astype(float)
            if family == "mnlogit"
            else y
        )
        y = y + 1 if family == "nonlinear" else y
    return {
        "y": y,
        **{name: part[0] if k == 1 else np.moveaxis(part, 0, -1) for name, part in zip(("x_a", "x_b"), x, strict=True)},
    }


def replication(rng: np.random.Generator, n: int, family: str, k: int) -> float:
    data = draw(rng, (n,), family, k)
    return vuong_z(*(ROWS[family](data["y"], np.column_stack([np.ones(n), data[name]])) for name in ("x_a", "x_b")))
