"""Does a robust loss compare two regressors more reliably when some errors are wild?"""

import numpy as np

import drmst


def contaminated(rng, n, beta_b=0.5, wild=0.05):
    """One data set. Every argument after rng can be a grid key."""
    x_a, x_b, error = rng.standard_normal((3, n))
    error[rng.random(n) < wild] *= 8
    return {"x_a": x_a, "x_b": x_b, "y": 0.5 * x_a + beta_b * x_b + error}


def log_cosh_fit(x, y):
    design, coefficients = np.column_stack([np.ones_like(x), x]), np.zeros(2)
    for _ in range(30):  # iteratively reweighted least squares
        miss = y - design @ coefficients
        weighted = design.T * (np.tanh(miss) / miss)
        coefficients = np.linalg.solve(weighted @ design, weighted @ y)
    miss = y - design @ coefficients
    score, hessian = -np.tanh(miss)[:, None] * design, design.T / np.cosh(miss) ** 2 @ design / len(y)
    return drmst.Fit(np.log(np.cosh(miss)), score, hessian, kind="other")


def robust_pair(data):
    return log_cosh_fit(data["x_a"], data["y"]), log_cosh_fit(data["x_b"], data["y"])


def per_parameter(fit):
    return 0.5 * fit.n_params / fit.nobs


def paired_t(a, b, tau):
    result = drmst.compare(a.loss, b.loss, tau=tau)
    return result.difference_test.statistic, result.pvalue
