"""Linear algebra on stacks of small matrices. A matrix that fails gives NaN and leaves the others alone."""

import math

import numpy as np

from drmst.numerics.compiled import Array, stacked, vector_kernel

SINGULAR_PIVOT = 1e-13  # relative to the diagonal, so free of units
_CHUNK = 1024  # rows of every series that are held in cache together
_NO_WEIGHTS = np.empty((0, 0))


def cross_sums(left: Array, right: Array, weights: Array | None = None, *, symmetric: bool = False) -> Array:
    """sum_i weights_i left_i right_i', from series (..., p, n) and (..., q, n) and weights (..., n).

    Each argument has either the full batch shape or a batch of one. With `symmetric`, only half is computed.
    """
    if left.shape[-1] != right.shape[-1] or (weights is not None and weights.shape[-1] != left.shape[-1]):
        raise ValueError("The series have different lengths.")  # compiled loops do not check their bounds
    batches = [left.shape[:-2], right.shape[:-2], () if weights is None else weights.shape[:-1]]
    batch = max(batches, key=lambda shape: (math.prod(shape), len(shape)))
    out = np.zeros((math.prod(batch), left.shape[-2], right.shape[-2]))
    if out.size == 0:
        return out.reshape(batch + out.shape[1:])
    row_weights = _NO_WEIGHTS if weights is None else stacked(weights, 1)
    _cross_sums(stacked(left, 2), stacked(right, 2), row_weights, symmetric or left is right, out)
    return out.reshape(batch + out.shape[1:])


@vector_kernel
def _cross_sums(left: Array, right: Array, weights: Array, symmetric: bool, out: Array) -> None:
    """Three series against three at a time, whose nine sums stay in registers. Edges repeat the last series."""
    rows, (batch, p, q) = left.shape[2], out.shape
    for r in range(batch):
        lefts, rights = left[min(r, len(left) - 1)], right[min(r, len(right) - 1)]
        for first in range(0, rows, _CHUNK):
            part = slice(first, min(first + _CHUNK, rows))
            w = weights[min(r, len(weights) - 1), part] if weights.size else lefts[0, part]
            for j in range(0, p, 3):
                x0, x1, x2 = lefts[j, part], lefts[min(j + 1, p - 1), part], lefts[min(j + 2, p - 1), part]
                for k in range(0, j + 1 if symmetric else q, 3):
                    y0, y1, y2 = rights[k, part], rights[min(k + 1, q - 1), part], rights[min(k + 2, q - 1), part]
                    s00 = s01 = s02 = s10 = s11 = s12 = s20 = s21 = s22 = 0.0
                    for i in range(x0.size):
                        a, b, c = (x0[i] * w[i], x1[i] * w[i], x2[i] * w[i]) if weights.size else (x0[i], x1[i], x2[i])
                        s00, s01, s02 = s00 + a * y0[i], s01 + a * y1[i], s02 + a * y2[i]
                        s10, s11, s12 = s10 + b * y0[i], s11 + b * y1[i], s12 + b * y2[i]
                        s20, s21, s22 = s20 + c * y0[i], s21 + c * y1[i], s22 + c * y2[i]
                    sums = s00, s01, s02, s10, s11, s12, s20, s21, s22
                    for down in range(min(3, p - j)):
                        for across in range(min(3, q - k)):
                            out[r, j + down, k + across] += sums[3 * down + across]
        for j in range(p if symmetric else 0):
            for k in range(j):
                out[r, k, j] = out[r, j, k]


def cholesky(matrix: Array, tolerance: float = SINGULAR_PIVOT) -> Array:
    """Lower L with L L' = matrix; all NaN where a pivot is below `tolerance` times its diagonal entry."""
    return _factor(stacked(matrix, 2), tolerance, False).reshape(matrix.shape)


def whitener(matrix: Array, tolerance: float = SINGULAR_PIVOT) -> Array:
    """The inverse W of `cholesky(matrix)`: W matrix W' = I, and W'W is the inverse of the matrix."""
    return _factor(stacked(matrix, 2), tolerance, True).reshape(matrix.shape)


@vector_kernel
def _factor(matrix: Array, tolerance: float, invert: bool) -> Array:
    out = np.zeros(matrix.shape)
    size = matrix.shape[1]
    inverse, row = np.empty(size), np.empty(size)
    for r in range(len(matrix)):
        root, sound = out[r], True
        for j in range(size):
            for k in range(j + 1):
                rest = matrix[r, j, k]
                for m in range(k):
                    rest -= root[j, m] * root[k, m]
                if k < j:
                    root[j, k] = rest * inverse[k]
                else:
                    sound = sound and rest > tolerance * abs(matrix[r, j, j])
                    root[j, j] = math.sqrt(abs(rest))
                    inverse[j] = 1 / root[j, j]
        for j in range(size if invert else 0):
            for k in range(j):
                row[k], root[j, k] = -root[j, k] * inverse[j], 0.0
            for m in range(j):
                for k in range(m + 1):
                    root[j, k] += row[m] * root[m, k]
            root[j, j] = inverse[j]
        for j in range(0 if sound else size):
            for k in range(size):
                root[j, k] = np.nan
    return out


def failed(factor: Array) -> Array:
    """Where `cholesky` or `whitener` gave up."""
    return np.isnan(factor[..., 0, 0]) if factor.shape[-1] else np.zeros(factor.shape[:-2], bool)


def solve_whitened(white: Array, vector: Array) -> Array:
    """Solve matrix @ x = vector, given `whitener(matrix)`."""
    return np.einsum("...jk,...j->...k", white, np.einsum("...jk,...k->...j", white, vector))


def semidefinite_root(matrix: Array) -> tuple[Array, Array]:
    """R with R R' = matrix after its negative eigenvalues are set to zero, and where there were any."""
    root = cholesky(matrix)
    indefinite = np.zeros(matrix.shape[:-2], bool)
    hard = failed(root) & np.isfinite(matrix.sum((-2, -1)))
    if hard.any():
        values, vectors = np.linalg.eigh(matrix[hard])
        root[hard] = vectors * np.sqrt(np.maximum(values, 0))[..., None, :]
        indefinite[hard] = values[..., 0] < -1e-10 * np.abs(values[..., -1])
    return root, indefinite


def eigenvalues(matrix: Array) -> Array:
    """Ascending eigenvalues of symmetric matrices."""
    finite = np.isfinite(matrix.sum((-2, -1)))
    if finite.all():
        return np.linalg.eigvalsh(matrix)
    return np.where(finite[..., None], np.linalg.eigvalsh(np.where(finite[..., None, None], matrix, 0)), np.nan)


def unit_diagonal(matrix: Array) -> tuple[Array, Array]:
    """The matrix in correlation form, which does not depend on units, and the scales that were removed."""
    scale = np.sqrt(np.abs(np.diagonal(matrix, 0, -2, -1)))
    scale = np.where(scale > 0, scale, 1.0)
    return matrix / (scale[..., :, None] * scale[..., None, :]), scale


def block_diagonal(blocks: list[Array]) -> Array:
    """Square blocks, whose batch shapes broadcast, along the diagonal of one matrix."""
    edges = np.cumsum([0] + [block.shape[-1] for block in blocks])
    out = np.zeros((*np.broadcast_shapes(*(block.shape[:-2] for block in blocks)), edges[-1], edges[-1]))
    for block, first, last in zip(blocks, edges, edges[1:], strict=False):
        out[..., first:last, first:last] = block
    return out
