"""Sums over sliding windows of rows, at a cost that does not depend on the window's width."""

import numpy as np

from drmst.numerics.compiled import Array, kernel, stacked


def moving_sums(series: Array, width: int) -> Array:
    """Sums of every `width` consecutive entries of the last axis, which shrinks by width - 1."""
    out = np.empty((*series.shape[:-1], series.shape[-1] - width + 1))
    _moving_sums(stacked(series, 1), width, out.reshape(-1, out.shape[-1]))
    return out


def lag_window_sums(series: Array, tau: Array, bartlett: Array) -> Array:
    """out_i = sum over |j - i| <= tau of w_(j-i) series_j, for series (..., k, n).

    `tau` and `bartlett` have the batch shape. The weights are 1, or 1 - lag / (tau + 1) where `bartlett`.
    """
    return _lag_window_sums(stacked(series, 2), tau.ravel(), bartlett.ravel()).reshape(series.shape)


@kernel
def _slide(x: Array, first: int | np.int64, width: int, out: Array) -> None:
    """out_i = the sum of x[first + i : first + i + width], for first <= 0 and x zero beyond its ends."""
    total = 0.0
    for j in range(min(first + width - 1, x.size)):
        total += x[j]
    for i in range(out.size):
        entering, leaving = first + i + width - 1, first + i - 1
        total += (x[entering] if entering < x.size else 0.0) - (x[leaving] if leaving >= 0 else 0.0)
        out[i] = total


@kernel
def _moving_sums(series: Array, width: int, out: Array) -> None:
    for r in range(len(series)):
        _slide(series[r], np.int64(0), width, out[r])


@kernel
def _lag_window_sums(series: Array, tau: Array, bartlett: Array) -> Array:
    out = np.empty(series.shape)
    for r in range(len(series)):
        for k in range(series.shape[1]):
            if bartlett[r]:  # a triangle is a box of boxes
                boxes = np.empty(series.shape[2] + tau[r])
                _slide(series[r, k], -tau[r], tau[r] + 1, boxes)
                _slide(boxes, np.int64(0), tau[r] + 1, out[r, k])
                for i in range(series.shape[2]):
                    out[r, k, i] /= tau[r] + 1
            else:
                _slide(series[r, k], -tau[r], 2 * tau[r] + 1, out[r, k])
    return out
