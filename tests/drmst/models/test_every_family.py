"""One suite for whatever is in the registry of families."""

from functools import cache

import numpy as np
import pytest
from invariants import CHECKS, ROWS, one, run
from pytest import approx
from scipy import special, stats

from drmst import ComparisonError, Regression, Ridge
from drmst.models.families import FAMILIES


@cache
def response(family):
    """The most demanding one that the family takes. Families of labels would take counts too."""
    for name in ("y", "positive", "level", "binary") if FAMILIES[family].categorical else ("y", "positive", "count"):
        try:
            Regression(f"{name} ~ x", family).fit(one())
        except ComparisonError:
            continue
        return name
    pytest.fail("Add a response that it takes to the samples.")


def models(family):
    return [(f"{response(family)} ~ {terms}", family) for terms in ("x", "z + v")]


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("family", FAMILIES)
def test_each_family(family, check):
    check(models(family), method="corrected", **ROWS["clustered"])


@pytest.mark.parametrize("family", FAMILIES)
def test_conditioning_is_free_of_units(family):
    data = one()
    before, after = (
        run(models(family), table, method="drmst", tau=0).diagnostics.b.hessian_condition
        for table in (data, data.assign(z=1e8 * (data.z + 1e5), y=data.y / 1e8, positive=data.positive / 1e8))
    )
    assert after == approx(before, rel=1e-5)


def negbin(y, index, alpha):
    return stats.nbinom.pmf(y, 1 / alpha, 1 / (1 + alpha * np.exp(index)))


def poisson(y, index):
    return stats.poisson.pmf(y, np.exp(index))


def inflated(count):
    def chance(y, index, zero, *rest):
        return special.expit(zero) * (y == 0) + special.expit(-zero) * count(y, index, *rest)

    return chance


def hurdle(count):
    def chance(y, index, zero, *rest):
        positive = special.expit(zero) * count(y, index, *rest) / (1 - count(0, index, *rest))
        return np.where(y == 0, special.expit(-zero), positive)

    return chance


def ordered(law):
    def chance(y, index, threshold):
        cuts = np.array([-np.inf, 0, threshold, np.inf])
        return law.cdf(cuts[y.astype(int) + 1] - index) - law.cdf(cuts[y.astype(int)] - index)

    return chance


def multinomial(y, first, second):
    return np.choose(y.astype(int), [1, np.exp(first), np.exp(second)]) / (1 + np.exp(first) + np.exp(second))


# exp(-loss), from the response, the index and the other parameters in their order.
LIKELIHOODS = {
    "gaussian": lambda y, index, log_variance: stats.norm.pdf(y, index, np.exp(log_variance / 2)),
    "least_squares": lambda y, index: np.exp(-((y - index) ** 2)),
    "lognormal": lambda y, index, log_variance: stats.lognorm.pdf(y, np.exp(log_variance / 2), scale=np.exp(index)),
    "gamma": lambda y, index, log_phi: stats.gamma.pdf(y, np.exp(-log_phi), scale=np.exp(index + log_phi)),
    "inverse_gaussian": lambda y, index, log_phi: stats.invgauss.pdf(y, np.exp(index + log_phi), 0, np.exp(-log_phi)),
    "logit": lambda y, index: stats.bernoulli.pmf(y, special.expit(index)),
    "probit": lambda y, index: stats.bernoulli.pmf(y, stats.norm.cdf(index)),
    "mnlogit": multinomial,
    "ologit": ordered(stats.logistic),
    "oprobit": ordered(stats.norm),
    "poisson": poisson,
    "negbin": negbin,
    "zeroinfl_poisson": inflated(poisson),
    "zeroinfl_negbin": inflated(negbin),
    "hurdle_poisson": hurdle(poisson),
    "hurdle_negbin": hurdle(negbin),
}


@pytest.mark.parametrize("regulariser", [None, Ridge(1e-12)], ids=["plain", "with no closed form"])
@pytest.mark.parametrize("family", FAMILIES)
def test_losses_scores_and_hessians_are_those_of_the_stated_law(family, regulariser):
    data = one()
    y, x = data[response(family)].to_numpy(), data.x.to_numpy()
    zero = {"zero": "~ x"} if FAMILIES[family].has_zero_part else {}
    fit = Regression(f"{response(family)} ~ x", family, regulariser=regulariser, **zero).fit(data)
    lines = sum(name.endswith("Intercept") for name in fit.param_names)

    def loss(params):
        indexes = [params[2 * k] + params[2 * k + 1] * x for k in range(lines)]
        return -np.log(LIKELIHOODS[family](y, *indexes, *params[2 * lines :]))

    def derivative(function, params, step=1e-4):
        moves = step * np.eye(len(params))
        return np.stack([(function(params + move) - function(params - move)) / (2 * step) for move in moves], -1)

    score = derivative(loss, fit.params)
    hessian = derivative(lambda params: derivative(loss, params).mean(0), fit.params)
    assert fit.loss == approx(loss(fit.params), rel=1e-10)
    assert score.mean(0) == approx(0, abs=1e-6)
    # A fit may use other coordinates, and these products are the same in all.
    found, expected = (g @ np.linalg.solve(a, g.T) for g, a in ((fit.score, fit.hessian), (score, hessian)))
    np.testing.assert_allclose(found, expected, atol=1e-5 * expected.max())
