import numpy as np
import pytest
from pytest import approx
from scipy import special

from drmst.core.dependence import Dependence, choose_tau
from drmst.core.rows import Rows
from drmst.numerics import jet
from drmst.numerics.linalg import cholesky, cross_sums, whitener
from drmst.numerics.logistic import logistic_terms
from drmst.numerics.rising import log_rising
from drmst.numerics.windows import moving_sums


@pytest.mark.parametrize(("p", "q", "n"), [(1, 1, 1), (2, 5, 7), (7, 4, 2500)])
def test_cross_sums(p, q, n):
    rng = np.random.default_rng(0)
    left, right, weights = rng.normal(size=(3, p, n)), rng.normal(size=(1, q, n)), rng.normal(size=(3, n))
    assert cross_sums(left, right) == approx(left @ right.mT)
    assert cross_sums(left, left, weights) == approx(left * weights[:, None] @ left.mT)


def test_a_failed_factorisation_leaves_the_others_alone():
    x = np.random.default_rng(0).normal(size=(3, 6, 20))
    x[1, 5] = x[1, 0]
    matrices = x @ x.mT
    assert np.isnan(cholesky(matrices)[1]).all()
    assert whitener(matrices)[::2] == approx(np.linalg.inv(np.linalg.cholesky(matrices[::2])))


@pytest.mark.parametrize("tau", [0, 1, 4, 30])
@pytest.mark.parametrize("bartlett", [False, True])
def test_long_run_covariance_against_a_weight_matrix(tau, bartlett):
    x = np.random.default_rng(0).normal(size=(2, 5, 23))
    lags = np.abs(np.subtract.outer(np.arange(23), np.arange(23)))
    weights = (lags <= tau) * (1 - bartlett * lags / (tau + 1))
    dependence = Dependence(Rows(23), tau, bartlett=bartlett)
    assert dependence.covariance(x[:, :2], x[:, 2:]) == approx(x @ weights @ x.mT / 23)
    assert dependence.linked_share == approx((lags <= tau).mean())


def test_cluster_covariance_against_a_weight_matrix():
    rng = np.random.default_rng(0)
    x, codes = rng.normal(size=(2, 3, 40)), rng.permutation(40) % 7
    assert Dependence(Rows(40, clusters=codes)).covariance(x) == approx(x @ np.equal.outer(codes, codes) @ x.mT / 40)


def test_automatic_tau_covers_the_dependence_and_ignores_the_mean():
    noise = np.random.default_rng(0).normal(size=(200, 3003))
    assert np.median(choose_tau(noise + 50)) == 0
    assert np.quantile(choose_tau(moving_sums(noise, 4)), [0.05, 0.5]).tolist() == [5, 5]
    assert choose_tau(noise[:, :100].cumsum(1)).max() == 6


def test_logistic_terms_to_rounding():
    index = np.r_[np.linspace(-40, 40, 4001), -690, 690, 1e-300]
    for y in (0.0, 1.0):
        loss, slope, curvature = logistic_terms(np.full_like(index, y), index)
        sign = 2 * y - 1
        assert loss == approx(-special.log_expit(sign * index), rel=2e-15, abs=0)
        assert slope == approx(-sign * special.expit(-sign * index), rel=2e-15, abs=0)
        assert curvature == approx(special.expit(index) * special.expit(-index), rel=2e-15, abs=0)
    assert np.isnan(logistic_terms(np.ones(1), np.array([np.nan]))[0])


@pytest.mark.parametrize("alpha", [0, 1e-9, 1e-3, 0.7, 40])
def test_log_rising_against_its_sum(alpha):
    for y in (0, 1, 5, 32, 33, 4000):
        j = np.arange(y)
        expected = np.log1p(alpha * j).sum(), (j / (1 + alpha * j)).sum(), -np.square(j / (1 + alpha * j)).sum()
        with np.errstate(invalid="ignore"):
            found = log_rising(np.array([float(y)]), np.array([alpha], float))
        assert found[:, 0] == approx(expected, rel=1e-10, abs=1e-11)


@pytest.mark.parametrize("name", jet._DERIVATIVES)
def test_jets_against_differences(name):
    ufunc = getattr(np, name, None) or getattr(special, name)

    def function(a, b):
        return ufunc(a * b + 0.1) / (1 + b**a) - 2**a * (3 - b) ** 3 + 1 / a

    point, h = np.array([0.6, 0.9]), 1e-4
    found, steps = function(*jet.variables(point)), h * np.eye(2)
    for j, u in enumerate(steps):
        assert found.first[j] == approx((function(*point + u) - function(*point - u)) / (2 * h), rel=1e-6)
        for k, v in list(enumerate(steps))[j:]:
            corners = (
                function(*point + u + v)
                - function(*point + u - v)
                - function(*point - u + v)
                + function(*point - u - v)
            )
            assert found.second[j, k] == approx(corners / (4 * h * h), rel=1e-5)
