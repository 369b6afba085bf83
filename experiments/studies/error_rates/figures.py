"""Figures of an error-rate study. Each kind takes a dataset and its entry under `figures` in the config."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, NamedTuple, get_args

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from scipy import special

from drmst.core.messages import look_up, suggest
from drmst.results.style import COLOURS, REFERENCE, literal, panels
from experiments import ExperimentError
from experiments.core.grid import as_list
from experiments.core.rates import along_bins, histogram_quantile, rate_mcse
from experiments.reporting.figures import Drawing, Drawn, add_legend
from experiments.reporting.lines import Roles, axis_label, draw_lines, lay_out, rate_curves
from experiments.store.datasets import node_of
from experiments.studies.error_rates.counts import BINS
from experiments.studies.error_rates.performance import entrants, grid_dims, size_adjusted_power
from experiments.values import Tree, file_name, spelt_out

Rate = Literal[
    "type1_rate", "type2_rate", "power", "wrong_model_rate", "p_select_a", "p_select_b", "p_neither", "p_failed",
    "variance_rejection_rate", "difference_rejection_rate",
]  # fmt: skip
BANDS = "Bands and bars are 95% Monte Carlo intervals."


@dataclass(frozen=True)
class Spec(Roles):
    """An entry under `figures`."""

    kind: str = "rates"
    y: Rate = "type1_rate"
    at: dict = field(default_factory=dict)  # some values of a dimension, to which it is narrowed
    against: Literal["risk_gap", None] = None
    stage: Literal[1, 2] = 2
    worst: bool | None = None
    discrepancy: bool = False


def rates(dataset: xr.Dataset, spec: Spec) -> Drawn | None:
    """The rate `y` against the dimension `x`, or against the risk gap along it if `against` is risk_gap."""
    name, layout = spec.y, lay_out(dataset[spec.y], spec)
    worst = name == "type1_rate" if spec.worst is None else spec.worst
    curves, pooled = rate_curves(dataset[name], dataset["replications"], layout, worst)
    if against := spec.against:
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
    name, discrepancy = spec.y, spec.discrepancy
    counts = dataset["pvalue_a_counts"] + dataset["pvalue_b_counts"]
    rejected = (counts.cumsum("pvalue_bin") - counts).sel(pvalue_bin=slice(0, 0.2))
    events = rejected if name == "type1_rate" else counts.sum("pvalue_bin") - rejected
    rate = (events / dataset["replications"]).where(dataset[name].notnull().any("alpha"))
    layout = lay_out(rate, spec, "pvalue_bin")
    curves, pooled = rate_curves(rate, dataset["replications"], layout, bool(spec.worst))
    if discrepancy:
        curves = curves - curves["pvalue_bin"]

    def reference(axes: Axes) -> None:
        if name == "type1_rate":
            axes.axline((0, 0), slope=0 if discrepancy else 1, **REFERENCE)

    label = "Type 1 rate \u2212 nominal level" if discrepancy else _y_label(name, pooled)
    relation = "less" if discrepancy else "against"
    caption = f"{axis_label(name)} {relation} the nominal level{f' ({pooled})' * bool(pooled)}. {BANDS}"
    return draw_lines(curves, layout, ("Nominal level", label), reference, caption, continuous=True)


def qq(dataset: xr.Dataset, spec: Spec) -> Drawn | None:
    """Quantiles of stage two's statistic, or with `stage: 1` of stage one's, against those of its limit law."""
    first = spec.stage == 1
    dim = "pvalue_bin" if first else "statistic_bin"
    counts = dataset["variance_pvalue_counts" if first else "statistic_counts"].where(dataset["truth"] == "H0", 0)
    limit = np.linspace(0.25, 9, 36) if first else np.linspace(-2.8, 2.8, 29)
    chance = xr.DataArray(special.chdtrc(1, limit) if first else special.ndtr(limit), {"limit": limit})
    layout = lay_out(counts.sum(dim).where(counts.any(dim)) * chance, spec, "limit")
    counts = counts.sum(layout.rest)
    total = counts.sum(dim)
    edges = np.clip(BINS[dim], -1e3, 1e3)

    def quantile(errors: float) -> xr.DataArray:
        rank = total * chance + errors * np.sqrt(total * chance * (1 - chance))
        enough = total * np.minimum(chance, 1 - chance) >= 5  # further out there are too few replications
        value = along_bins(histogram_quantile, counts, edges, rank).where(enough)
        return special.chdtri(1, np.maximum(value, 1e-9)) if first else value

    curves = xr.Dataset({"value": quantile(0), "low": quantile(-1.96), "high": quantile(1.96)})
    labels, caption = ("Standard normal quantile", "Quantile of Z"), "Q-Q plot of stage two's statistic under H0."
    if first:
        labels = "Limit quantile, as a \u03c7\u00b2(1)", "Quantile of n\u03c3\u00b2, as a \u03c7\u00b2(1)"
        caption = (
            "Q-Q plot of stage one's statistic under its null. Each value goes through its own weighted "
            "chi-square law to the chi-square(1) scale."
        )
    diagonal = partial(Axes.axline, xy1=(0, 0), slope=1, **REFERENCE)
    return draw_lines(curves, layout, labels, diagonal, f"{caption} {BANDS}", continuous=True)


def league(dataset: xr.Dataset, spec: Spec) -> Drawn:
    """Every method's level beside its power."""
    dataset = dataset.isel(alpha=0)
    adjusted, short, cells = size_adjusted_power(dataset), dataset["short_samples"] > 0, grid_dims(dataset)
    figure, grid = panels(1, 2, 0.45 * len(entrants(dataset)) + 0.6, sharey=True, width_ratios=[1.6, 1])
    figure.set_figwidth(8)
    level, power = grid[0]
    jitter = np.random.default_rng(0)
    for place, (method, penalty) in enumerate(entrants(dataset).values()):
        one = {"method": method, "penalty": penalty}
        for side, label, where in ((-1, "10 or more rows per parameter", ~short), (1, "shorter samples", short)):
            found = dataset["type1_rate"].sel(one).where(where).values.ravel()
            height = place + side * 0.17 + jitter.uniform(-0.09, 0.09, found.size)
            level.scatter(found, height, 7, COLOURS[side > 0], "os"[side > 0], alpha=0.6, linewidths=0, label=label)
        power.plot(dataset["power"].sel(one).mean(cells), place, "D", color=COLOURS[2], label="raw power")
        if adjusted is not None:
            power.plot(adjusted.sel(one).mean(cells), place, "x", color="black", markersize=6, label="size-adjusted")
    level.set_xscale("function", functions=(lambda x: np.sqrt(np.maximum(x, 0)), np.square))
    top = max(float(dataset["type1_rate"].fillna(0).max()) * 1.08, 0.11)
    ticks = [tick for tick in (0, 0.01, 0.05, 0.1, 0.2, 0.4, 0.7, 1) if tick <= top]
    level.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    level.axvline(float(dataset["alpha"]), **REFERENCE)
    level.set_yticks(range(len(entrants(dataset))), map(literal, entrants(dataset)))
    level.set(xlabel="Type 1 rate in each null cell (square-root scale)", xlim=(0, top))
    level.invert_yaxis()
    power.set(xlabel="Mean power", xlim=(0, 1))
    power.grid(axis="x", linewidth=0.4)
    add_legend(figure)
    error = float(rate_mcse(dataset["alpha"], dataset["replications"].min()))
    caption = "Level and power of each method. The dashed line is the nominal level, at which a point's"
    return Drawn(figure, f"{caption} Monte Carlo error is {error:.4f}.")


def _y_label(name: str, pooled: str) -> str:
    return f"{axis_label(name)}\n({literal(pooled)})" if pooled else axis_label(name)


class Kind(NamedTuple):
    """A kind of figure, with what it can show."""

    draw: Callable[[xr.Dataset, Spec], Drawn | None]
    dims: tuple[str, ...] = ("method", "penalty", "alpha")  # besides the grid's
    rates: tuple[str, ...] = get_args(Rate)


KINDS = {
    "rates": Kind(rates),
    "levels": Kind(levels, ("method", "penalty"), ("type1_rate", "type2_rate")),
    "qq": Kind(qq, ("method", "penalty")),
    "league": Kind(league),
}
DEFAULTS = {
    "type1": Spec(y="type1_rate"),
    "type2": Spec(y="type2_rate"),
    "type1_by_level": Spec(kind="levels", y="type1_rate"),
    "type2_by_level": Spec(kind="levels", y="type2_rate"),
}
UNCLEAR = {"select_a": Spec(y="p_select_a"), "select_b": Spec(y="p_select_b")}


def check_figures(figures: Mapping[str, Tree], grid_keys: list[str]) -> None:
    for name, node in figures.items():
        key = "figures." + file_name(name, "A figure's name")
        spec = Spec.read(node, key)
        kind = look_up(KINDS, spec.kind, f"{key}.kind")
        if spec.y not in kind.rates:
            raise ExperimentError(f"{key}.y cannot be {spec.y!r} in kind {spec.kind}. {suggest(spec.y, kind.rates)}")
        dims, roles = [*grid_keys, *kind.dims], list(filter(None, (spec.x, spec.hue, spec.col, spec.row)))
        for dim in (*roles, *spec.at):
            if dim not in dims or roles.count(dim) > 1:
                raise ExperimentError(
                    f"{key} must use each dimension once, and cannot use {dim!r} so. {suggest(dim, dims)}"
                )


def drawings(dataset: xr.Dataset) -> dict[str, Drawing]:
    specs = {name: Spec.read(node) for name, node in (node_of(dataset)["figures"] or {}).items()}
    specs = specs or DEFAULTS | (UNCLEAR if (dataset["truth"] == "unclear").any() else {})
    return {name: partial(_narrowed, spec) for name, spec in specs.items()}


def _narrowed(spec: Spec, dataset: xr.Dataset) -> Drawn | None:
    """Values of `at` that the run left out are passed over."""
    for dim, wanted in spec.at.items():
        values = list(map(spelt_out, as_list(wanted)))
        if (kept := np.flatnonzero([label in values for label in dataset[dim].values.tolist()])).size:
            dataset = dataset.isel({dim: kept})
    drawn = KINDS[spec.kind].draw(dataset, spec)
    shown = "; ".join(f"{dim} = {', '.join(map(str, dataset[dim].values.tolist()))}" for dim in spec.at)
    return drawn and Drawn(drawn.figure, f"{drawn.caption} At {shown}." if shown else drawn.caption)
