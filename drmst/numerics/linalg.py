"""Linear algebra on stacks of small matrices. A matrix that fails gives NaN and leaves the others alone."""

import math

import numpy as np

from drmst.numerics.compiled import Array, kernel, stacked, vector_kernel

SINGULAR_PIVOT = 1e-13  # relative to the diagonal, so free of units
_CHUNK = 512  # rows of every series that are held in cache together
_NO_WEIGHTS = np.empty((0, 0))


def cross_sums(left: Array, right: Array, weights: Array | None = None, *, symmetric: bool = False) -> Array:
    """sum_i weights_i left_i right_i', from series (..., p, n) and (..., q, n) and weights (..., n).

    Each argument has either the full batch shape or a batch of one. With `symmetric`, only half is computed.
    """
    batches = [left.shape[:-2], right.shape[:-2], () if weights is None else weights.shape[:-1]]
    batch = max(batches, key=lambda shape: (math.prod(shape), len(shape)))
    out = np.zeros((math.prod(batch), left.shape[-2], right.shape[-2]))
    row_weights = _NO_WEIGHTS if weights is None else stacked(weights, 1)
    _cross_sums(stacked(left, 2), stacked(right, 2), row_weights, symmetric or left is right, out)
    return out.reshape(batch + out.shape[1:])


@vector_kernel
def _cross_sums(left: Array, right: Array, weights: Array, symmetric: bool, out: Array) -> None:
    rows, (batch, p, q) = left.shape[2], out.shape
    weighted = np.empty(_CHUNK)
    for r in range(batch):
        lefts, rights = left[min(r, len(left) - 1)], right[min(r, len(right) - 1)]
        for first in range(0, rows, _CHUNK):
            last = min(first + _CHUNK, rows)
            count = last - first
            for j in range(p):
                x = lefts[j, first:last]
                if weights.size:
                    w = weights[min(r, len(weights) - 1), first:last]
                    for i in range(count):
                        weighted[i] = w[i] * x[i]
                    x = weighted[:count]
                stop = j + 1 if symmetric else q
                k = 0
                while k + 3 <= stop:  # three at a time share the loads of x
                    y0, y1, y2 = rights[k, first:last], rights[k + 1, first:last], rights[k + 2, first:last]
                    sum0 = sum1 = sum2 = 0.0
                    for i in range(count):
                        sum0 += x[i] * y0[i]
                        sum1 += x[i] * y1[i]
                        sum2 += x[i] * y2[i]
                    out[r, j, k] += sum0
                    out[r, j, k + 1] += sum1
                    out[r, j, k + 2] += sum2
                    k += 3
                for rest in range(k, stop):
                    y0, sum0 = rights[rest, first:last], 0.0
                    for i in range(count):
                        sum0 += x[i] * y0[i]
                    out[r, j, rest] += sum0
        if symmetric:
            for j in range(p):
                for k in range(j):
                    out[r, k, j] = out[r, j, k]


def cholesky(matrix: Array, tolerance: float = SINGULAR_PIVOT) -> Array:
    """Lower L with L L' = matrix; all NaN where a pivot is below `tolerance` times its diagonal entry."""
    return _factor(stacked(matrix, 2), tolerance, False).reshape(matrix.shape)


def whitener(matrix: Array, tolerance: float = SINGULAR_PIVOT) -> Array:
    """The inverse W of `cholesky(matrix)`: W matrix W' = I, and W'W is the inverse of the matrix."""
    return _factor(stacked(matrix, 2), tolerance, True).reshape(matrix.shape)


@kernel
def _factor(matrix: Array, tolerance: float, invert: bool) -> Array:
    out = np.zeros(matrix.shape)
    size = matrix.shape[1]
    for r in range(len(matrix)):
        sound = True
        for j in range(size):
            for k in range(j + 1):
                rest = matrix[r, j, k]
                for m in range(k):
                    rest -= out[r, j, m] * out[r, k, m]
                if k < j:
                    out[r, j, k] = rest / out[r, k, k]
                else:
                    sound = sound and rest > tolerance * abs(matrix[r, j, j])
                    out[r, j, j] = math.sqrt(abs(rest))
        for j in range(size if invert else 0):
            inverse = 1 / out[r, j, j]
            for k in range(j):
                rest = 0.0
                for m in range(k, j):
                    rest -= out[r, j, m] * out[r, m, k]
                out[r, j, k] = rest * inverse
            out[r, j, j] = inverse
        for j in range(0 if sound else size):
            for k in range(size):
                out[r, j, k] = np.nan
    return out


def failed(factor: Array) -> Array:
    """Where `cholesky` or `whitener` gave up."""
    return np.isnan(factor[..., :1, :1].sum((-2, -1)))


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
