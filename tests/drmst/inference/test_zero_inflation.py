"""The bootstrap for extra zeros that depend on regressors."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from samples import mc_error
from scipy import special

from drmst import ComparisonError, Regression, compare

N = 150
MODELS = Regression("y ~ x", "poisson"), Regression("y ~ x", "zeroinfl_poisson", zero="~ z")


def counts(seed, zeros, n=N):
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, n))
    kept = rng.random(n) >= 2 * zeros * special.expit(2 * z)
    return pd.DataFrame({"x": x, "z": z, "y": rng.poisson(np.exp(0.6 + x / 2)) * kept})


def ratio(data):
    small, big = (model.fit(data).loss.sum(-1) for model in MODELS)
    return 2 * (small - big)


@pytest.mark.parametrize("seed", [0, 4, 6])
def test_against_a_plain_bootstrap(seed):
    data = counts(seed, 0.05)
    result, (intercept, slope) = compare(*MODELS, data=data), MODELS[0].fit(data).params
    assert result.method == "zero_inflation"
    assert result.difference_test.statistic == approx(ratio(data), rel=0.02)
    simulated = {name: np.tile(data[name], (300, 1)) for name in "xz"}
    simulated["y"] = np.random.default_rng(1).poisson(np.exp(intercept + slope * simulated["x"]))
    plain = np.mean(ratio(simulated) >= ratio(data))
    assert 0.01 < plain < 0.3
    assert result.pvalue == approx(plain, abs=mc_error(plain, 1 / (1 / 300 + 1 / result.details["draws"])) * 0.75)


def test_it_stops_once_the_verdict_is_plain_and_has_no_floor():
    none, many, more = (compare(*MODELS, data=counts(1, zeros, n)) for zeros, n in [(0.05, N), (0.4, N), (0.4, 2 * N)])
    assert (none.decision, many.decision) == ("neither", "B")
    assert none.details["draws"] == many.details["draws"] == 24
    assert 0 < more.pvalue < many.pvalue < 1e-5


def test_the_order_of_the_rows_and_the_global_seed_change_nothing():
    data = counts(0, 0.05)
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    assert compare(*MODELS, data=data.sample(frac=1, random_state=0)).pvalue == approx(
        compare(*MODELS, data=data).pvalue
    )
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002


def test_copies_of_a_row_in_one_cluster_are_no_more_evidence():
    data = counts(2, 0.2)
    copied = data.loc[data.index.repeat(4)].reset_index()
    once, clustered = compare(*MODELS, data=data), compare(*MODELS, data=copied, cluster="index")
    assert clustered.difference_test.statistic == approx(4 * once.difference_test.statistic, rel=1e-3)
    assert np.log(clustered.pvalue) == approx(np.log(once.pvalue), rel=0.4)


def test_a_constant_zero_part_needs_no_bootstrap():
    constant = Regression("y ~ x", "zeroinfl_poisson", zero="~ 1")
    assert compare(MODELS[0], constant, data=counts(0, 0.2)).method == "boundary_lr"
    with pytest.raises(ComparisonError, match="with regressors for the zeros"):
        compare(MODELS[0], constant, data=counts(0, 0.2), method="zero_inflation")
