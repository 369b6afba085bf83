import mpmath
import numpy as np
import pytest
from pytest import approx
from reference import cases
from scipy import stats

from drmst import weighted_chi2


def close(value, rel=1e-9):
    return approx(value, rel=rel, abs=0)


@pytest.mark.parametrize("case", cases("weighted_chi2"), ids=lambda case: case["id"])
def test_reference_values_in_both_tails(case):
    x, weights, rest = case["x"], np.array(case["weights"]), (case["df"] or 1, case["ncp"] or 0)
    assert weighted_chi2.sf(x, weights, *rest) == close(case["sf"])
    assert weighted_chi2.cdf(-x, -weights, *rest) == close(case["sf"])
    assert weighted_chi2.isf(case["sf"], weights, *rest) == approx(x, rel=1e-7, abs=1e-9 * np.abs(weights).min())


def sheil_series(x, weights, error=1e-13):
    """Section 1.4 of Golden's paper."""
    beta = 0.90625 * weights.min()
    mu, g = [np.sqrt(beta / weights).prod()], []
    while (1 - sum(mu)) * stats.chi2.cdf(x / beta, len(weights) + 2 * len(g)) >= error:
        g.append(0.5 * ((1 - beta / weights) ** (len(g) + 1)).sum())
        mu.append(np.dot(g[::-1], mu) / len(g))
    return 1 - np.dot(mu, stats.chi2.cdf(x / beta, len(weights) + 2 * np.arange(len(mu))))


@pytest.mark.parametrize("seed", range(10))
def test_the_papers_series_agrees(seed):
    rng = np.random.default_rng(seed)
    weights = rng.uniform(0.2, 2, rng.integers(1, 9))
    x = weights.sum() * rng.uniform(0.1, 3)
    assert weighted_chi2.sf(x, weights) == approx(sheil_series(x, weights), abs=1e-10)


@pytest.mark.parametrize("seed", range(60))
def test_mixed_signs_and_scales_against_partial_fractions(seed):
    rng = np.random.default_rng(seed)
    weights = 10 ** rng.uniform(-8, 0, rng.integers(1, 12)) * 10.0 ** rng.integers(-100, 100)
    weights[1:] *= rng.choice([-1, 1], len(weights) - 1)
    x = weights.max() * rng.choice([0, 1e-6, 1, 30, 450])
    with mpmath.workdps(200):  # with two degrees of freedom each, the terms are exponentials
        exact = list(map(mpmath.mpf, weights))
        upper = sum(
            mpmath.exp(-x / (2 * w)) * mpmath.fprod(w / (w - v) for v in exact if v != w) for w in exact if w > 0
        )
        for df, terms in ((2, weights), (1, np.repeat(weights, 2))):
            assert weighted_chi2.sf(x, terms, df) == close(float(upper))
            assert weighted_chi2.cdf(x, terms, df) == approx(float(1 - upper), rel=1e-9, abs=1e-180)


@pytest.mark.parametrize(("df", "noncentrality"), [(1, 0), (0.5, 0), (3, 7), (1e5, 0), (2, 3000)])
def test_one_term_far_into_both_tails(df, noncentrality):
    law = stats.ncx2(df, noncentrality) if noncentrality else stats.chi2(df)
    for q in (0.3, 1e-5, 1e-40):
        assert weighted_chi2.sf(3 * law.isf(q), [3, 0], df, noncentrality) == close(law.sf(law.isf(q)))
        assert weighted_chi2.cdf(3 * law.ppf(q), [3, 0], df, noncentrality) == close(law.cdf(law.ppf(q)))


def test_hard_mixtures_stay_probabilities_and_fall_with_x():
    rng = np.random.default_rng(1)
    weights = 10 ** rng.uniform(-10, 0, (2000, 1, 5)) * rng.choice([-1, 1, 1], (2000, 1, 5))
    df, shift = np.ceil(10 ** rng.uniform(-1, 4, weights.shape)), 10 ** rng.uniform(-2, 4, weights.shape)
    mean, spread = (weights * (df + shift)).sum(-1), np.sqrt((2 * weights**2 * (df + 2 * shift)).sum(-1))
    chance = weighted_chi2.sf(mean + spread * np.array([-50, -3, -1e-9, 1e-9, 3, 50]), weights, df, shift)
    assert ((chance >= 0) & (chance <= 1)).all()
    assert (np.diff(chance) <= 1e-9).all()
    assert chance[:, 2] == approx(chance[:, 3], abs=1e-8)  # the two sides of the mean integrate different tails


def test_edges():
    assert weighted_chi2.sf([-np.inf, -1, 0, np.inf], [2, 1]).tolist() == [1, 1, 1, 0]
    assert weighted_chi2.sf([-1, 0, 1], [0, 0]).tolist() == [1, 0, 0]
    assert np.isnan(weighted_chi2.sf([np.nan, 1], [1])).tolist() == [True, False]
    assert weighted_chi2.isf([0, 1], [1, 2]).tolist() == [np.inf, 0]
    for x in (1e4, 1e12, 1e100):
        assert weighted_chi2.logsf(x, [1], 2) == close(-x / 2, 1e-12)
    assert weighted_chi2.sf(5, [1], 0.02) == close(stats.chi2.sf(5, 0.02))
    with pytest.raises(ValueError, match="df must be positive"):
        weighted_chi2.sf(1, [1], 0)
