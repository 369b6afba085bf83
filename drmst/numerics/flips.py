"""The law of the squared length of a sum of vectors whose signs are flipped at random."""

import numpy as np
from scipy import special

from drmst.numerics.compiled import Array
from drmst.numerics.linalg import cross_sums


def flip_tail(vectors: Array, counts: Array | None = None, discount: Array | float = 1.0) -> Array:
    """The chance that random signs give a sum at least as long as that of `vectors` (..., k, m) as they stand.

    Each is there `counts` (m,) times. No signs are drawn: the law is taken to be the beta law with the exact mean,
    variance and third moment, on a range that ends at the longest sum. The observed square is multiplied by `discount`.
    """

    def total(values: Array) -> Array:
        return np.einsum("...m->...", values) if counts is None else values @ counts

    # Everything is in units of the mean.
    squares = np.einsum("...km,...km->...m", vectors, vectors)
    mean, whole = total(squares), total(vectors)
    squares /= mean[..., None]
    counted = squares if counts is None else squares * counts
    spread, weighted = (cross_sums(vectors, vectors, by) / mean[..., None, None] for by in (counts, counted))
    observed, second = np.vecdot(whole, whole) / mean, np.square(spread).sum((-2, -1))
    variance = 2 * (second - np.vecdot(counted, squares))
    cubes = np.einsum("...m,...m,...m->...", counted, squares, squares)
    third = 8 * np.maximum(((spread @ spread - 3 * weighted) * spread).sum((-2, -1)) + 2 * cubes, 0)

    # With one dimension, both of these are the longest sum.
    along = np.einsum("...k,...km->...m", whole / (mean * np.sqrt(observed))[..., None], vectors)
    longest, even = total(np.abs(along)), total(np.sqrt(squares)) ** 2  # also how many equal vectors these are worth
    above = np.maximum(np.maximum(longest**2, even * second) - 1, np.maximum(third / variance, np.sqrt(variance)))
    below = variance * (2 * variance * above - third) / (third * above + 2 * variance**2)
    size = np.maximum(below * above / variance - 1, 1e-3) / (below + above)
    room = np.clip((1 + above - observed * discount) / (below + above), 0, 1)
    # A smooth law misses that the few signs which matter may all fall as they stand, or all be reversed.
    decisive = along > ((longest - np.sqrt(observed)) / 2 + 1e-9)[..., None]
    floor = 2 ** (1 - np.maximum(decisive.sum(-1) if counts is None else decisive @ counts, even))
    tail = np.maximum(special.betainc(size * above, size * below, room), floor)
    return np.where((variance < 1e-9) | (observed == 0), 1.0, tail)
