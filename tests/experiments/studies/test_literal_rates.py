"""Every stored figure, counted again from the single replications by the formulas in the docs."""

import math
from itertools import pairwise, product

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from running import NO_FIGURES, cells, load, run
from scipy import stats

import drmst
from experiments.core.streams import digest, generator

REPLICATIONS, ALPHAS = 150, (0.1, 0.3)
# Each has a cell where A is better, a null, and a cell where B is, with wrong selections on both sides.
STUDIES = {
    "with failures": ("logistic", "{n:18,tau:2,beta_a:1.5,beta_b:1.5}", ["drmst", "corrected", "diebold_mariano"]),
    "with repairs": ("regression", "{n:24,tau:3}", ["drmst", "vuong", "clarke"]),
    "always selecting": ("regression", "{n:60,tau:0}", ["ratio", "diebold_mariano", "vuong"]),
}
SHIFTS = {-1: "A", 0: "H0", 1.5: "B"}


@pytest.fixture(scope="module", params=STUDIES)
def study(request, tmp_path_factory):
    """The folder, and for each shift, method, penalty and level: what is stored, and the comparisons themselves."""
    dgp, grid, methods = STUDIES[request.param]
    settings = [f"dgp={dgp}", f"grid={grid[:-1]},shift:{list(SHIFTS)}}}", f"methods=[{','.join(methods)}]"]
    settings += ["penalties=[none,tic]", f"alpha={list(ALPHAS)}", f"replications={REPLICATIONS}", "n_jobs=1"]
    folder = tmp_path_factory.mktemp("rates")
    dataset, found = run(folder, *settings, NO_FIGURES).squeeze(), {}
    for shift, cell in zip(SHIFTS, cells(*settings), strict=True):
        fits = [model.fit(cell.data(0, REPLICATIONS)) for model in cell.pair.models]
        for method, penalty, alpha in product(methods, ("none", "tic"), ALPHAS):
            options = {"penalty": penalty} if method in ("drmst", "vuong", "clarke") else {}
            found[shift, method, penalty, alpha] = (
                dataset.sel({"shift": shift, "method": method, "penalty": penalty, "alpha": alpha}),
                drmst.compare(*fits, method=method, tau=cell.process.tau, alpha=alpha, **options),
            )
    return folder, found


def assert_rate(stored, name, count):
    rate = count / REPLICATIONS
    assert stored[name].item() == approx(rate, nan_ok=True), name
    assert stored[f"{name}_mcse"].item() == approx(math.sqrt(rate * (1 - rate) / REPLICATIONS), nan_ok=True), name


def test_selection_and_error_rates(study):
    for (shift, *_), (stored, result) in study[1].items():
        a, b, neither, failed = (list(result.decision).count(label) for label in ("A", "B", "neither", "failed"))
        counts = {"p_select_a": a, "p_select_b": b, "p_neither": neither, "p_failed": failed}
        counts |= dict.fromkeys(["type1_rate", "type2_rate", "power", "wrong_model_rate"], math.nan)
        counts |= {
            "H0": {"type1_rate": a + b},
            "A": {"type2_rate": neither, "power": a, "wrong_model_rate": b},
            "B": {"type2_rate": neither, "power": b, "wrong_model_rate": a},
        }[SHIFTS[shift]]
        assert stored["truth"] == SHIFTS[shift]
        assert (np.sign(stored["risk_gap"].round(10)), stored["risk_gap_mcse"]) == (np.sign(shift), 0)
        for name, count in counts.items():
            assert_rate(stored, name, count)
        for name in ("type1_rate", "type2_rate"):
            ends, errors = [math.nan] * 4, counts[name]
            if not math.isnan(errors):
                wilson = stats.binomtest(errors, REPLICATIONS).proportion_ci(0.95, "wilson")
                ends = [*wilson, errors / REPLICATIONS, (errors + failed) / REPLICATIONS]
            found = [stored[f"{name}_{end}"].item() for end in ("low", "high", "best", "worst")]
            assert found == approx(ends, nan_ok=True)


def test_each_stage_on_its_own(study):
    for (_, method, _, alpha), (stored, result) in study[1].items():
        for stage, test in (("variance", result.variance_test), ("difference", result.difference_test)):
            is_run = test is not None and method != "ratio"
            assert_rate(stored, f"{stage}_rejection_rate", sum(p < alpha for p in test.pvalue) if is_run else math.nan)


def test_counts_of_failures_repairs_and_short_samples(study):
    for stored, result in study[1].values():
        statuses = [drmst.Status(status).name.lower() for status in result.status]
        sound = result.status == drmst.Status.OK
        assert stored["replications"] == REPLICATIONS
        assert list(stored["failures"].values) == [statuses.count(cause) for cause in stored["cause"].values]
        assert stored["first_failure"] == next((r for r in range(REPLICATIONS) if not sound[r]), -1)
        repairs = result.diagnostics.repairs
        assert list(stored["repairs"].values) == [sum(repairs[name][sound]) for name in stored["repair"].values]
        assert stored["short_samples"] == sum(sound) * (result.diagnostics.rows_per_parameter < 10)


def histogram(values, lower_edges):
    counts = [0] * len(lower_edges)
    for value in values:
        if not math.isnan(value):
            counts[max(k for k, edge in enumerate(lower_edges) if edge <= value)] += 1
    return counts


def test_histograms(study):
    for (_, method, penalty, alpha), (stored, result) in study[1].items():
        if method == "ratio" or (penalty, alpha) != ("tic", ALPHAS[0]):
            continue
        first, second = result.variance_test, result.difference_test
        for name, values in {
            "pvalue_a_counts": result.pvalue[second.statistic < 0],
            "pvalue_b_counts": result.pvalue[second.statistic >= 0],
            "difference_pvalue_counts": second.pvalue,
            "statistic_counts": second.statistic,
            "variance_pvalue_counts": first.pvalue if first else [],
            "variance_statistic_counts": first.statistic if first else [],
        }.items():
            edges = stored[stored[name].dims[0]].values.tolist()
            assert stored[name].values.tolist() == histogram(values, edges), name


def value_at_rank(counts, edges, rank):
    for count, (low, high) in zip(counts, pairwise(edges), strict=True):
        if rank <= count:
            return low + (high - low) * rank / count
        rank -= count
    raise AssertionError("The rank is beyond the counts.")


def rank_of_value(counts, edges, value):
    rank = 0
    for count, (low, high) in zip(counts, pairwise(edges), strict=True):
        if value > low:
            rank += count * min((value - low) / (high - low), 1)
    return rank


def test_the_summary_has_raw_and_size_adjusted_power(study):
    folder, found = study
    summary = pd.read_csv(folder / "tables/error_rates_summary.csv").to_dict("records")
    assert len(summary) >= 3 * len(ALPHAS)
    for row in summary:
        method, _, penalty = row["method"].partition(", ")
        entry = method, penalty or "none", row["alpha"]
        stored, null = found[0, *entry]
        edges = [*stored["pvalue_bin"].values.tolist(), 1]
        for shift, side in ((-1, "A"), (1.5, "B")):
            result = found[shift, *entry][1]
            expected = [np.mean(result.decision == side)]
            if method != "ratio":  # it has no level to adjust
                cut = value_at_rank(histogram(null.pvalue, edges[:-1]), edges, row["alpha"] * REPLICATIONS)
                right = result.pvalue[(result.difference_test.statistic < 0) == (side == "A")]
                expected.append(rank_of_value(histogram(right, edges[:-1]), edges, cut) / REPLICATIONS)
            shown = [float(part.strip("()")) for part in row[f"power {side} (adjusted)"].split()]
            assert shown == approx(expected, abs=5.1e-5)


def rss_ratios(mean, angle, p_e, count):
    """A spans the first axis. B spans that axis turned by the angle, and the third."""
    noise = generator(digest(0, "ratio rule", None), 0).standard_normal((3, 1000))
    errors = generator(digest(0, "ratio rule", p_e), 0).chisquare(p_e, 1000)
    for r in range(count):
        y = mean + noise[:, r]
        yield (y[1] ** 2 + y[2] ** 2 + errors[r]) / ((y[1] * math.cos(angle) - y[0] * math.sin(angle)) ** 2 + errors[r])


def test_the_ratio_rules_rates_and_medians(tmp_path):
    count, angle, length = 900, math.pi / 8, 3
    grid = "grid.angle=pi/8", f"grid.length={length}", "grid.p_e=[5,40]", "only=[selection,calibration]"
    run(tmp_path, "+sweep=nonnested", *grid, f"replications={count}", "n_jobs=1", NO_FIGURES, study="selection")
    edges = [math.sinh(step / 64 - 8) for step in range(1025)]
    for p_e in (5, 40):
        stored = load(tmp_path, "selection").sel(p_e=p_e, point=7).squeeze()
        mean = stored["mean"].values
        ratios = list(rss_ratios(mean, angle, p_e, count))
        rates = np.array([sum(ratio < c1 for ratio in ratios) / count for c1 in stored["c1"].values])
        assert stored["p_select_a"].values == approx(rates)
        assert stored["p_select_a_mcse"].values == approx(np.sqrt(rates * (1 - rates) / count))

        stored = load(tmp_path, "calibration").sel(p_e=p_e).squeeze()
        ratios = list(rss_ratios(drmst.geometry.bisector(length, angle), angle, p_e, count))
        counts = histogram([p_e * math.log(ratio) for ratio in ratios], edges[:-1])
        low, median, high = (math.exp(value_at_rank(counts, edges, count / 2 + k * 30) / p_e) for k in (-1, 0, 1))
        assert stored["c1_star"].item() == approx(median, rel=1e-12)
        assert stored["c1_star_mcse"].item() == approx((high - low) / 4)
        assert median == approx(np.median(ratios), abs=(high - low) / 16)
