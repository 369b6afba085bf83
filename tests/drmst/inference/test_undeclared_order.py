"""Rows of which nothing was said, but whose order may show a series."""

import itertools

import literal
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from samples import arma, columns, figures, mc_error, table
from scipy import stats

from drmst import Fit, Regression, compare
from drmst.inference.order import _ranks

PUBLISHED = ["drmst", "vuong", "robust_lr", "nondegenerate", "clarke", "diebold_mariano"]


def series(shape, phi, season=1, seed=0):
    x, z, e = arma(np.random.default_rng(seed), (3, *shape), phi, season=season)
    return {"x": x, "z": z, "y": x + z / 2 + e}


def taken_as_series(data, a="y ~ x", b="y ~ z", **options):
    result = compare(a, b, data=data, **options)
    return np.broadcast_to(result.contrast.dependence.open_ended, np.shape(result.pvalue))


def standard_errors(values, lags):
    """Of the mean correlation at these lags."""
    n, values = len(values), values - values.mean()
    correlations = [sum(values[lag:] * values[:-lag]) / sum(values**2) for lag in lags]
    return np.mean(correlations) * np.sqrt(n * len(lags))


def literally_a_series(y, *designs):
    ranks = [stats.rankdata(literal.gaussian_regression(y, *design).score[:, 0]) for design in designs]
    nearby, regressors = range(1, 9), [column for design in designs for column in design]
    limits = {(1,): 2.75, (4,): 3.75, (7,): 3.75, (12,): 3.75, nearby: 4}
    if any(standard_errors(column, [1]) > max(0.5 * np.sqrt(len(y)), 4) for column in regressors):
        limits |= {(1,): 1, nearby: 1}
    return (
        any(standard_errors(each, lags) > limit for each in ranks for lags, limit in limits.items())
        or all(standard_errors(each, [1]) < -3.75 for each in ranks)
        or standard_errors(sum(abs(each - each.mean()) for each in ranks), nearby) > 4
    )


def with_a_persistent_regressor():
    return series((60, 120), 0.1) | {"z": series((60, 120), 0.55, seed=1)["z"]}


BORDERLINE = {
    "neighbours": lambda: series((60, 120), 0.25),
    "quarters": lambda: series((60, 120), 0.35, 4),
    "weeks": lambda: series((60, 120), 0.35, 7),
    "months": lambda: series((60, 120), 0.35, 12),
    "alternation": lambda: series((60, 120), -0.38),
    "a persistent regressor": with_a_persistent_regressor,
    "a slow drift": lambda: (data := series((60, 120), 0)) | {"y": data["y"] + 0.7 * np.sin(np.arange(120) / 12)},
    "sizes": lambda: {name: np.exp(np.sin(np.arange(120) / 9) / 2) * x for name, x in series((60, 120), 0).items()},
}


@pytest.mark.parametrize("kind", BORDERLINE)
def test_against_the_rule_in_the_docs(kind):
    data = BORDERLINE[kind]()
    apart = [literally_a_series(y, [x], [z]) for x, z, y in zip(*data.values(), strict=True)]
    nested = [literally_a_series(y, [x, z]) for x, z, y in zip(*data.values(), strict=True)]
    assert 0.2 < np.mean(apart) < 0.8
    assert taken_as_series(data).tolist() == apart
    assert taken_as_series(data, b="y ~ x + z").tolist() == taken_as_series(data, a="y ~ x + z").tolist() == nested


@pytest.mark.parametrize(("response", "family"), [("y", "gaussian"), ("binary", "logit"), ("count", "poisson")])
def test_shuffled_tables_keep_the_independent_answer(response, family):
    flagged = taken_as_series(columns((4000, 100)), f"{response} ~ x", f"{response} ~ z", family=family)
    assert flagged.mean() < 0.01


def test_clear_dependence_is_found():
    assert taken_as_series(series((500, 200), 0.4)).mean() > 0.99
    assert taken_as_series(series((500, 200), -0.5)).mean() > 0.99


@pytest.mark.parametrize("ascending", [True, False])
@pytest.mark.parametrize(
    ("response", "family", "by"),
    [("y", "gaussian", "y"), ("binary", "logit", "binary"), ("count", "negbin", "count"), ("y", "gaussian", "x")],
)
def test_a_sorted_table_is_independent_rows(response, family, by, ascending):
    for other in ("z", "x + z"):
        models = Regression(f"{response} ~ x", family), Regression(f"{response} ~ {other}", family)
        result = compare(*models, data=table().sort_values(by, ascending=ascending).reset_index(drop=True))
        assert result.assumption == "The rows are independent."
        assert figures(result) == approx(figures(compare(*models, data=table(), tau=0)), rel=1e-5)


def test_errors_that_grow_with_a_sorted_regressor_are_no_series():
    data = table().eval("y = x + exp(x) * v").sort_values("x").reset_index(drop=True)
    assert not taken_as_series(data) and not taken_as_series(data, b="y ~ x + z")


def test_a_curve_that_both_models_miss_is_no_series_in_a_sorted_table():
    data = columns((200, 200))
    x = np.sort(data["x"])
    assert taken_as_series(data | {"x": x, "y": x + x * x + data["v"]}, b="y ~ x + z").mean() < 0.05


def test_a_series_with_a_trend_among_its_regressors_is_still_a_series():
    assert taken_as_series(series((200,), 0.6) | {"t": np.arange(200.0)}, "y ~ x + t", "y ~ z + t")


def test_a_constant_is_not_a_sorted_regressor():
    """Only the model that lacks x has residuals that are alike."""
    x, (z, e) = arma(np.random.default_rng(0), (300,), 0.8), np.random.default_rng(1).normal(size=(2, 300))
    assert taken_as_series({"x": x, "z": z, "y": x + z + e})


def test_weights_hide_a_season_just_as_repeated_rows_do():
    data, weights = series((200,), 0.5, 7), np.arange(200) % 2 + 1
    assert taken_as_series(data)
    repeated = {name: np.repeat(column, weights) for name, column in data.items()}
    assert taken_as_series(data, weights=weights) == taken_as_series(repeated)


def test_tied_residuals_are_not_ranked_by_their_place():
    data = {name: 1.0 * (column > 1) for name, column in series((500, 300), 0).items()}
    assert taken_as_series(data).mean() < 0.006 + mc_error(0.006, 500)
    assert (_ranks(data["y"]) + 1 == stats.rankdata(data["y"], axis=-1)).all()


def test_dependence_that_starts_late_is_found():
    calm, alike = series((1000,), 0), series((1000,), 0.6, seed=1)
    assert taken_as_series({name: np.r_[calm[name], alike[name]] for name in calm})


@pytest.mark.parametrize(("phi", "method"), [(0, "diebold_mariano"), (0.6, "long_run")])
def test_fits_without_scores_are_judged_by_their_differences(phi, method):
    assert compare(Fit(9 + series((200,), phi)["x"]), Fit(np.full(200, 9.0))).method == method


def test_repeated_rows_are_frequencies():
    data = {name: np.repeat(column, np.arange(100) % 4 + 1, -1) for name, column in columns((1000, 100)).items()}
    assert taken_as_series(data).mean() < 0.005 + mc_error(0.005, 1000)


@pytest.mark.parametrize("b", ["y ~ z", "y ~ x + z"])
def test_the_verdict_is_the_cautious_one_with_the_other_beside_it(b):
    data = pd.DataFrame(series((150,), 0.8))
    result, declared, independent = (compare("y ~ x", b, data=data, tau=tau) for tau in (None, "auto", 0))
    assert result.pvalue == declared.pvalue > independent.pvalue == result.as_independent.pvalue
    assert declared.as_independent is independent.as_independent is None
    text = " ".join(result.summary().split())
    assert f"the verdict would be {independent.decision} (p" in text and "tau=0 asks for that" in text
    assert "tau=0 asks" not in declared.summary()


@pytest.mark.parametrize("method", [*PUBLISHED, "corrected", "nested_score"])
def test_a_method_that_is_named_never_looks_at_the_order(method):
    data = series((150,), 0.8)
    left_out, stated = (compare("y ~ x", "y ~ x + z", data=data, method=method, tau=tau) for tau in (None, 0))
    assert figures(left_out) == figures(stated)
    assert left_out.assumption == "The rows are independent."


def test_a_stated_tau_or_cluster_is_honoured():
    for options in ({"tau": 0}, {"tau": 2}, {"cluster": np.arange(150) // 5}):
        assert not taken_as_series(series((150,), 0.8), **options)


@pytest.mark.parametrize("b", ["y ~ z", "y ~ x + z"])
def test_a_batch_of_series_and_independent_rows_equals_a_loop(b):
    parts = [series((100,), phi, seed=seed) for seed, phi in enumerate([0, 0.8, 0.7, 0, 0, 0.9])]
    data = {name: np.reshape([part[name] for part in parts], (2, 3, 100)) for name in "xzy"}
    batch = compare("y ~ x", b, data=data)
    assert "a time series in 50.0% of the data sets" in batch.assumption
    for place, part in zip(itertools.product(range(2), range(3)), parts, strict=True):
        alone, test = compare("y ~ x", b, data=part), batch.difference_test
        together = [batch.pvalue, test.statistic, *test.interval, batch.details["df"]]
        expected = [alone.pvalue, alone.difference_test.statistic, *alone.difference_test.interval, alone.details["df"]]
        assert [figure[place] for figure in together] == approx(expected, rel=1e-8, abs=0)
