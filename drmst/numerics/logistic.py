"""The logistic loss and its derivatives in one pass.

NumPy's exp and log take most of a logit fit, and on most processors do one value at a time. On the narrow
ranges needed here, short series are as accurate and compile to vector instructions.
"""

import math

import numpy as np

from drmst.numerics.compiled import Array, fused_kernel

_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(13, -1, -1))
_ATANH_SERIES = tuple(2 / k for k in range(21, 0, -2))
_LOG2_HIGH, _LOG2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10
_ROUNDER = 1.5 * 2.0**52  # adding it leaves a nearest integer in the low bits


def logistic_terms(y: Array, index: Array) -> Array:
    """log(1 + exp(index)) - y index and its two derivatives by the index, stacked on a new first axis."""
    if y.shape != index.shape:
        y, index = (np.array(part) for part in np.broadcast_arrays(y, index))
    out = np.empty((3, index.size))
    _terms(y.ravel(), index.ravel(), out[0], out[1], out[2])
    return out.reshape(3, *index.shape)


@fused_kernel
def _terms(y: Array, index: Array, loss: Array, slope: Array, curvature: Array) -> None:
    for i in range(index.size):
        x = index[i]
        z = -abs(x) if abs(x) < 700 else -700.0
        rounded = z * (1 / math.log(2)) + _ROUNDER
        halvings = rounded - _ROUNDER
        z = z - halvings * _LOG2_HIGH - halvings * _LOG2_LOW
        odds = 0.0
        for coefficient in _EXP_SERIES:
            odds = odds * z + coefficient
        slope[i] = odds * np.int64((np.float64(rounded).view(np.int64) + 1023) << 52).view(np.float64)
    for i in range(index.size):
        x, odds = index[i], slope[i]  # odds = exp(-|x|)
        # log(1 + odds) = 2 atanh(u), after halving 1 + odds where that brings it nearer to 1.
        halved = odds > 0.4142
        below = odds + (3.0 if halved else 2.0)
        inverse = 1 / (below * (1 + odds))
        likely = below * inverse
        u = (odds - (1.0 if halved else 0.0)) * (1 + odds) * inverse
        series = 0.0
        for coefficient in _ATANH_SERIES:
            series = series * (u * u) + coefficient
        miss = (1.0 if x > 0 else 0.0) - y[i]
        loss[i] = u * series + (math.log(2) if halved else 0.0) + miss * x
        slope[i] = miss + (-odds if x > 0 else odds) * likely
        curvature[i] = odds * likely * likely
