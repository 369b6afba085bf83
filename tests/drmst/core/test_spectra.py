"""The long-run variance from the slowest cosines."""

import literal_spectrum
import numpy as np
import pytest
from pytest import approx
from samples import arma

from drmst.core.dependence import Dependence
from drmst.core.projection import project
from drmst.core.rows import Rows
from drmst.core.spectra import cosines, fit_spectrum, from_cosines

SERIES = {
    "noise": lambda rng: rng.normal(size=(1, 100)),
    "short": lambda rng: rng.normal(size=(1, 8)),
    "three cycles of a year": lambda rng: arma(rng, (1, 36), 0.9, season=12),
    "persistent": lambda rng: arma(rng, (1, 200), 0.95),
    "under noise": lambda rng: arma(rng, (1, 400), 0.9) + 3 * rng.normal(size=(1, 400)),
    "weekly": lambda rng: arma(rng, (1, 160), 0.4, season=7) + 5,
    "several": lambda rng: arma(rng, (3, 90), 0.5) * [[1], [2], [0.5]],
}


def assert_literal(series, tau=None, maxlags=0):
    weights, df = literal_spectrum.spectrum(series, tau, maxlags)
    found = fit_spectrum(series, tau, maxlags)
    assert (found.weights > 0).all()
    assert found.weights == approx(weights, rel=1e-6)
    assert found.df == approx(df, rel=1e-6)


@pytest.mark.parametrize("kind", SERIES)
def test_the_weights_and_degrees_of_freedom(kind):
    series = SERIES[kind](np.random.default_rng(0))
    assert_literal(series)
    assert_literal(series, tau=3)
    assert_literal(series, maxlags=6)


def test_a_long_series_is_taken_in_stretches():
    assert_literal(arma(np.random.default_rng(0), (1, 7500), 0.2, season=12) + 100)


def edges_of_the_links(candidates, panel=None):
    """The linked sums and the covariance must be those of one symmetric matrix."""
    edges, n = set(), candidates[0].shape[-1]
    kernel, df = literal_spectrum.kernel(candidates, edges, panel=panel)
    found = project(Dependence(Rows(n), open_ended=True, panel=panel), *candidates)
    assert found.df == approx(df)
    assert np.allclose(found.linked_sums(np.eye(n)), kernel)
    assert np.allclose(found.covariance(np.eye(n)), kernel / n)
    return edges


def test_other_series_may_raise_the_weights():
    rng, met = np.random.default_rng(0), set()
    for phi in np.linspace(0, 0.95, 12):
        met |= edges_of_the_links([arma(rng, (1, 80), 0.3), arma(rng, (3, 80), phi)])
    assert met == {"own spectrum", "raised by the scores", "raised by half"}


@pytest.mark.parametrize("balanced", [True, False], ids=["balanced", "unbalanced"])
def test_the_links_of_a_panel(balanced):
    rng, met = np.random.default_rng(0), set()
    units, dates = np.nonzero(np.arange(12) >= np.arange(5)[:, None] * (not balanced))
    for by_unit, by_date in [(0, 0), (0.3, 0), (0.6, 0), (3, 0), (0, 1), (1, 2)] * 4:
        effects = by_unit * rng.normal(size=(2, 5))[:, units] + by_date * rng.normal(size=(2, 12))[:, dates]
        met |= edges_of_the_links([effects + rng.normal(1, size=effects.shape)], (units, dates))
    assert met >= {"units as clusters", "units as series", "shared dates", "no shared dates"}


@pytest.mark.parametrize("n", [9, 2048, 3000])
def test_the_cosines_and_their_transpose(n):
    series, basis = np.random.default_rng(0).normal(3, size=(2, n)), literal_spectrum.cosines(n, 8)
    assert cosines(series, 8) == approx(series @ basis.T)
    assert from_cosines(series[:, :8], n) == approx(series[:, :8] @ basis)


@pytest.mark.parametrize("phi", [0, 0.6])
def test_a_long_series_gives_its_true_long_run_variance(phi):
    series = arma(np.random.default_rng(0), (100, 1, 5000), phi)
    found = np.vecdot(fit_spectrum(series).weights, cosines(series[:, 0], 321) ** 2)
    # The prior leans towards persistence, by a few percent at this length.
    assert 0.97 < found.mean() / ((1 + phi) / (1 - phi)) < 1.15
