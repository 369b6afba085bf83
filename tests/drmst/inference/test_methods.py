"""The other methods, against published recipes and by simulation."""

from functools import partial

import numpy as np
import pytest
from pytest import approx
from samples import columns, mc_error, regression_data, table
from scipy import optimize, stats

from drmst import Regression, compare, geometry

df = table()


@pytest.mark.parametrize(("k", "seed"), [(1, 0), (1, 2), (9, 0), (19, 1)])
def test_nondegenerate_against_the_published_recipe(k, seed):
    rng = np.random.default_rng(seed)
    data = {name: column[0] for name, column in regression_data(rng, 1, 250, 0.25, 0.45, k).items()}
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    result = compare("y ~ x", "y ~ z", data=data, method="nondegenerate", alpha=0.02)
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002
    d, v = result.contrast.rows, -result.contrast.centred.eigenvalues
    u, draws = v / np.linalg.norm(v), rng.standard_normal((100_000, len(v)))
    j, s = np.abs(u).argmax(), np.linspace(0, 5, 11)[:, None]
    top, bottom = np.abs(s * draws[:, j] - (draws**2 - 1) @ u / 2), s * s - 2 * s * u[j] * draws[:, j] + draws**2 @ u**2

    def critical_value(c, alpha):
        return np.quantile(top / np.sqrt(bottom + c), 1 - alpha, axis=1).max()

    def rejects(alpha):
        z, critical = stats.norm.isf(alpha / 2), partial(critical_value, alpha=alpha)
        c = 0 if critical(0) <= z + 0.1 else optimize.brentq(lambda c: critical(c) - z - 0.1, 0, 10, xtol=1e-2)
        return abs(d.sum() + v.sum() / 2) / np.sqrt(250 * d.var() + c * v @ v) > max(critical(c), z)

    assert rejects(result.pvalue * 1.12)
    assert not rejects(result.pvalue / 1.12)
    excess = critical_value(result.details["constant"], 0.02) - stats.norm.isf(0.01)
    assert excess == approx(0.1, abs=0.03) if result.details["constant"] else excess < 0.13


def test_corrected_pseudo_values_are_those_of_refitting_without_each_row():
    data = table(400, 2)
    result = compare("y ~ x", "y ~ z + v", data=data, method="corrected")
    rest = {name: np.array([np.delete(data[name].to_numpy(), i) for i in range(400)]) for name in data}
    pseudo = result.contrast.rows.sum() - compare("y ~ x", "y ~ z + v", data=rest).contrast.rows.sum(1)
    test = result.difference_test
    assert test.difference - result.contrast.mean == approx(pseudo.mean() - result.contrast.mean, rel=0.05)
    variance = pseudo.var(ddof=1) - result.variance_test.weights.sum() / 800
    assert test.difference / test.statistic == approx(np.sqrt(variance / 400), rel=0.002)


@pytest.mark.parametrize(
    ("n", "k", "beta", "law", "tau"),
    [
        (100, 1, 3, "standard_exponential", 0),
        (250, 1, 3, "standard_exponential", 3),
        (250, 19, 3, "standard_exponential", 0),
    ],
)
def test_corrected_holds_its_level_where_goldens_test_does_not(n, k, beta, law, tau):
    data = regression_data(np.random.default_rng(0), 5000, n, beta, beta, k, law, tau)
    result = compare("y ~ x", "y ~ z", data=data, tau=tau)
    assert result.method == "corrected"
    assert np.mean(result.decision != "neither") == approx(0.05, abs=mc_error(0.05, 5000))
    assert np.mean(result.two_stage.decision != "neither") > 0.05 + mc_error(0.05, 5000)


def test_a_short_sample_is_reported():
    assert "sample is short" in compare("y ~ x", "y ~ z", data=df, tau=5).summary()
    assert "sample is short" not in compare("y ~ x", "y ~ z", data=df, tau=3).summary()


@pytest.mark.parametrize("method", ["drmst", "corrected", "diebold_mariano"])
def test_clusters_restore_the_level(method):
    rng, groups = np.random.default_rng(0), np.arange(400) // 8
    x, z, e = rng.normal(size=(3, 4000, 400)) / 2 + rng.normal(size=(3, 4000, 50))[..., groups]
    data = {"x": x, "z": z, "y": x + z + e}
    rates = [
        np.mean(compare("y ~ x", "y ~ z", data=data, method=method, cluster=cluster).pvalue < 0.05)
        for cluster in (groups, None)
    ]
    # With 50 clusters the two uncorrected tests are as far off as on 50 rows: about two points.
    assert rates[0] == approx(0.05, abs=mc_error(0.05, 4000) + 0.02 * (method != "corrected"))
    assert rates[1] > 0.25


@pytest.mark.parametrize(
    "larger",
    [
        Regression("y ~ x", "negbin"),
        Regression("y ~ x + z", "negbin"),
        Regression("y ~ x", "zeroinfl_poisson", zero="~ z"),
    ],
    ids=["negbin", "with z", "zip"],
)
def test_the_boundary_test_holds_its_level(larger):
    data = columns((1500, 300))
    data["y"] = np.random.default_rng(1).poisson(np.exp(0.5 + data["x"] / 2))
    result = compare("y ~ x", larger, data=data, family="poisson", method="boundary_lr")
    assert set(result.decision) == {"B", "neither"}
    assert np.mean(result.decision == "B") == approx(0.05, abs=mc_error(0.05, 1500))


def test_ratio_is_calibrated_to_the_designs():
    data = df.assign(near=df.x + df.z / 2, u=df.positive)[:30]
    result = compare("y ~ v + near + u", "y ~ v + x", data=data, method="ratio")
    details = result.details
    assert (details["d_a"], details["d_b"], details["p_e"]) == (2, 1, 25)

    def off(columns, target):
        design = np.column_stack([np.ones(30), data[columns]])
        return np.square(target - design @ np.linalg.lstsq(design, target)[0]).sum()

    angle = np.arcsin(np.sqrt(off(["v", "near", "u"], data.x) / off(["v"], data.x)))
    assert details["c1_star"] == approx(geometry.calibrate(np.linspace(0, 30, 3001), angle, 25).max(), abs=1e-7)
    assert details["rss_ratio"] == approx(off(["v", "x"], data.y) / off(["v", "near", "u"], data.y))
    assert result.decision == ("B" if details["rss_ratio"] < details["c1_star"] else "A")
    nested = compare("y ~ x", "y ~ x + v", data=data, method="ratio")
    assert nested.details["c1_star"] == approx(1 + stats.f.median(1, 27) / 27)
    with pytest.raises(ValueError, match="linear regressions"):
        compare("binary ~ x", "binary ~ z", data=df, family="logit", method="ratio")
