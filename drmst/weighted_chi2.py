"""The law of Q = sum_j weights_j * chi2(df_j, noncentrality_j), with independent terms.

Terms lie on the last axis of `weights`, `df` and `noncentrality`; everything broadcasts. Weights may have
any sign or be zero. Both tails have a relative error below 1e-9. A NaN input gives NaN in its own place.
"""

import numpy as np
from numpy.typing import ArrayLike

from drmst.numerics.compiled import Array, stacked
from drmst.numerics.contour import log_tails


def sf(x: ArrayLike, weights: ArrayLike, df: ArrayLike = 1, noncentrality: ArrayLike = 0) -> Array:
    """The upper tail of Q = sum_j weights_j * chi2(df_j, noncentrality_j).

    Parameters
    ----------
    x : array_like, shape (...)
        Values of Q.
    weights : array_like, shape (..., k)
        The weight of each term: finite, of any sign, or zero.
    df, noncentrality : array_like, shape (..., k)
        Each term's degrees of freedom, above 0, and noncentrality, from 0.

    Returns
    -------
    float or ndarray, shape (...)
        P(Q > x).

    Examples
    --------
    >>> from drmst import weighted_chi2
    >>> print(f"{weighted_chi2.sf(400, [2, 1, -0.5]):.6e}")
    2.647050e-45
    """
    return np.exp(logsf(x, weights, df, noncentrality))


def cdf(x: ArrayLike, weights: ArrayLike, df: ArrayLike = 1, noncentrality: ArrayLike = 0) -> Array:
    """The lower tail of Q = sum_j weights_j * chi2(df_j, noncentrality_j).

    Parameters
    ----------
    x : array_like, shape (...)
        Values of Q.
    weights : array_like, shape (..., k)
        The weight of each term: finite, of any sign, or zero.
    df, noncentrality : array_like, shape (..., k)
        Each term's degrees of freedom, above 0, and noncentrality, from 0.

    Returns
    -------
    float or ndarray, shape (...)
        P(Q <= x).

    Examples
    --------
    >>> from drmst import weighted_chi2
    >>> print(weighted_chi2.cdf([0, 2], [1, -1], df=2).round(4))
    [0.5    0.8161]
    """
    return np.exp(logcdf(x, weights, df, noncentrality))


def logsf(x: ArrayLike, weights: ArrayLike, df: ArrayLike = 1, noncentrality: ArrayLike = 0) -> Array:
    """The logarithm of `sf`, which stays finite long after that underflows.

    Parameters
    ----------
    x : array_like, shape (...)
        Values of Q.
    weights : array_like, shape (..., k)
        The weight of each term: finite, of any sign, or zero.
    df, noncentrality : array_like, shape (..., k)
        Each term's degrees of freedom, above 0, and noncentrality, from 0.

    Returns
    -------
    float or ndarray, shape (...)
        log P(Q > x).

    Examples
    --------
    >>> from drmst import weighted_chi2
    >>> print(f"{weighted_chi2.logsf(5000, [1, 1]):.1f}")
    -2500.0
    """
    shape, arguments = _flatten(x, weights, df, noncentrality)
    return log_tails(*arguments)[1].reshape(shape)[()]


def logcdf(x: ArrayLike, weights: ArrayLike, df: ArrayLike = 1, noncentrality: ArrayLike = 0) -> Array:
    """The logarithm of `cdf`, which stays finite long after that underflows.

    Parameters
    ----------
    x : array_like, shape (...)
        Values of Q.
    weights : array_like, shape (..., k)
        The weight of each term: finite, of any sign, or zero.
    df, noncentrality : array_like, shape (..., k)
        Each term's degrees of freedom, above 0, and noncentrality, from 0.

    Returns
    -------
    float or ndarray, shape (...)
        log P(Q <= x).

    Examples
    --------
    >>> from drmst import weighted_chi2
    >>> print(f"{weighted_chi2.logcdf(-5000, [-1, -1]):.1f}")
    -2500.0
    """
    shape, arguments = _flatten(x, weights, df, noncentrality)
    return log_tails(*arguments)[0].reshape(shape)[()]


def isf(q: ArrayLike, weights: ArrayLike, df: ArrayLike = 1, noncentrality: ArrayLike = 0) -> Array:
    """The critical value for an upper tail area: the inverse of `sf`.

    Parameters
    ----------
    q : array_like, shape (...)
        Probabilities, from 0 to 1.
    weights : array_like, shape (..., k)
        The weight of each term: finite, of any sign, or zero.
    df, noncentrality : array_like, shape (..., k)
        Each term's degrees of freedom, above 0, and noncentrality, from 0.

    Returns
    -------
    float or ndarray, shape (...)
        The x at which P(Q > x) = q.

    Examples
    --------
    >>> from drmst import weighted_chi2
    >>> print(f"{weighted_chi2.isf(0.05, [1]):.4f}")
    3.8415
    """
    shape, (tail, *terms) = _flatten(q, weights, df, noncentrality)
    if ((tail < 0) | (tail > 1)).any():
        raise ValueError("q is a probability and must lie between 0 and 1.")
    with np.errstate(divide="ignore"):
        log_upper, log_lower = np.log(tail), np.log1p(-tail)

    # Floats are ordered as their bit patterns, so bisecting those needs no bracket and no scale.
    def as_float(rank: Array) -> Array:
        return np.sign(rank) * np.abs(rank).view(np.float64)

    high = np.full(tail.shape, np.inf).view(np.int64)
    low = -high
    for _ in range(64):
        middle = (low >> 1) + (high >> 1) + (low & high & 1)
        lower, upper = log_tails(as_float(middle), *terms)
        short = np.where(tail < 0.5, upper > log_upper, lower < log_lower)
        low, high = np.where(short, middle, low), np.where(short, high, middle)
    x = as_float(high)
    x = np.where(tail == 0, np.where((terms[0] > 0).any(-1), np.inf, 0.0), x)
    x = np.where(tail == 1, np.where((terms[0] < 0).any(-1), -np.inf, 0.0), x)
    return np.where(np.isnan(tail + upper), np.nan, x).reshape(shape)[()]


def _flatten(
    x: ArrayLike, weights: ArrayLike, df: ArrayLike, noncentrality: ArrayLike
) -> tuple[tuple[int, ...], list[Array]]:
    points = np.asarray(x, dtype=float)
    terms = [np.asarray(term, dtype=float) for term in (weights, df, noncentrality)]
    if (terms[1] <= 0).any() or (terms[2] < 0).any():
        raise ValueError("df must be positive and noncentrality cannot be negative.")
    if np.isinf(terms[0]).any():
        raise ValueError("weights must be finite.")
    full = np.broadcast(points[..., None], *terms).shape
    flat = [stacked(np.full(full, term), 1) for term in terms]
    return full[:-1], [stacked(np.full(full[:-1], points), 0), *flat]
