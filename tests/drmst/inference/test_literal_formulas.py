"""Every method and penalty against its formula in the docs, on each kind of rows and at each floor and repair."""

from functools import cache

import literal
import literal_nested
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

from drmst import Fit, Regression, Ridge, compare
from drmst.inference.methods import METHODS
from drmst.inference.penalties import PENALTIES

ALPHA = 0.1
ROWS = {
    "independent": {"tau": 0},
    "lagged": {"tau": 2},
    "clustered": {"cluster": "group"},
    "weighted": {"tau": 0, "weights": "w"},
    "weighted and lagged": {"tau": 1, "weights": "w"},
    "weighted and clustered": {"cluster": "group", "weights": "w"},
}
ALL_ROWS = ROWS | {"open-ended": {"tau": "auto"}}
GAUSSIAN = {"apart": ("x", "z + v"), "swapped": ("z + v", "x"), "nested": ("x", "x + z + v")}
COUNTS = {"one extra": ("x", "x"), "three extra": ("x", "x + z + v")}
PAIRS = {"robust_lr": ["nested"], "nested_score": ["nested"], "boundary_lr": list(COUNTS)}
SIMULATED = {"zero_inflation"}  # is tested against a plain bootstrap
GIVEN = {"nondegenerate": "constant", "ratio": "c1_star"}


def sample(seed, n=60, memory=0.6):
    """Heavy tails, neighbours that are correlated, and scattered clusters of unequal size."""
    rng = np.random.default_rng(seed)
    shocks = rng.standard_t(4, (4, n + 1))
    x, z, v, e = shocks[:, 1:] + memory * shocks[:, :-1]
    frame = pd.DataFrame({"x": x, "z": z, "v": v, "y": (x + z) / 3 + e})
    return frame.assign(
        count=rng.poisson(np.exp(1 + np.tanh(x) / 2 + np.tanh(e))),
        group=rng.integers(0, n // 3, n),
        w=rng.integers(0, 4, n),
    )


def both_ways(data, method, kind, rows, **options):
    """The result, what the formulas give, and the edges that they met."""
    repeated = data.loc[data.index.repeat(data.w)].reset_index() if "weights" in rows else data
    if kind in COUNTS:
        models = Regression(f"count ~ {COUNTS[kind][0]}", "poisson"), Regression(f"count ~ {COUNTS[kind][1]}", "negbin")
        estimates = [model.fit(repeated) for model in models]
    else:
        models = [f"y ~ {terms}" for terms in GAUSSIAN[kind]]
        estimates = [
            literal.gaussian_regression(repeated.y.to_numpy(), repeated[terms.split(" + ")]) for terms in GAUSSIAN[kind]
        ]
    result = compare(*models, data=data, method=method, alpha=ALPHA, **rows, **options)
    pair = pair_of(estimates, repeated, rows, result.tau)
    if method in GIVEN:
        options[GIVEN[method]] = result.details[GIVEN[method]]
    assert result.nobs == pair.n
    if method == "nested_score":
        return result, nested_score(pair, repeated, "y", "gaussian"), pair.edges
    return result, getattr(literal, method)(pair, ALPHA, **options), pair.edges


def pair_of(estimates, repeated, rows, chosen_tau):
    tau = None if rows.get("tau") == "auto" else rows.get("tau", 0)
    clusters = list(repeated.group) if "cluster" in rows else None
    panel = [repeated.index.get_level_values(level) for level in (0, 1)] if repeated.index.nlevels == 2 else None
    return literal.Pair(*estimates, tau, clusters, panel, chosen_tau)


def nested_score(pair, data, response, family):
    """Of x against x, z and v."""
    shared, params = (
        np.column_stack([np.ones(len(data)), data.x]),
        Regression(f"{response} ~ x", family).fit(data).params,
    )
    rows = getattr(literal_nested, family)(data[response].to_numpy(), shared @ params[:2], *params[2:])
    return literal_nested.nested_score(pair, ALPHA, rows, shared, data[["z", "v"]].to_numpy())


def assert_agree(result, expected):
    first, second = result.variance_test, result.difference_test
    found = {
        "difference": second.difference,
        "statistic": second.statistic,
        "difference_pvalue": second.pvalue,
        "margin": second.interval[1] - second.difference,
        "interval": second.interval,
        **result.details,
    }
    assert (first is not None) == ("variance" in expected)
    if first is not None:
        found |= {
            "variance": first.variance,
            "variance_statistic": first.statistic,
            "variance_weights": np.sort(first.weights),
            "variance_pvalue": first.pvalue,
        }
    for name, value in expected.items():
        assert found[name] == approx(value, rel=1e-6, abs=1e-10 * (name == "variance_weights")), name
    if "interval" not in expected:
        assert np.mean(second.interval) == approx(second.difference)
    if "difference_pvalue" in expected:
        pvalue = max(expected["difference_pvalue"], expected.get("variance_pvalue", 0))
        assert result.pvalue == approx(pvalue, rel=1e-6, abs=0)
        assert result.decision == ("neither" if pvalue >= ALPHA else "A" if expected["statistic"] < 0 else "B")


@pytest.mark.parametrize(
    ("method", "rows"),
    [
        (method, rows)
        for method in METHODS
        for rows in ROWS
        if method not in SIMULATED and (method != "ratio" or ROWS[rows].get("tau") == 0)
    ],
)
def test_each_method(method, rows):
    for seed, kind in enumerate(PAIRS.get(method, ["apart", "nested"])):
        assert_agree(*both_ways(sample(seed), method, kind, ROWS[rows])[:2])


@pytest.mark.parametrize("weights", [{}, {"weights": "w"}], ids=["plain", "weighted"])
@pytest.mark.parametrize("method", ["corrected", "long_run", "nested_score"])
def test_a_series_of_unknown_reach(method, weights):
    assert_agree(*both_ways(sample(0), method, PAIRS.get(method, ["apart"])[0], {"tau": "auto"} | weights)[:2])


def panel(seed):
    """Twelve units on ten dates, with effects of both in every column. Most units start late."""
    rng, data = np.random.default_rng(seed), sample(seed, 120)
    units, dates = np.divmod(np.arange(120), 10)
    data[["x", "z", "v", "y"]] += rng.normal(size=(12, 4))[units] + 3 * rng.normal(size=(10, 4))[dates]
    data.index = pd.MultiIndex.from_arrays([units, pd.date_range("2020", periods=10)[dates]])
    return data[dates >= units % 6]


@pytest.mark.parametrize("method", ["corrected", "long_run", "nested_score"])
def test_a_panel(method):
    assert_agree(*both_ways(panel(2), method, PAIRS.get(method, ["apart"])[0], {"tau": "auto"})[:2])


@pytest.mark.parametrize("rows", ALL_ROWS)
@pytest.mark.parametrize(("response", "family"), [("high", "logit"), ("count", "negbin")])
def test_the_nested_score_of_other_families(response, family, rows):
    data, options = sample(1, 90).eval("high = 1.0 * (y > 0)"), ALL_ROWS[rows]
    repeated = data.loc[data.index.repeat(data.w)].reset_index() if "weights" in options else data
    models = [Regression(f"{response} ~ {terms}", family) for terms in GAUSSIAN["nested"]]
    result = compare(*models, data=data, alpha=ALPHA, **options)
    pair = pair_of([model.fit(repeated) for model in models], repeated, options, result.tau)
    assert_agree(result, nested_score(pair, repeated, response, family))


def awkward_sample(seed):
    """A strong or absent gain, a long tail in the extra regressors, errors that vary with them, and few clusters."""
    rng, data = np.random.default_rng(seed), sample(seed, 40)
    data[["z", "v"]] **= rng.choice([1, 3])
    data["y"] = data.y * (1 + abs(data.z)) ** rng.choice([-1, 0, 1]) + rng.choice([0, 1]) * data.v
    groups = np.minimum(rng.geometric(rng.choice([0.1, 0.2]), 40), 12)
    return data.assign(group=groups, y=data.y + rng.choice([0, 9]) * rng.normal(size=13)[groups])


def wandering_sample(seed):
    data = sample(seed, 40)
    data[["z", "v"]] = data[["z", "v"]].cumsum()
    return data.assign(y=data.y + (0, 0.3, 3)[seed % 3] * data.v)


def steady_sample(seed):
    """Errors that shrink where the extra regressors are large, so the scores' own variance is low."""
    z, v, e = np.random.default_rng(seed).uniform(-1, 1, (3, 150))
    return sample(seed, 150).assign(z=z, v=v, y=np.sign(e) * (1.6 - np.hypot(z, v)) + (0.15, 1)[seed % 2] * z)


def lone_outlier(seed):
    """A cluster of one row decides the slope of x."""
    data = sample(seed, 40)
    data.loc[0, ["x", "group"]] = 60, 99
    return data.assign(y=data.y + data.v)


def uniform_clusters(seed):
    """Each larger cluster is one row many times over, and the single rows are tame."""
    data = sample(seed, 40)
    data.loc[10:, ["x", "z", "v", "y"]] /= 5
    return data.assign(group=range(40)).loc[np.repeat(range(40), [3] * 8 + [8] * 2 + [1] * 30)].reset_index()


# Samples that meet each edge.
AWKWARD = {
    ("corrected", "independent", "only the opposing tail"): (awkward_sample, 7),
    ("corrected", "independent", "V is larger at the null"): (awkward_sample, 1),
    ("corrected", "independent", "V is no larger at the null"): (awkward_sample, 2),
    ("corrected", "independent", "widened to zero"): (awkward_sample, 4),
    ("corrected", "clustered", "df of unequal clusters"): (awkward_sample, 0),
    ("corrected", "clustered", "rho at 0"): (awkward_sample, 6),
    ("corrected", "clustered", "rho at 1"): (uniform_clusters, 2),
    ("nested_score", "clustered", "leverage at 0.9"): (lone_outlier, 0),
    ("corrected", "clustered", "df at 1"): (awkward_sample, 38),
    ("corrected", "open-ended", "own spectrum"): (wandering_sample, 1),
    ("nested_score", "independent", "own variation"): (awkward_sample, 5),
    ("nested_score", "independent", "few signs"): (awkward_sample, 0),
    ("nested_score", "independent", "pooled"): (steady_sample, 1),
    ("nested_score", "independent", "pooled and lowered"): (steady_sample, 0),
    ("nested_score", "clustered", "own variation"): (awkward_sample, 3),
    ("nested_score", "clustered", "few signs"): (awkward_sample, 15),
    ("nested_score", "open-ended", "own variation"): (wandering_sample, 0),
    ("nested_score", "open-ended", "the gain bounds it"): (wandering_sample, 2),
}


@pytest.mark.parametrize(("method", "rows", "edge"), AWKWARD)
def test_each_edge_of_the_default_tests(method, rows, edge):
    make, seed = AWKWARD[method, rows, edge]
    for kind in PAIRS.get(method, ["apart", "swapped"]):
        result, expected, edges = both_ways(make(seed), method, kind, ALL_ROWS[rows])
        assert edge in edges
        assert_agree(result, expected)


@pytest.mark.parametrize("rows", ROWS)
@pytest.mark.parametrize("penalty", PENALTIES)
def test_each_penalty(penalty, rows):
    for method in ("drmst", "vuong", "clarke"):
        assert_agree(*both_ways(sample(2, 40), method, "apart", ROWS[rows], penalty=penalty)[:2])


@cache
def short_sample(seed):
    """Negative correlation makes truncated sums negative."""
    return sample(seed, 30, memory=(-1, 0, 1)[seed % 3])


# Seeds of short samples that meet each edge at tau = 3.
EDGES = {
    "drmst": {"bartlett": 133, "semidefinite": 0, "trace": 132},
    "vuong": {"bartlett": 14, "semidefinite": 0, "trace": 132},
    "corrected": {
        "bartlett": 133,
        "semidefinite": 0,
        "trace": 132,
        "bartlett for W": 14,
        "U at 0": 322,
        "U at W/2": 1,
        "df at 1": 5,
        "df at 1/s - 1": 0,
    },
    "nondegenerate": {"bartlett": 14, "semidefinite": 0},
    "robust_lr": {"bartlett": 284, "semidefinite": 0},
    "boundary_lr": {"scale at 1": 0, "scale above 1": 1},
    "diebold_mariano": {"bartlett": 14},
    "clarke": {"variance of signs": 245},
}


@pytest.mark.parametrize(("method", "edge"), [(method, edge) for method in EDGES for edge in EDGES[method]])
def test_each_floor_cap_and_repair(method, edge):
    for kind in PAIRS.get(method, ["apart", "swapped"]):
        options = {"penalty": "tic"} if (method, edge) == ("vuong", "trace") else {}
        result, expected, edges = both_ways(short_sample(EDGES[method][edge]), method, kind, {"tau": 3}, **options)
        assert edge in edges
        assert_agree(result, expected)
        assert result.diagnostics.repairs.get(edge, True)


@pytest.mark.parametrize("method", ["drmst", "vuong", "corrected", "diebold_mariano", "clarke"])
def test_in_a_batch_each_replication_has_its_own_repairs(method):
    samples = [short_sample(seed) for seed in (0, 14, 132, 133, 245)]
    data = {name: np.array([one[name] for one in samples]) for name in "xzvy"}
    batch = compare("y ~ x", "y ~ z + v", data=data, method=method, tau=3)
    expected = [both_ways(one, method, "apart", {"tau": 3})[1]["difference_pvalue"] for one in samples]
    assert batch.difference_test.pvalue == approx(expected, rel=1e-6)


def test_a_larger_model_that_gains_nothing_is_not_selected():
    data = sample(0)
    estimates = literal.gaussian_regression(data.y, data.x, data.z), literal.gaussian_regression(data.y, data.v)
    worse = estimates[0]._replace(loss=estimates[0].loss + 1)
    pair = literal.Pair(estimates[1], worse)
    result = compare(Fit(*pair.a), Fit(*pair.b), method="robust_lr", tau=0, alpha=ALPHA)
    assert_agree(result, literal.robust_lr(pair, ALPHA))
    assert "no gain" in pair.edges


@pytest.mark.parametrize("method", ["drmst", "vuong", "corrected", "nondegenerate", "clarke"])
def test_a_regulariser_is_part_of_the_difference(method):
    a, b = Regression("y ~ x", regulariser=Ridge(9.0)).fit(sample(0)), Regression("y ~ z").fit(sample(0))
    counted, left_out = (
        compare(first, b, method=method, tau=0).difference_test.difference
        for first in (a, Fit(a.loss, a.score, a.hessian))
    )
    assert counted - left_out == approx(9 * a.params[1] ** 2 / (2 * 60))


@pytest.mark.parametrize("method", ["drmst", "vuong", "corrected"])
def test_without_the_pretest_stage_two_decides(method):
    both, second = (
        compare("y ~ v", "y ~ 1", data=sample(0), method=method, tau=0, pretest=pretest) for pretest in (True, False)
    )
    assert (second.variance_test, second.pvalue) == (None, both.difference_test.pvalue)


@pytest.mark.parametrize("rows", ROWS)
def test_information_criteria_and_diagnostics(rows):
    result, plain, _ = both_ways(sample(3), "drmst", "apart", ROWS[rows], penalty="none")
    n, tau, data = result.nobs, result.tau, sample(3)
    for name, price in (("aic", 2), ("bic", np.log(n))):
        gap = 2 * n * plain["difference"] - price
        assert result.criteria[name]["difference"] == approx(gap)
        assert result.criteria[name]["interval"] == approx(gap + 2 * n * plain["margin"] * np.array([-1, 1]))
    used = data[data.w > 0] if "weights" in ROWS[rows] else data
    stretches = used.group.nunique() if "cluster" in ROWS[rows] else n / (tau + 1)
    assert result.diagnostics.rows_per_parameter == approx(stretches / 7)


def test_the_sign_test_leaves_out_ties():
    losses = np.array([1, 1, 1, 2, 3, 4, 5, 6, 0.5]), np.array([1, 1 + 1e-13, 1, 1, 1, 1, 1, 1, 1])
    result = compare(*losses, method="clarke", tau=0)
    assert result.pvalue == approx(stats.binomtest(5, 6).pvalue)
    assert "median" in result.summary()


@pytest.mark.parametrize("seed", [14, 133])
def test_the_sign_tests_penalty_is_that_of_goldens_test(seed):
    """In these samples the centred variance needs Bartlett weights, or the uncentred one does."""
    assert_agree(*both_ways(short_sample(seed), "clarke", "apart", {"tau": 3}, penalty="bias")[:2])


def test_extra_zeros_are_tested_at_one_rate_for_all_rows():
    data, small = sample(0), Regression("count ~ x", "poisson")
    constant, varying = (Regression("count ~ x", "zeroinfl_poisson", zero=zero) for zero in ("~ 1", "~ z"))
    gain = 2 * (small.fit(data).loss.sum() - constant.fit(data).loss.sum())
    result = compare(small, varying, data=data, method="boundary_lr", tau=0)
    assert result.pvalue == approx(stats.chi2.sf(gain, 1) / 2, rel=1e-6)


def test_with_equal_sizes_the_ratio_rule_takes_a_as_the_smaller():
    a, b = (literal.gaussian_regression(sample(0).y, sample(0)[name]) for name in "xz")
    result = compare("y ~ x", "y ~ z", data=sample(0), method="ratio", tau=0)
    assert_agree(result, literal.ratio(literal.Pair(a, b), ALPHA, result.details["c1_star"]))


def test_too_few_zeros_overall_are_no_gain_even_if_a_regressor_explains_them():
    data, rng = sample(0, 300), np.random.default_rng(0)
    data["count"] = rng.integers(1, 4, 300) * (data.z + rng.logistic(size=300) < 3.5)
    inflated = Regression("count ~ x", "zeroinfl_poisson", zero="~ z")
    result = compare(Regression("count ~ x", "poisson"), inflated, data=data, method="boundary_lr", tau=0)
    assert result.difference_test.difference > 0.001
    assert (result.difference_test.statistic, result.pvalue) == (0, 1)


def test_a_variance_of_zero_does_not_turn_negative_by_rounding():
    """The differences cancel within each cluster."""
    within = np.random.default_rng(0).normal(size=(200, 4, 20))
    d = (within - within.mean(-1, keepdims=True)).reshape(200, 80)
    result = compare(Fit(d), Fit(0 * d), method="drmst", cluster=np.arange(80) // 20)
    assert np.array(result.difference_test.interval)[:, result.decision != "failed"] == approx(0, abs=1e-12)
    assert result.contrast.centred.variance.min() == 0


def test_the_ratio_rule_takes_an_offset_from_the_response():
    data = sample(0).eval("rest = y - v")
    offset, taken = (
        compare(*(f"{left} {name}" for name in "xz"), data=data, method="ratio", tau=0).details["rss_ratio"]
        for left in ("y ~ offset(v) +", "rest ~")
    )
    assert offset == approx(taken)


def test_information_criteria_leave_out_a_regulariser():
    a, b = Regression("y ~ x", regulariser=Ridge(9.0)).fit(sample(0)), Regression("y ~ z").fit(sample(0))
    criteria = compare(a, b, method="drmst", tau=0).criteria
    assert criteria["aic"]["difference"] == approx(2 * (a.loss.sum() - b.loss.sum()))


def test_goldens_test_beside_the_corrected_one_is_at_the_same_level():
    beside = both_ways(sample(0), "corrected", "apart", ROWS["lagged"])[0].two_stage
    assert_agree(beside, both_ways(sample(0), "drmst", "apart", ROWS["lagged"])[1])
