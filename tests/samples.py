"""Seeded data sets."""

import numpy as np
import pandas as pd
from scipy import signal, special

from drmst.numerics.windows import moving_sums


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


def regression_data(rng, replications, n, beta_a, beta_b, k=1, law="standard_normal", tau=0):
    series = moving_sums(getattr(rng, law)((k + 2, replications, n + tau)), tau + 1) / np.sqrt(tau + 1)
    return {
        "x": np.moveaxis(series[:k], 0, -1),
        "z": series[k],
        "y": beta_a * series[:k].sum(0) / np.sqrt(k) + beta_b * series[k] + series[-1],
    }


def arma(rng, shape, phi, theta=0.0, season=1, law="standard_normal"):
    """Stationary series along the last axis. Without `theta` they have the variance of `law`."""
    lags = np.zeros(season - 1)
    start = season * (1 + int(8 / (1 - abs(phi))))
    shocks = getattr(rng, law)(size=(*shape[:-1], shape[-1] + start))
    return signal.lfilter([1, theta], [1, *lags, -phi], shocks)[..., start:] * np.sqrt(1 - phi**2)
