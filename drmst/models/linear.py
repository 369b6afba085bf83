"""The closed form of linear fits, in one pass over the rows."""

import math

import numpy as np

from drmst.models.index_loss import IndexLoss, RowTerms
from drmst.numerics.compiled import Array, Number, inlined, stacked, vector_kernel
from drmst.numerics.linalg import cross_sums
from drmst.numerics.newton import Evaluation

EXACT_FIT = 1e-26  # a residual variance this far below the response's mean square is rounding


@inlined
def gaussian_terms(miss: Number, precision: Number, log_2pi_variance: Number) -> tuple[Number, Number, Number]:
    """The Gaussian loss at `miss` = mean - y, its slope by the mean, and its quadratic part.

    It is beside the kernel that inlines it because Numba's cache notices changes only to the kernel's own file.
    """
    slope = miss * precision
    half_square = 0.5 * (miss * slope)
    return half_square + 0.5 * log_2pi_variance, slope, half_square


def solve_linear(loss: IndexLoss) -> tuple[Array, RowTerms]:
    """Least squares; and if `loss` has a second index, the Gaussian model with that as its log variance."""
    index, y, weights = loss.indexes[0], loss.data[0], loss.weights
    assert index.design is not None
    coefficients, gaussian = index.regress(y, weights), len(loss.indexes) == 2
    count, p = coefficients.shape
    size = p + gaussian
    rows, score, variance = np.empty((count, loss.rows)), np.empty((count, size, loss.rows)), np.empty(count)
    target = stacked(y if index.offset is None else y - index.offset, 1)
    _rows(index.design, target, np.empty(0) if weights is None else weights, coefficients, rows, score, variance)
    gram = (index.gram if weights is None else cross_sums(index.design, index.design, weights)) / loss.rows
    hessian, params, value = np.zeros((count, size, size)), coefficients, variance
    hessian[:, :p, :p] = gram / variance[:, None, None] if gaussian else 2 * gram
    if gaussian:
        hessian[:, p, p] = 0.5
        params, one = np.column_stack([coefficients, np.log(variance)]), np.ones(1)
        value = gaussian_terms(one, one, np.log(2 * np.pi * variance))[0]  # standardised misses have mean square 1
    if loss.constant is not None:
        rows += loss.constant
    return params, RowTerms(Evaluation(value, np.zeros((count, size)), hessian, 1.0), rows, score)


@vector_kernel
def _rows(
    design: Array, target: Array, weights: Array, coefficients: Array, loss: Array, score: Array, variance: Array
) -> None:
    p, n = design.shape[1:]
    for r in range(len(loss)):
        x, y, miss = design[min(r, len(design) - 1)], target[min(r, len(target) - 1)], loss[r]
        size = squares = 0.0
        for i in range(n):
            miss[i] = -y[i]
            size += y[i] * y[i]
        for j in range(p):
            column, coefficient = x[j], coefficients[r, j]
            for i in range(n):
                miss[i] += coefficient * column[i]
        for i in range(n):
            squares += miss[i] * miss[i] * (weights[i] if weights.size else 1.0)
        variance[r] = 0.0 if squares <= EXACT_FIT * size else squares / n
        gaussian = score.shape[1] > p
        # A squared error is the quadratic part alone, at a precision of 2.
        precision, log_scale = (1 / variance[r], math.log(2 * math.pi * variance[r])) if gaussian else (2.0, 0.0)
        for j in range(p):
            column, out = x[j], score[r, j]
            for i in range(n):
                out[i] = gaussian_terms(miss[i], precision, log_scale)[1] * column[i]
        for i in range(n):
            miss[i] = gaussian_terms(miss[i], precision, log_scale)[0]
        least = gaussian_terms(0.0, precision, log_scale)[0]
        for j in range(p, score.shape[1]):
            out = score[r, j]
            for i in range(n):
                out[i] = 0.5 + least - miss[i]
