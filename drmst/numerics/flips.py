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
    counts = np.ones(vectors.shape[-1]) if counts is None else counts
    vectors = vectors / np.sqrt(np.square(vectors).sum(-2) @ counts)[..., None, None]  # so that the mean is 1
    total, squares = vectors @ counts, np.square(vectors).sum(-2)
    observed, spread = np.vecdot(total, total), cross_sums(vectors, vectors, counts)
    second, own = np.square(spread).sum((-2, -1)), squares * squares
    variance = 2 * (second - own @ counts)
    pairs = (squares * (vectors * (spread @ vectors)).sum(-2)) @ counts
    third = 8 * ((spread @ spread * spread).sum((-2, -1)) - 3 * pairs + 2 * (own * squares) @ counts)

    # With one dimension, both of these are the longest sum.
    along = np.vecmat(total, vectors) / np.sqrt(observed)[..., None]
    even = (np.sqrt(squares) @ counts) ** 2  # also the number of equal vectors that these are worth
    top = np.maximum((np.abs(along) @ counts) ** 2, even * second)
    third = np.maximum(third, 0)
    above = np.maximum(top - 1, np.maximum(third / variance, np.sqrt(variance)))
    below = variance * (2 * variance * above - third) / (third * above + 2 * variance**2)
    size = np.maximum(below * above / variance - 1, 1e-3) / (below + above)
    tail = special.betainc(
        size * above, size * below, np.clip((1 + above - observed * discount) / (below + above), 0, 1)
    )
    # A smooth law misses that the few signs which matter may all fall as they stand, or all be reversed.
    decisive = (along > (np.maximum(-along, 0) @ counts)[..., None] + 1e-9) @ counts
    return np.where((variance < 1e-9) | (observed == 0), 1.0, np.maximum(tail, 2 ** (1 - np.maximum(decisive, even))))
