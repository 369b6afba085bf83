"""The bootstrap for extra zeros that depend on regressors."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from samples import mc_error
from scipy import special

from drmst import ComparisonError, Regression, compare
from drmst.inference.methods.zero_inflation import _bootstrap
from drmst.models.extra_zeros import zero_pair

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


@pytest.mark.parametrize("rows", [{"cluster": "index"}, {"tau": 3}, {"tau": "auto"}], ids=str)
def test_dependent_copies_of_a_row_are_no_more_evidence(rows):
    data = counts(2, 0.2)
    copied = data.loc[data.index.repeat(4)].reset_index()
    once, linked = compare(*MODELS, data=data), compare(*MODELS, data=copied, **rows)
    assert linked.difference_test.statistic == approx(4 * once.difference_test.statistic, rel=1e-3)
    assert np.log(linked.pvalue) == approx(np.log(once.pvalue), rel=0.4)


def with_ratios(step):
    """In place of a pair of models: its simulated likelihood ratios are step, 2 step, and so on."""
    ratios = iter(step * np.arange(1, 201))

    def simulated(rng, count):
        return SimpleNamespace(gain=lambda: np.fromiter(ratios, float, count) / 2)

    return SimpleNamespace(rows=1, simulated=simulated)


@pytest.mark.parametrize(
    ("step", "observed", "pvalue", "draws"),
    [
        pytest.param(1, 14.5, 11 / 25, 24, id="ten exceed it"),
        pytest.param(1, 15.5, 50 / 65, 64, id="nine do"),
        pytest.param(1, 75, 11 / 25 * np.exp(-60 / 5), 24, id="the tail's own scale"),
        pytest.param(0.1, 21, 11 / 201 * np.exp(-1.9 / 2), 200, id="the least scale"),
        pytest.param(0.1, 41.5, 11 / 25 * np.exp(-40 / 2), 24, id="beyond doubt"),
    ],
)
def test_the_stopping_rule_and_the_tail(step, observed, pvalue, draws):
    assert _bootstrap(with_ratios(step), observed) == approx((pvalue, draws), rel=1e-9, abs=0)


def test_the_simulated_rows_of_a_long_table_stand_for_all_of_it():
    data = counts(0, 0.1, 4000)
    thinned = zero_pair(*(model.fit(data) for model in MODELS)).pattern(0)
    shares = [0.1, 0.5, 0.9]
    assert thinned.rows == 1500
    for design, name in zip(thinned.designs[1:], "xz", strict=True):
        column = design.columns()[0, 1]
        assert np.quantile(column - column.mean(), shares) == approx(data[name].quantile(shares), abs=0.15)
    assert thinned.counts.mean() == approx(data.y.mean(), rel=0.1)


def test_a_constant_zero_part_needs_no_bootstrap():
    constant = Regression("y ~ x", "zeroinfl_poisson", zero="~ 1")
    assert compare(MODELS[0], constant, data=counts(0, 0.2)).method == "boundary_lr"
    with pytest.raises(ComparisonError, match="with regressors for the zeros"):
        compare(MODELS[0], constant, data=counts(0, 0.2), method="zero_inflation")
