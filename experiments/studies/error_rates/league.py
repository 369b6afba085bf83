"""Every method's level beside its power."""

import numpy as np
import xarray as xr

from drmst.results.style import COLOURS, REFERENCE, literal, panels
from experiments.core.rates import rate_mcse
from experiments.reporting.figures import Drawn, add_legend
from experiments.reporting.lines import Roles
from experiments.studies.error_rates.performance import entrants, grid_dims, size_adjusted_power


def league(dataset: xr.Dataset, spec: Roles) -> Drawn | None:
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
