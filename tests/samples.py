"""Seeded data sets."""

import numpy as np
import pandas as pd
from scipy import special

FAMILY_RESPONSES = {
    "gaussian": "y",
    "least_squares": "y",
    "lognormal": "positive",
    "gamma": "positive",
    "logit": "binary",
    "probit": "binary",
    "mnlogit": "level",
    "ologit": "level",
    "poisson": "count",
    "negbin": "count",
}


def columns(shape, seed=0):
    rng = np.random.default_rng(seed)
    x, z, v, e = rng.normal(size=(4, *shape))
    index = 0.7 * x + 0.4 * z
    return {
        "x": x,
        "z": z,
        "v": v,
        "y": index + e,
        "positive": np.exp(1 + (index + e) / 2),
        "binary": 1.0 * (rng.random(shape) < special.expit(1.5 * index)),
        "level": 1.0 * np.digitize(index + e, [-0.5, 0.6]),
        "count": 1.0 * rng.poisson(np.exp(1 + index / 2) * rng.gamma(2, 0.5, shape)),
    }


def table(n=300, seed=0):
    return pd.DataFrame(columns((n,), seed))


def figures(result):
    first = result.variance_test
    return [
        result.pvalue,
        result.difference_test.pvalue,
        abs(result.difference_test.statistic),
        first.pvalue if first else 0,
    ]


def mc_error(rate, replications):
    """Four standard errors."""
    return 4 * np.sqrt(rate * (1 - rate) / replications)
