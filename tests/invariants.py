"""What holds for every method, penalty and family. Each check takes the models and options of one comparison."""

from functools import cache

import numpy as np
import pandas as pd
from pytest import approx
from samples import columns

from drmst import Regression, compare

N = 90
GROUPS = np.arange(N) * 7 % 29
ROWS = {"independent": {"tau": 0}, "lagged": {"tau": 2}, "clustered": {"cluster": GROUPS}}


@cache
def batch():
    """Counts have both overdispersion and extra zeros, so that every family has an interior estimate."""
    data, rng = columns((2, 2, N)), np.random.default_rng(1)
    means = np.exp(2 + data["x"] / 3) * rng.gamma(2, 0.5, data["x"].shape)
    return {**data, "count": rng.poisson(means) * (rng.random(means.shape) < 0.7) * 1.0}


def one(place=(0, 0)):
    return pd.DataFrame({name: column[place] for name, column in batch().items()})


def run(models, data, **options):
    """A model is (formula, family), and the family None stands for the plain losses of a least-squares fit."""

    def given(formula, family, zero=None):
        return Regression(formula, family, zero=zero) if family else Regression(formula, "least_squares").fit(data).loss

    return compare(*(given(*model) for model in models), data=data, **options)


def pvalues(result):
    return [result.pvalue, result.difference_test.pvalue, result.variance_test.pvalue if result.variance_test else 0]


def signed(result):
    test = result.difference_test
    return [test.statistic, test.difference, *test.interval]


def close(values, rel=1e-7):
    return approx(values, rel=rel, nan_ok=True)


def a_batch_equals_a_loop(models, **options):
    together = run(models, batch(), **options)
    assert together.decision.shape == (2, 2)
    for place in np.ndindex(2, 2):
        alone = run(models, one(place), **options)
        assert alone.decision == together.decision[place]
        expected = [np.broadcast_to(figure, (2, 2))[place] for figure in pvalues(together) + signed(together)]
        assert pvalues(alone) + signed(alone) == close(expected, 1e-9)


def a_swap_mirrors(models, **options):
    first, second = (run(models[::turn], one(), alpha=0.4, **options) for turn in (1, -1))
    assert second.decision == {"A": "B", "B": "A", "neither": "neither"}[first.decision]
    assert pvalues(second) == close(pvalues(first))
    statistic, difference, low, high = signed(first)
    assert signed(second) == close([-statistic, -difference, -high, -low])


def units_change_nothing(models, **options):
    data = one()
    before = run(models, data, **options)
    for unit in (1e-8, 1e8):
        changed = data.assign(x=data.x * unit, z=(data.z + 1e5) / unit, y=data.y * unit, positive=data.positive * unit)
        after = run(models, changed, **options)
        assert [*pvalues(after), signed(after)[0]] == close([*pvalues(before), signed(before)[0]], 1e-6)


def names_and_order_change_nothing(models, **options):
    """Reversing the rows keeps the distances between them."""
    before = run(models, one(), **options)
    if "cluster" in options:
        options["cluster"] = [f"group {-label}" for label in options["cluster"][::-1]]
    renamed = [(formula.replace(" x", " `the x`").replace(" v", " a"), *rest) for formula, *rest in models]
    data = one().rename(columns={"x": "the x", "v": "a"}).iloc[::-1, ::-1].reset_index(drop=True)
    after = run(renamed, data, **options)
    assert pvalues(after) + signed(after) == close(pvalues(before) + signed(before))


def weights_equal_repeated_rows(models, **options):
    weights = np.random.default_rng(0).integers(0, 4, N)
    rows, data = np.repeat(np.arange(N), weights), one()
    if models[0][1] is None:  # the losses themselves are repeated, and not fitted again
        losses = [Regression(formula, "least_squares").fit(data).loss for formula, _ in models]
        weighted = compare(*losses, weights=weights, **options)
        repeated = compare(*(loss[rows] for loss in losses), **_at(rows, options))
    else:
        weighted = run(models, data, weights=weights, **options)
        repeated = run(models, data.iloc[rows].reset_index(drop=True), **_at(rows, options))
    assert weighted.nobs == len(rows)
    assert pvalues(weighted) + signed(weighted) == close(pvalues(repeated) + signed(repeated))


def _at(rows, options):
    return {name: value[rows] if name == "cluster" else value for name, value in options.items()}


CHECKS = [
    a_batch_equals_a_loop,
    a_swap_mirrors,
    units_change_nothing,
    names_and_order_change_nothing,
    weights_equal_repeated_rows,
]
