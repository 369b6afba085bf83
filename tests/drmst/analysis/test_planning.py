"""Power at another sample size."""

import numpy as np
import pytest
from pytest import approx
from samples import mc_error, regression_data
from scipy import stats

import drmst
from drmst import compare


@pytest.mark.parametrize(
    ("b", "betas", "options"),
    [
        ("y ~ z", (0.6, 0.4), {}),
        ("y ~ z", (0.4, 0.6), {"method": "drmst", "tau": 2}),
        ("y ~ z", (0.6, 0.4), {"penalty": "bic"}),
        ("y ~ z", (0.3, 0), {"method": "vuong"}),
        ("y ~ z", (0.5, 0.2), {"method": "nondegenerate"}),
        ("y ~ z", (0.6, 0.4), {"method": "diebold_mariano"}),
        ("y ~ x + z", (0.5, 0.12), {}),
    ],
)
def test_power_against_simulation(b, betas, options):
    rng, shared = np.random.default_rng(0), {"k": 2, "tau": options.get("tau", 0)}
    pilot = {name: column[0] for name, column in regression_data(rng, 1, 1_000_000, *betas, **shared).items()}
    result = compare("y ~ x", b, data=pilot, **options)
    n = drmst.power(result, target=0.7)
    assert drmst.power(result, n - 1) < 0.7 <= drmst.power(result, n)
    simulated = compare("y ~ x", b, data=regression_data(rng, 2000, n, *betas, **shared), **options)
    # 0.03 allows for the pilot's error in the gap, and for the approximation.
    assert np.mean(simulated.decision == result.decision) == approx(0.7, abs=0.03 + mc_error(0.7, 2000))


def exact_pilot(k, beta_a, beta_b, n=40_000):
    """Its first two moments are the population's, so the gap has no error to speak of."""
    series = np.random.default_rng(0).normal(size=(n, k + 2))
    series = np.sqrt(n) * np.linalg.qr(series - series.mean(0))[0]
    x, z, e = series[:, :k], series[:, k], series[:, -1]
    return {"x": x, "z": z, "y": beta_a * x.sum(1) / np.sqrt(k) + beta_b * z + e}


@pytest.mark.parametrize(
    ("k", "betas", "n", "options"),
    [
        pytest.param(6, (0.7, 0.3), 200, {"method": "drmst", "penalty": "bic"}, id="a penalty that grows"),
        pytest.param(6, (0.3, 0.6), 200, {"method": "vuong"}, id="the gain from fitting"),
        pytest.param(2, (0, 0.1), 300, {"method": "drmst", "penalty": "bic"}, id="stage one"),
        pytest.param(4, (0, 0.2), 300, {"method": "corrected", "pretest": False}, id="noise counted twice"),
    ],
)
def test_each_term_of_the_expansion_where_it_matters(k, betas, n, options):
    result = compare("y ~ x", "y ~ z", data=exact_pilot(k, *betas), tau=0, **options)
    simulated = compare("y ~ x", "y ~ z", data=regression_data(np.random.default_rng(1), 2000, n, *betas, k), **options)
    rate = np.mean(simulated.decision == result.decision)
    assert drmst.power(result, n) == approx(rate, abs=0.01 + mc_error(rate, 2000))


@pytest.mark.parametrize(
    ("method", "law", "gap", "n"),
    [("drmst", stats.norm(), 0.7, 20), ("diebold_mariano", stats.gamma(2, -(2**0.5), 0.5**0.5), 0.4, 60)],
    ids=["an uncentred variance", "a variance that moves with the mean"],
)
def test_the_power_for_plain_losses(method, law, gap, n):
    def run(differences):
        return compare(20 + gap + differences, np.full(differences.shape, 20), method=method, tau=0)

    result = run(law.ppf((np.arange(20_000) + 0.5) / 20_000))
    rate = np.mean(run(law.rvs((20_000, n), random_state=0)).decision == "B")
    assert drmst.power(result, n) == approx(rate, abs=0.025)


def test_a_small_gap_is_corrected_for_overfitting_and_needs_the_textbook_n():
    result = compare("y ~ x", "y ~ z", data=exact_pilot(4, 0.5, 0.5, 1000), method="drmst", penalty="bias", tau=0)
    gap, variance = result.difference_test.difference, result.variance_test.variance
    needed = (stats.norm.isf(0.025) + stats.norm.ppf(0.8)) ** 2 * variance / gap**2
    assert drmst.power(result, target=0.8) == approx(needed, rel=0.05)
