"""Figures of an error-rate study. Each kind takes a dataset and its entry under `figures` in the config."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from scipy import special

from drmst.results.style import REFERENCE, literal
from experiments.core.rates import bin_edges, histogram_quantile
from experiments.reporting.figures import Drawn
from experiments.reporting.lines import axis_label, draw_lines, lay_out, rate_curves

Spec = Mapping[str, Any]
BANDS = "Bands and bars are 95% Monte Carlo intervals."


def rates(dataset: xr.Dataset, spec: Spec) -> Drawn | None:
    """The rate `y` against the dimension `x`, or against the risk gap along it if `against` is risk_gap."""
    name = spec.get("y", "type1_rate")
    layout = lay_out(dataset[name], spec)
    curves, pooled = rate_curves(
        dataset[name], dataset["replications"], layout, spec.get("worst", name == "type1_rate")
    )
    if against := spec.get("against"):
        curves["position"] = dataset[against].broadcast_like(dataset[name]).mean(layout.rest)

    def reference(axes: Axes) -> None:
        axes.update_datalim([(0, 0)], updatex=False)
        axes.autoscale_view()
        if name == "type1_rate" or against:
            for level in dataset["alpha"].values:
                axes.axhline(level / 2 if against else level, **REFERENCE)

    caption = f"{axis_label(name)}{f' ({pooled})' * bool(pooled)}. {BANDS}"
    if name == "type1_rate" or against:
        caption += f" The dashed line is {'half ' * bool(against)}the nominal level."
    return draw_lines(curves, layout, (axis_label(against or layout.x), _y_label(name, pooled)), reference, caption)


def levels(dataset: xr.Dataset, spec: Spec) -> Drawn | None:
    """The Type 1 or Type 2 rate at every nominal level. With `discrepancy`, the Type 1 rate less the level."""
    name, discrepancy = spec.get("y", "type1_rate"), spec.get("discrepancy", False)
    counts = dataset["pvalue_a_counts"] + dataset["pvalue_b_counts"]
    rejected = (counts.cumsum("pvalue_bin") - counts).sel(pvalue_bin=slice(0, 0.2))
    events = rejected if name == "type1_rate" else counts.sum("pvalue_bin") - rejected
    rate = (events / dataset["replications"]).where(dataset[name].notnull().any("alpha"))
    layout = lay_out(rate, spec, "pvalue_bin")
    curves, pooled = rate_curves(rate, dataset["replications"], layout, spec.get("worst", False))
    if discrepancy:
        curves = curves - curves["pvalue_bin"]

    def reference(axes: Axes) -> None:
        if name == "type1_rate":
            axes.axline((0, 0), slope=0 if discrepancy else 1, **REFERENCE)

    label = "Type 1 rate \u2212 nominal level" if discrepancy else _y_label(name, pooled)
    caption = (
        f"{axis_label(name)} {'less' if discrepancy else 'against'} the nominal "
        f"level{f' ({pooled})' * bool(pooled)}. {BANDS}"
    )
    return draw_lines(curves, layout, ("Nominal level", label), reference, caption, continuous=True)


def qq(dataset: xr.Dataset, spec: Spec) -> Drawn | None:
    """Quantiles of stage two's statistic, or with `stage: 1` of stage one's, against those of its limit law."""
    first = spec.get("stage") == 1
    dim = "pvalue_bin" if first else "statistic_bin"
    counts = dataset["variance_pvalue_counts" if first else "statistic_counts"].where(dataset["truth"] == "H0", 0)
    limit = np.linspace(0.25, 9, 36) if first else np.linspace(-2.8, 2.8, 29)
    chance = xr.DataArray(special.chdtrc(1, limit) if first else special.ndtr(limit), {"limit": limit})
    layout = lay_out(counts.sum(dim).where(counts.any(dim)) * chance, spec, "limit")
    counts = counts.sum(layout.rest)
    total = counts.sum(dim)
    edges = np.clip(bin_edges(dataset[dim].values, 1 if first else np.inf), -1e3, 1e3)

    def quantile(errors: float) -> xr.DataArray:
        rank = total * chance + errors * np.sqrt(total * chance * (1 - chance))
        wide, rank = xr.broadcast(counts, rank, exclude=[dim])
        value = rank.copy(data=histogram_quantile(wide.transpose(*rank.dims, dim).values, edges, rank.values)).where(
            total * np.minimum(chance, 1 - chance) >= 5  # further out there are too few replications
        )
        return special.chdtri(1, np.maximum(value, 1e-9)) if first else value

    curves = xr.Dataset({"value": quantile(0), "low": quantile(-1.96), "high": quantile(1.96)})
    labels = (
        ("Limit quantile, as a \u03c7\u00b2(1)", "Quantile of n\u03c3\u00b2, as a \u03c7\u00b2(1)")
        if first
        else ("Standard normal quantile", "Quantile of Z")
    )
    caption = (
        "Q-Q plot of stage one's statistic under its null. Each value goes through its own weighted "
        "chi-square law to the chi-square(1) scale."
        if first
        else "Q-Q plot of stage two's statistic under H0."
    )
    return draw_lines(
        curves,
        layout,
        labels,
        lambda axes: axes.axline((0, 0), slope=1, **REFERENCE),
        f"{caption} {BANDS}",
        continuous=True,
    )


def _y_label(name: str, pooled: str) -> str:
    return f"{axis_label(name)}\n({literal(pooled)})" if pooled else axis_label(name)
