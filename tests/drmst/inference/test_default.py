"""What `method="auto"` promises: one answer for the same data, no cliffs, and an interval that agrees with it."""

import json

import numpy as np
import pandas as pd
import pytest
from invariants import CHECKS, names_and_order_change_nothing, run
from pytest import approx
from samples import arma, figures, mc_error, table

import drmst
from drmst import Regression, compare
from drmst.cli import main

PAIRS = {
    "corrected": [("y ~ x", "gaussian"), ("y ~ z + v", "gaussian")],
    "nested_score": [("binary ~ x", "logit"), ("binary ~ x + z + v", "logit")],
    "boundary_lr": [("count ~ x", "poisson"), ("count ~ x", "negbin")],
    "long_run": [("y ~ x", None), ("y ~ z + v", None)],
}
KINDS_OF_ROWS = {
    "undeclared": {},
    "lagged": {"tau": 2},
    "series": {"tau": "auto"},
    "clustered": {"cluster": np.arange(120) // 4},
}


def draws(shape, slope_x, slope_z, phi=0.0, seed=0):
    x, z, v, e = arma(np.random.default_rng(seed), (4, *shape), phi)
    return {"x": x, "z": z, "v": v, "y": slope_x * x + slope_z * z + e}


@pytest.mark.parametrize(
    ("method", "check"),
    # A series that is run backwards is another series.
    [(m, check) for m in PAIRS for check in CHECKS if (m, check) != ("long_run", names_and_order_change_nothing)],
)
def test_the_invariants_hold_with_no_options(method, check):
    check(PAIRS[method])


@pytest.mark.parametrize("method", ["corrected", "nested_score", "boundary_lr"])
def test_every_call_and_every_order_of_independent_rows_give_one_answer(method):
    first, again = (run(PAIRS[method], table(120)) for _ in range(2))
    assert (first.method, figures(first)) == (method, figures(again))
    for seed in range(3):
        shuffled = table(120).sample(frac=1, random_state=seed).reset_index(drop=True)
        assert figures(run(PAIRS[method], shuffled)) == approx(figures(first), rel=1e-6, abs=0)


@pytest.mark.parametrize("b", ["y ~ z", "y ~ x + z"])
def test_weights_on_a_series_equal_its_repeated_rows(b):
    data, weights = pd.DataFrame(draws((150,), 0.5, 0.3, 0.8)), np.arange(150) % 3 + 1
    weighted = compare("y ~ x", b, data=data, weights=weights)
    assert weighted.over_any_reach
    assert figures(weighted) == approx(figures(compare("y ~ x", b, data=data.loc[data.index.repeat(weights)])))


@pytest.mark.parametrize("rows", KINDS_OF_ROWS)
@pytest.mark.parametrize("b", ["y ~ z", "y ~ x + z"])
def test_p_values_have_no_floor(b, rows):
    pvalues = []
    for n in (500, 2000):
        options = {"cluster": np.arange(n) // 4} if rows == "clustered" else KINDS_OF_ROWS[rows]
        pvalues.append(compare("y ~ x", b, data=draws((n,), 0.1, 0.7), **options).pvalue)
    assert 0 < pvalues[1] < pvalues[0] / 1000 < 1e-6


@pytest.mark.parametrize(("b", "slopes"), [("y ~ z", (0, 0.45)), ("y ~ x + z", (0.5, 0.25))])
def test_one_more_cluster_is_no_cliff(b, slopes):
    """The rows are the same, and are only grouped otherwise."""
    data = draws((100, 120), *slopes)
    powers = [np.mean(compare("y ~ x", b, data=data, cluster=np.arange(120) % g).decision == "B") for g in range(8, 56)]
    assert np.abs(np.diff(powers)).max() < 0.15 and powers[-1] > 0.55


@pytest.mark.parametrize("tau", [None, "auto"])
@pytest.mark.parametrize(("b", "slopes"), [("y ~ z", (0, 0.9)), ("y ~ x + z", (0.5, 0.5))])
def test_one_more_row_is_no_cliff(b, slopes, tau):
    data, powers = draws((100, 60), *slopes), []
    for n in range(20, 61):
        first = {name: column[:, :n] for name, column in data.items()}
        powers.append(np.mean(compare("y ~ x", b, data=first, tau=tau).decision == "B"))
    assert np.abs(np.diff(powers)).max() < 0.15 and powers[-1] > 0.4


@pytest.mark.parametrize("b", ["y ~ z", "y ~ x + z"])
def test_the_row_that_starts_the_stretches_is_no_cliff(b):
    data = pd.DataFrame(draws((2049,), 0.1, 0.25, 0.5))
    before, after = (compare("y ~ x", b, data=data[:n]).difference_test.statistic for n in (2048, 2049))
    assert after == approx(before, rel=0.02)


def test_a_panel_of_thousands_of_units_is_nearly_its_clusters():
    rng, index = np.random.default_rng(0), pd.MultiIndex.from_product([range(6000), pd.date_range("2020", periods=40)])
    d = 0.05 + np.repeat(rng.normal(size=6000), 40) + rng.normal(size=len(index))
    losses = pd.Series(20 + d, index), pd.Series(20.0, index)
    panel, clustered = compare(*losses), compare(*losses, cluster=index.codes[0])
    assert "panel" in panel.assumption
    assert panel.difference_test.statistic == approx(clustered.difference_test.statistic, rel=0.15)


@pytest.mark.parametrize("rows", KINDS_OF_ROWS)
@pytest.mark.parametrize(
    ("a", "b", "gap"),
    [
        ("y ~ x", "y ~ z", np.log(1.16 / 1.01) / 2),
        ("y ~ x", "y ~ x + z + v", np.log(1.16) / 2),
        ("y ~ x + z", "y ~ z", -np.log(1.01) / 2),
    ],
    ids=["apart", "nested", "barely nested"],
)
def test_the_interval_agrees_with_the_verdict_and_covers(a, b, gap, rows):
    data = draws((1000, 120), 0.1, 0.4, phi=0.5 * (rows == "series"))
    result = compare(a, b, data=data, **KINDS_OF_ROWS[rows])
    low, high = result.difference_test.interval
    assert result.decision.tolist() == np.select([high < 0, low > 0], ["A", "B"], "neither").tolist()
    assert len(set(result.decision)) > 1
    assert np.mean((low <= gap) & (gap <= high)) > 0.95 - mc_error(0.05, 1000)


def test_the_intervals_for_plain_losses_and_at_a_boundary_agree_too():
    rng = np.random.default_rng(0)
    counts = {"y": rng.poisson(3 * rng.gamma(10, 0.1, (300, 100)))}
    for result in (
        compare(9.3 + arma(rng, (300, 100), 0.5), np.full((300, 100), 9.0)),
        compare(Regression("y ~ 1", "poisson"), Regression("y ~ 1", "negbin"), data=counts),
    ):
        low, high = result.difference_test.interval
        assert 0.2 < np.mean(result.decision == "neither") < 0.8
        assert ((low <= 0) & (high >= 0) == (result.decision == "neither")).all()


@pytest.mark.parametrize(
    ("options", "line"),
    [
        ({}, "The rows are independent."),
        ({"tau": 2}, "Rows more than 2 apart are independent."),
        ({"tau": "auto"}, "The rows are a time series, dependent to an unknown reach."),
        ({"cluster": np.arange(120) // 4}, "The clusters are independent of each other."),
        (
            {"data": table(120).set_index(pd.MultiIndex.from_product([range(4), pd.date_range("2020", periods=30)]))},
            "The rows are a panel of time series, dependent to an unknown reach.",
        ),
    ],
    ids=["independent", "lagged", "series", "clustered", "panel"],
)
def test_the_summary_says_what_was_assumed(options, line):
    for b in ("y ~ z", "y ~ x + z"):
        result = compare("y ~ x", b, **{"data": table(120)} | options)
        lines = [each.split(maxsplit=1) for each in result.summary().splitlines()]
        assert lines.count(["Assumed", line]) == 1
        assert json.loads(result.to_json())["assumption"] == line


def test_compare_many_follows_the_default():
    data, models = draws((150,), 0.8, 0.4, 0.7), ["y ~ x", "y ~ z", "y ~ x + z"]
    ranking = drmst.compare_many(models, data=data)
    for (i, j), result in ranking.pairs.items():
        assert result.method == ("nested_score" if j == 2 else "corrected")
        assert result.pvalue == approx(compare(models[i], models[j], data=data, tau="auto").pvalue)
    text = " ".join(ranking.summary().split())
    assert "Assumed: The rows are a time series" in text and "pass tau=0" in text


@pytest.mark.parametrize("kind", ["apart", "nested", "losses"])
def test_tau_sensitivity_gives_the_default_at_each_tau(kind):
    data = draws((150,), 0.8, 0.4, 0.7)
    models = {"apart": ("y ~ x", "y ~ z"), "nested": ("y ~ x", "y ~ x + z")}.get(kind)
    models = models or [(data["y"] - data[name]) ** 2 for name in "xz"]
    result = compare(*models, data=data)
    assert result.over_any_reach
    expected = [compare(*models, data=data, tau=tau).pvalue for tau in (0, 2, 5)]
    assert drmst.tau_sensitivity(result, [0, 2, 5]).table.pvalue.tolist() == approx(expected)


@pytest.mark.parametrize("b", ["y ~ z", "y ~ x + z"])
def test_the_command_follows_the_default(b, tmp_path, capsys):
    data = pd.DataFrame(draws((150,), 0.8, 0.4, 0.7)).assign(day=range(150))
    for rows, arguments, tau in [
        (data, [], "auto"),
        (data, ["--tau", "0"], 0),
        (data.sample(frac=1, random_state=0), [], 0),
        (data.sample(frac=1, random_state=0), ["--time", "day"], "auto"),
    ]:
        rows.to_csv(path := tmp_path / "data.csv", index=False)
        assert main(["compare", str(path), "--a", "y ~ x", "--b", b, "--json", *arguments]) == 0
        found, expected = json.loads(capsys.readouterr().out), compare("y ~ x", b, data=data, tau=tau)
        assert (found["method"], found["assumption"]) == (expected.method, expected.assumption)
        assert found["pvalue"] == approx(expected.pvalue, rel=1e-6, abs=0)
