"""What the nested tests ask of models and families."""

import numpy as np
import pytest
from pytest import approx
from samples import figures, table
from scipy import stats

from drmst import Fit, Regression, compare
from drmst.models.families import FAMILIES
from drmst.models.families.base import FixedDispersion
from drmst.models.families.counts import GeneralisedPoisson, NegativeBinomial

COUNTS = np.arange(400.0)[None]
OF_COUNTS = {name: family for name, family in FAMILIES.items() if family.support == FAMILIES["poisson"].support} | {
    "negbin1": NegativeBinomial(1),
    "fixed alpha": FixedDispersion(NegativeBinomial(), "fixed", 0.7),
    "genpoisson": GeneralisedPoisson(),
}


def law(family, y):
    """At some values of the indexes: those values, and the chance and the curvature of each response."""
    indexes = [
        np.full((1, 1), value) for value in [0.9, *[-0.4] * family.has_zero_part, *[0.3] * len(family.extras(y))]
    ]
    data = family.prepare(y)
    jet = family.loss(data, indexes)
    return indexes, np.exp(-jet.value - family.constant(data))[0], (jet.second[0, 0] + 0 * y)[0]


@pytest.mark.parametrize("name", [name for name, family in OF_COUNTS.items() if family.can_draw])
def test_draws_follow_the_likelihood(name):
    indexes, chance, _ = law(OF_COUNTS[name], COUNTS)
    drawn = OF_COUNTS[name].draw(np.random.default_rng(0), [np.tile(index, 50_000) for index in indexes])
    seen = np.bincount(np.minimum(drawn[0], 9).astype(int))
    assert chance.sum() == approx(1)
    assert stats.chisquare(seen, 50_000 * np.r_[chance[:9], chance[9:].sum()]).pvalue > 0.001


@pytest.mark.parametrize("name", [*OF_COUNTS, "gamma", "inverse_gaussian"])
def test_the_typical_response_has_the_expected_curvature(name):
    family, y = (
        (OF_COUNTS[name], COUNTS) if name in OF_COUNTS else (FAMILIES[name], np.geomspace(1e-9, 500, 5000)[None])
    )
    indexes, chance, curvature = law(family, y)
    chance = chance * (1 if name in OF_COUNTS else y[0])  # the grid's steps grow with y
    typical = law(family, family.typical(y, indexes) + 0 * y)[2]
    # In these two the curvature is not linear in the response.
    allowed = 0.1 if name in ("negbin1", "genpoisson") else 1e-4
    assert np.average(typical, weights=chance) == approx(np.average(curvature, weights=chance), rel=allowed)


@pytest.mark.parametrize(
    ("response", "family"),
    [("y", "gaussian"), ("binary", "logit"), ("count", "poisson"), ("count", "negbin"), ("positive", "gamma")],
)
def test_one_step_back_from_bare_fits_gives_nearly_the_exact_scores(response, family):
    data = table(20_000, 1)
    data = data.assign(faint=data.v + data.z / 12, noise=np.random.default_rng(0).normal(size=20_000))
    fits = [Regression(f"{response} ~ {terms}", family).fit(data) for terms in ("x", "x + faint + noise")]
    exact = compare(*fits, tau=0)
    stepped = compare(*(Fit(fit.loss, fit.score, fit.hessian) for fit in fits), method="nested_score", tau=0)
    assert 3 < exact.difference_test.statistic < 60
    assert stepped.difference_test.statistic == approx(exact.difference_test.statistic, rel=0.02)
    assert stepped.details["weights"] == approx(exact.details["weights"], rel=0.02)
    assert np.log(stepped.pvalue) == approx(np.log(exact.pvalue), rel=0.03)


def exact_and_stepped(data, **options):
    fits = [Regression(formula, "least_squares").fit(data) for formula in ("y ~ 1", "y ~ z")]
    bare = [Fit(fit.loss, fit.score, fit.hessian) for fit in fits]
    return compare(*fits, **options), compare(*bare, method="nested_score", **options)


def test_the_step_allows_for_each_rows_own_curvature():
    """With a strong effect, the scores at the smaller fit vary much more than those at the larger."""
    exact, stepped = exact_and_stepped(table(5000).eval("y = z + v"), tau=0)
    assert stepped.difference_test.statistic == approx(exact.difference_test.statistic, rel=0.02)


def test_bare_fits_take_a_clusters_size_as_its_leverage():
    """It is that, if the regressor is constant within clusters."""
    rng, groups = np.random.default_rng(0), np.arange(6000) // 400
    z = rng.normal(size=15)[groups]
    exact, stepped = exact_and_stepped({"z": z, "y": z / 25 + rng.normal(size=6000)}, cluster=groups)
    assert stepped.pvalue == approx(exact.pvalue, rel=0.03)


def test_the_weights_of_bare_fits_are_repeated_rows():
    data, weights = table(100), np.arange(100) % 4 + 1
    rows = np.repeat(np.arange(100), weights)
    contrast = compare("y ~ x", "y ~ x + z + v", data=data, weights=weights, tau=0).contrast
    fits = contrast.a, contrast.b
    weighted = [Fit(fit.loss, fit.score, fit.hessian, weights=weights) for fit in fits]
    repeated = [Fit(fit.loss[rows], fit.score[rows], fit.hessian) for fit in fits]
    first, second = (compare(*pair, method="nested_score", tau=0) for pair in (weighted, repeated))
    assert figures(first) == approx(figures(second), rel=1e-6, abs=0)
