"""The default's error rates and power, called as people call it."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from samples import arma, mc_error
from scipy import special

import drmst
from drmst import compare

R = 1000
SERIES = {
    "arma": {"phi": 0.7, "theta": 0.5},
    "quarterly": {"phi": 0.6, "season": 4},
    "heavy tails": {"phi": 0.85, "law": "laplace"},
}
UNEQUAL_CLUSTERS = np.repeat(np.arange(24), np.arange(24) ** 2 // 16 + 2)


def of_series(kind, process, n, effect, replications=R, seed=0):
    """With no effect, the two models have the same risk."""
    x, z, e = arma(np.random.default_rng(seed), (3, replications, n), **process)
    data = {"x": x, "z": z, "y": x + (effect + (kind != "nested")) * z + e}
    if replications == 1:
        data = {name: column[0] for name, column in data.items()}
    if kind == "losses":
        return compare((data["y"] - data["x"]) ** 2, (data["y"] - data["z"]) ** 2)
    return compare("y ~ x", "y ~ x + z" if kind == "nested" else "y ~ z", data=data)


def nested(design, effect):
    rng, n = np.random.default_rng(0), len(UNEQUAL_CLUSTERS) if design == "clusters" else 80
    x, z, v, e = rng.normal(size=(4, R, n))
    options = {}
    if design == "clusters":
        x, z, v, e = np.array([x, z, v, e]) + rng.normal(size=(4, R, 24))[..., UNEQUAL_CLUSTERS] / 2
        options["cluster"] = UNEQUAL_CLUSTERS
    elif design == "leverage":
        z = rng.standard_exponential((R, n)) - 1
        e *= np.sqrt((1 + z * z) / 2)
    elif design == "rare levels":
        z, v = (np.broadcast_to(4.0 * np.isin(np.arange(n), rows), (R, n)) for rows in (range(5, n, 9), [30]))
        e = rng.laplace(size=(R, n))
    index = x / 2 + effect * z
    y = index + e
    if design == "logit":
        y, options["family"] = 1.0 * (rng.random((R, n)) < special.expit(2 * index)), "logit"
    elif design == "overdispersed":
        y, options["family"] = rng.poisson(np.exp(1 + index) * rng.gamma(2, 0.5, (R, n))), "poisson"
    return compare("y ~ x", "y ~ x + z + v", data={"x": x, "z": z, "v": v, "y": y}, **options)


def assert_level(result):
    assert np.mean(result.decision != "neither") < 0.05 + mc_error(0.05, R)


def assert_power(result, power):
    """`power` is a measured one, so this guards against a loss."""
    assert np.mean(result.decision == "B") > power - mc_error(power, R)


@pytest.mark.parametrize("process", SERIES)
@pytest.mark.parametrize(
    ("kind", "effect", "powers"),
    [("apart", 0.7, (0.49, 0.64, 0.26)), ("nested", 0.6, (0.89, 0.93, 0.71)), ("losses", 0.9, (0.52, 0.67, 0.29))],
)
def test_on_a_series_without_dates(kind, effect, powers, process):
    assert_level(of_series(kind, SERIES[process], 160, 0))
    assert_power(of_series(kind, SERIES[process], 160, effect), powers[list(SERIES).index(process)])


@pytest.mark.parametrize(
    ("design", "power"),
    [("clusters", 0.99), ("leverage", 0.71), ("rare levels", 0.9), ("logit", 0.9), ("overdispersed", 0.96)],
)
def test_on_nested_models(design, power):
    assert_level(nested(design, 0))
    assert_power(nested(design, 0.5), power)


@pytest.mark.parametrize(
    ("by_unit", "by_date", "power"), [(0, 0, 0.78), (1, 0, 0.75), (0, 1, 0.46)], ids=["series", "units", "dates"]
)
def test_on_a_panel(by_unit, by_date, power):
    rng, index = np.random.default_rng(0), pd.MultiIndex.from_product([range(12), pd.date_range("2020", periods=25)])
    d = arma(rng, (R, 12, 25), 0.5) + by_unit * rng.normal(size=(R, 12, 1)) + by_date * arma(rng, (R, 1, 25), 0.3)

    def run(gap):
        return compare(
            *(drmst.Fit(20 + loss.reshape(R, -1), index=index, time_series=True) for loss in (d + gap, 0 * d))
        )

    assert "panel" in run(0).assumption
    assert_level(run(0))
    assert_power(run(0.3 + 0.7 * (by_unit + by_date)), power)


def test_skewed_differences_have_nearly_the_power_of_vuongs_test():
    rng = np.random.default_rng(0)
    data = {"x": (x := rng.normal(size=(R, 400))), "y": np.exp(x / 2) * rng.gamma(1.5, size=(R, 400))}
    models = drmst.Regression("y ~ x", "lognormal"), drmst.Regression("y ~ x", "gamma")
    vuong = np.mean(compare(*models, data=data, method="vuong").decision == "B")
    assert_power(compare(*models, data=data), vuong - 0.02)


@pytest.mark.parametrize(
    ("kind", "phi", "effect"), [("nested", 0, 0.15), ("nested", 0.6, 0.2), ("apart", 0.6, 0.3), ("losses", 0.6, 0.3)]
)
def test_the_planned_power_against_simulation(kind, phi, effect):
    pilot = of_series(kind, {"phi": phi}, 150_000, effect, 1)
    assert pilot.over_any_reach == (phi > 0)
    n = drmst.power(pilot, target=0.7)
    simulated = np.mean(of_series(kind, {"phi": phi}, n, effect, seed=1).decision == "B")
    # 0.03 allows for the pilot's error in the gap, and for the approximation.
    assert simulated == approx(0.7, abs=0.03 + mc_error(0.7, R))
