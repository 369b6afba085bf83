"""Power at another sample size, taking the comparison in hand as the truth."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from drmst import weighted_chi2
from drmst.comparison import Comparison
from drmst.methods.penalties import penalty_gap
from drmst.methods.results import normal_critical_value
from drmst.numerics.compiled import Array
from drmst.status import ComparisonError

LARGEST_N = 10**15
_NODES = special.ndtri((np.arange(200) + 0.5) / 200)


def power(result: Comparison, n: ArrayLike | None = None, *, target: float | None = None) -> Any:
    """The chance of selecting the better model with `n` rows; or, given `target`, the n at which it is that.

    The estimated gap, corrected for overfitting, is taken as the true one. It is itself uncertain, so
    this is a guide for planning, and no evidence about the comparison in hand.
    """
    if not isinstance(result, Comparison) or result.contrast.a.batch_shape:
        raise ComparisonError("Give the result of drmst.compare for one data set.")
    if result.method in ("clarke", "ratio", "boundary_lr"):
        raise ComparisonError(f"Power is not available for {result.method}. Compare with method='drmst' for a guide.")
    if (n is None) == (target is None):
        raise ComparisonError("Give either n, for the power there, or target, for the n that it needs.")
    if target is None:
        sizes = np.asarray(n, float)
        if not (np.isfinite(sizes) & (sizes >= 4)).all():
            raise ComparisonError(f"n must be a number of rows, 4 or more, not {n}.")
        return np.vectorize(lambda size: _power(result, size), [float])(sizes)[()]
    if not result.alpha < target < 1:
        raise ComparisonError(f"target is a power between alpha and 1, such as 0.8, not {target}.")
    low, high = 4, LARGEST_N
    if _power(result, high) < target:
        raise ComparisonError("The estimated gap is zero, so no sample size reaches that power.")
    while high - low > 1:
        middle = max(round((low * high) ** 0.5), low + 1) if high > 2 * low else (low + high) // 2
        low, high = (low, middle) if _power(result, middle) >= target else (middle, high)
    return high


def _power(result: Comparison, n: float) -> float:
    contrast, nobs = result.contrast, result.nobs
    if contrast.identical:
        return 0.0
    long_run = contrast.centred
    roots = long_run.eigenvalues if contrast.has_scores else np.zeros(1)
    noise, overfit = roots @ roots, -roots.sum() / 2
    gap = contrast.mean + overfit / nobs
    # Estimating the parameters adds noise / n to the variance of the rows, and half that to the mean's.
    variance = max(long_run.variance - noise / nobs, long_run.variance / 4)
    spread = np.sqrt(n * variance + noise / 2)
    if result.method == "robust_lr":
        larger = np.sign(contrast.b.n_params - contrast.a.n_params)
        return _nested_power(larger * roots, max(2 * n * larger * gap, 0), n * variance, result.alpha)
    centre = n * gap
    if result.procedure.default_penalty:
        penalty = nobs * penalty_gap(result.options.penalty, long_run)
        growth = {"bic": np.log(n) / np.log(nobs), "hqc": np.log(np.log(n)) / np.log(np.log(nobs))}.get(result.penalty, 1)
        centre += penalty * growth - overfit
    estimated = n * variance + noise
    if result.method == "drmst":
        estimated += n * gap**2 * contrast.dependence.linked_share * nobs
    elif result.method == "corrected":
        estimated -= noise / 2
    critical = normal_critical_value(result.alpha)
    if "df" in result.details:
        critical = -special.stdtrit(max(result.details["df"] * n / nobs, 1), result.alpha / 2)
    chance = special.ndtr((np.sign(gap) * centre - critical * np.sqrt(estimated)) / spread)
    if result.variance_test is None:
        return float(chance)
    # The two stages pass or fail largely together, so the weaker one decides.
    weights = roots**2
    shift = n * variance * weights / (weights @ weights)
    return float(min(chance, weighted_chi2.sf(weighted_chi2.isf(result.alpha, weights), weights, 1, shift)))


def _nested_power(weights: Array, gain: float, variance: float, alpha: float) -> float:
    """The ratio is its null law, plus `gain`, plus a term of variance 4 `variance` that moves with the leading weight."""
    if gain == 0:
        return alpha
    critical, weights = weighted_chi2.isf(alpha, weights), np.sort(weights)
    leading = gain + 2 * np.sqrt(variance) * _NODES + weights[-1] * _NODES**2
    return float(weighted_chi2.sf(critical - leading, weights[:-1]).mean())
