"""Theorems 3 to 5, the drift of BIC, and the controls."""

from collections.abc import Iterator

import numpy as np
import xarray as xr
from scipy import special

from experiments.core.rates import histogram_median, wilson
from experiments.studies.error_rates.counts import PVALUE_EDGES, STATISTIC_EDGES
from experiments.verification import rules
from experiments.verification.rules import Finding, Row


def bounds(dataset: xr.Dataset) -> Iterator[Row]:
    dataset = dataset.isel({"method": 0, "penalty": 0, "alpha": 0}).sortby("n")
    designs = {str(name): dataset.sel(design=name) for name in dataset["design"].values}
    last = {name: design.isel(n=-1) for name, design in designs.items()}
    null = [name for name in designs if last[name]["truth"] == "H0"]
    degenerate = [name for name in null if last[name]["beta_b_value"] == 0]
    alternative, at = [name for name in designs if name not in null], f"n = {int(dataset['n'][-1])}"
    varying = [name for name in null if name not in degenerate]
    for name in degenerate:
        finding = rules.follows(last[name], "variance_pvalue_counts", PVALUE_EDGES[1:], "weighted chi-square")
        yield finding.claim(f"Theorem 3, law of n sigma^2 ({name}, {at})")
    for name in varying:
        yield _growth(designs[name]).claim(f"Theorem 3, divergence: slope of log n sigma^2 on log n ({name})")
    for name in varying:
        finding = rules.follows(last[name], "statistic_counts", special.ndtr(STATISTIC_EDGES[1:]), "standard normal")
        yield finding.claim(f"Theorem 4, law of Z ({name}, {at})")
    for name in alternative:
        finding = rules.at_most(1 - last[name]["difference_rejection_rate"], last[name], 0)
        yield finding.claim(f"Theorem 4, divergence: stage two accepts ({name}, {at})")
    for name in null:
        yield _type1(last[name]).claim(f"Theorem 5, Type 1 rate ({name}, {at})")
    for name in alternative:
        yield rules.at_most(1 - last[name]["power"], last[name], 0).claim(f"Theorem 5, Type 2 rate ({name}, {at})")
    stages = 2 - dataset["variance_rejection_rate"] - dataset["difference_rejection_rate"]
    excess = float((dataset["type2_rate"] - stages).max())
    yield Finding("at most 0", f"{excess:.4f}, in the worst cell", excess <= 1e-12).claim(
        "Inequality 8: Type 2 rate less the sum of the stages' own"
    )
    for name in null:
        yield _smallest_n(name, designs[name], name in degenerate)


def bic_drift(dataset: xr.Dataset) -> Iterator[Row]:
    """For DGP `regression` at its default betas of 0.5, where sigma^2 = 1 - 1 / 1.25^2."""
    for n in dataset["n"].values:
        cell = dataset.sel(n=n).squeeze()
        # BIC adds (p - q) log(n) / 2 to the summed difference, and overfitting takes (p - q) / 2 away.
        predicted = (int(cell["k_a"]) - 1) * (np.log(n) - 1) / (2 * 0.6 * np.sqrt(n))
        median, error = _median(cell["statistic_counts"])
        finding = rules.near(median, error, predicted, 0.1 * predicted)
        yield finding.claim(
            f"BIC with unequal sizes: the bound is too slow to see, so the drift in Z is checked (n = {n})"
        )


def controls(dataset: xr.Dataset) -> Iterator[Row]:
    yield _type1(dataset.sel({"method": "drmst", "test_tau": 0}).squeeze()).control("tau set to 0 where it is 3")
    yield _type1(dataset.sel({"method": "mis-scaled", "test_tau": 3}).squeeze()).control("Z multiplied by 1.5")


def _type1(cell: xr.Dataset) -> Finding:
    return rules.at_most(cell["type1_rate_worst"], cell, float(cell["alpha"]))


def _median(counts: xr.DataArray, scale: np.ufunc = np.positive) -> tuple[float, float]:
    """With its error. The outer bins have no end, so they are given no width."""
    edges = np.pad(scale(counts[counts.dims[0]].values[1:]), 1, "edge")
    median, error = histogram_median(counts.values, edges)
    return float(median), float(error)


def _growth(design: xr.Dataset) -> Finding:
    ends = design["variance_statistic_counts"].isel(n=[-5, -1])
    (first, first_error), (last, last_error) = (_median(ends.isel(n=end), np.log) for end in (0, 1))
    span = float(np.log(ends["n"][1] / ends["n"][0]))
    binning = np.log(10) / 4 / np.sqrt(12)  # the error of placing a median within its bin
    error = np.linalg.norm([first_error, last_error, binning, binning])
    return rules.near((last - first) / span, float(error) / span, 1, 0)


def _smallest_n(name: str, design: xr.Dataset, degenerate: bool) -> Row:
    rate, alpha = design["type1_rate"].values, float(design["alpha"])
    # Where stage one's null holds, both stages must reject, and the rate stays far below the level.
    close = (rate <= alpha + 0.01) & (degenerate | (rate >= alpha - 0.01))
    near = "at most one point above" if degenerate else "within one point of"
    claim = f"Smallest n from which the Type 1 rate is {near} {alpha:g} ({name})"
    if not close[-1]:
        return Row(claim, "finite", f"over {int(design['n'][-1])}", "measured")
    first = len(close) - int(np.append(close[::-1], False).argmin())
    there = rules.with_interval(rate[first], *wilson(rate[first], int(design["replications"][first])))
    return Row(claim, "finite", f"n = {int(design['n'][first])}: {there}", "measured")
