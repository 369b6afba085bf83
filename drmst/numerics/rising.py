"""Pieces of the negative binomial likelihood that stay accurate as its dispersion goes to zero."""

import math

import numpy as np
from numpy.polynomial import Polynomial

from drmst.numerics.compiled import Array, kernel
from drmst.numerics.jet import Jet, variables

_DIRECT_TERMS = 32
_RATIO_SERIES = Polynomial([(-1) ** k / (k + 1) for k in range(11)])


def log1p_ratio(x: Array) -> Array:
    """log(1 + x) / x and its two derivatives, stacked on a new first axis."""
    out = np.empty((3, *x.shape))
    inverse = 1 / (1 + x)
    out[0] = np.log1p(x) / x
    out[1] = (inverse - out[0]) / x
    out[2] = (-inverse * inverse - 2 * out[1]) / x
    if (small := np.abs(x) < 0.02).any():
        for order in range(3):
            out[order][small] = _RATIO_SERIES.deriv(order)(x[small])
    return out


def log_rising(y: Array, alpha: Array) -> Array:
    """The sum over j < y of log(1 + alpha j), and its two derivatives by alpha, stacked."""
    y, alpha = np.broadcast_arrays(y, alpha)
    out = _first_terms(y.flatten(), alpha.flatten()).reshape(3, *y.shape)
    if (large := y > _DIRECT_TERMS).any():
        rest = _later_terms(y[large] - _DIRECT_TERMS, variables([alpha[large]])[0])
        out[:, large] += [rest.value, rest.first[0], rest.second[0, 0]]
    return out


@kernel
def _first_terms(y: Array, alpha: Array) -> Array:
    out = np.zeros((3, y.size))
    for i in range(y.size):
        if y[i] > 1:
            product = 1.0
            for j in range(1, int(min(y[i], _DIRECT_TERMS))):
                factor = 1 + alpha[i] * j
                product *= factor
                out[1, i] += j / factor
                out[2, i] -= (j / factor) ** 2
            out[0, i] = math.log(product)
    return out


def _later_terms(count: Array, alpha: Jet) -> Jet:
    """By Stirling's series, whose argument is at least 32 here."""

    def correction(u: Jet) -> Jet:
        square = u**2
        return u * (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square / 1680)))

    small = alpha / (1 + alpha * _DIRECT_TERMS)
    x = small * count
    main = (np.log1p(alpha * _DIRECT_TERMS) + x.then(*log1p_ratio(x.value)) - 1) * count
    return main + np.log1p(x) * (count - 0.5) + correction(small / (1 + x)) - correction(small)
