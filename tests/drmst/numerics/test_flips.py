"""The law of a sum under random signs, against all the signs."""

import itertools

import numpy as np
import pytest
from pytest import approx

from drmst.numerics.flips import flip_tail

LAWS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "heavy tails": lambda rng, shape: rng.standard_t(3, shape),
    "unequal directions": lambda rng, shape: rng.normal(size=shape) / (1 + np.arange(shape[0]))[:, None] ** 2,
}


def every_sum(vectors):
    """The vectors under each pattern of signs that keeps the first, and the exact tail of each."""
    signs = np.array([(1, *rest) for rest in itertools.product((1, -1), repeat=vectors.shape[-1] - 1)])
    lengths = np.square(signs @ vectors.T).sum(-1)
    return signs[:, None] * vectors, 1 - np.searchsorted(np.sort(lengths), lengths * (1 - 1e-12)) / len(signs)


@pytest.mark.parametrize("k", [1, 2, 4])
@pytest.mark.parametrize("law", LAWS)
def test_against_every_pattern_of_signs(law, k):
    for seed in range(3):
        flipped, exact = every_sum(LAWS[law](np.random.default_rng(seed), (k, 13)))
        found = flip_tail(flipped)
        for alpha in (0.01, 0.05, 0.1):
            assert np.mean(found < alpha) < 1.1 * alpha + 0.003
        # Where one vector dwarfs the rest, the law is lumpy, and the answer may be too cautious.
        if law != "heavy tails":
            assert np.abs(found - exact)[exact < 0.2].max() < (0.01 if k < 4 else 0.03)


@pytest.mark.parametrize("m", [2, 3, 5, 8])
def test_signs_that_all_agree_have_their_exact_chance(m):
    for sizes in (np.ones(m), np.linspace(1, 3, m)):
        assert flip_tail(sizes[None]) == approx(2.0 ** (1 - m), rel=0.5 * (m > 5) + 1e-9)


def test_rows_of_no_size_are_no_evidence():
    assert flip_tail(np.r_[1, 1, 1, np.zeros(200)][None]) == approx(0.25)


def test_a_sum_that_cancels_and_vectors_at_right_angles_are_no_evidence():
    with np.errstate(all="ignore"):
        assert flip_tail(np.array([[1.0, -1, 2, -2]])) == flip_tail(np.diag([1.0, 2, 3])) == 1


def test_counts_are_repeats_and_neither_scale_nor_rotation_matters():
    rng = np.random.default_rng(0)
    vectors, counts = rng.normal(0.3, size=(3, 20)), rng.integers(0, 4, 20)
    turned = 1e5 * np.linalg.qr(rng.normal(size=(3, 3)))[0] @ np.repeat(vectors, counts, -1)
    assert flip_tail(vectors, 1.0 * counts, 0.9) == approx(flip_tail(turned, None, 0.9))
