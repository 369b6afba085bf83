import numpy as np
import pytest
from pytest import approx
from scipy.optimize import minimize

import drmst
from drmst import geometry

PI = np.pi


def test_values_computed_independently():
    assert geometry.calibrate([4, 2, 8], [PI / 8, PI / 2, PI / 2], [10, 5, 30]) == approx(
        [1.0846158605, 1.1299808394, 1.0161741908], abs=1e-9
    )
    assert geometry.select_probability([1, 0, 0], PI / 8, 40, [1, 1.1]) == approx(
        [0.2810868104, 0.9416347242], abs=1e-9
    )
    assert geometry.calibrate(3, 0.7, 9, d_b=1) == 1


def bases(angles, d_a, d_b):
    axes, pairs = np.eye(d_a + d_b), len(angles)
    a = [axes[2 * i] for i in range(pairs)]
    b = [np.cos(r) * axes[2 * i] + np.sin(r) * axes[2 * i + 1] for i, r in enumerate(angles)]
    return np.array([*a, *axes[2 * pairs :]][:d_a]), np.array([*b, *axes[2 * pairs :]][:d_b])


@pytest.mark.parametrize(("angles", "d_a", "d_b"), [([0.5], 1, 1), ([0.5], 1, 4), ([0.3, 1.2], 2, 3), ([0.9], 3, 1)])
@pytest.mark.parametrize("c1", [0.9, 1.15])
def test_probability_against_simulation(angles, d_a, d_b, c1):
    rng, draws = np.random.default_rng(0), 200_000
    mean = rng.normal(size=d_a + d_b)
    y = mean + rng.normal(size=(draws, d_a + d_b))
    total = np.square(y).sum(1) + rng.chisquare(7, draws)
    first, second = (total - np.square(y @ basis.T).sum(1) for basis in bases(angles, d_a, d_b))
    exact = geometry.select_probability(mean, angles if d_a > 1 else angles[0], 7, c1, d_a)
    assert np.mean(first / second < c1) == approx(exact, abs=4 * 0.5 / np.sqrt(draws))


@pytest.mark.parametrize(("angle", "d_a", "d_b"), [(0.6, 1, 3), ([0.4, 1.2], 2, 3), ([0.4, 1.2], 2, 2)])
def test_no_mean_with_equal_fit_is_worse_than_c1_star(angle, d_a, d_b):
    a, b = bases(np.atleast_1d(angle), d_a, d_b)
    values, axes = np.linalg.eigh(b.T @ b - a.T @ a)
    parts = np.random.default_rng(0).normal(size=(20_000, d_a + d_b)) ** 3
    parts[:, values > 0] *= np.sqrt((parts**2 @ np.maximum(-values, 0)) / (parts**2 @ np.maximum(values, 0)))[:, None]
    means = 3 * parts @ axes.T / np.linalg.norm(parts, axis=1, keepdims=True)
    c1_star = geometry.calibrate(3, angle, 10, d_a, d_b)
    assert 0.5 - 1e-8 <= geometry.select_probability(means, angle, 10, c1_star).min() < 0.502
    over_lengths = max(geometry.calibrate(length, angle, 10, d_a, d_b) for length in (1, 2, 2.5, 3, 3.5, 4, 5, 6, 8))
    assert 0 <= geometry.calibrate_all_lengths(angle, 10, d_a, d_b) - over_lengths + 1e-8 < 1e-3


def test_a_search_in_planes_finds_what_a_search_of_the_whole_space_does():
    """Nelder-Mead over all eight coordinates finds no mean with equal fit that selects A less than half the time."""
    angles, p_e = [0.3, 0.8, 1.4], 20
    c1_star = geometry.calibrate_all_lengths(angles, p_e, 3, 5)
    a, b = bases(angles, 3, 5)
    values, axes = np.linalg.eigh(b.T @ b - a.T @ a)

    def chance(parts):
        stretch = np.sqrt((parts**2 @ np.maximum(-values, 0)) / (parts**2 @ np.maximum(values, 0)))
        return geometry.select_probability(axes @ np.where(values > 0, stretch * parts, parts), angles, p_e, c1_star)

    starts = np.random.default_rng(0).normal(size=(3, 8))
    assert min(minimize(chance, start, method="Nelder-Mead").fun for start in starts) == approx(0.5, abs=2e-5)


def regressions(size, rows):
    columns = np.random.default_rng(0).normal(size=(2 * size + 1, rows))
    data = {"y": columns[:size].sum(0) + columns[-1], **{f"x{i}": column for i, column in enumerate(columns[:-1])}}
    formulas = ["y ~ " + " + ".join(f"x{i}" for i in range(first, first + size)) for first in (0, size)]
    return drmst.compare(*formulas, data=data, method="ratio")


def test_the_ratio_rule_takes_thirty_regressors_a_model():
    assert regressions(30, 300).decision == "A"


def test_the_ratio_rule_refuses_designs_past_its_limit():
    with pytest.raises(drmst.ComparisonError, match=f"limit .* is {geometry.MAX_PAIRS}"):
        regressions(geometry.MAX_PAIRS + 1, 300)


def test_angles_in_degrees_are_refused():
    with pytest.raises(ValueError, match="radians"):
        geometry.calibrate(1, 45, 10)
