"""The dataset of an error-rate study. docs/format.md describes it."""

from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr

from drmst.core.status import Status
from drmst.numerics.compiled import Array
from experiments import ExperimentError
from experiments.core.grid import Grid
from experiments.core.rates import rate_mcse, wilson
from experiments.studies.error_rates.counts import BINS, GROUPS, REPAIRS, layout
from experiments.values import Value


def error_dataset(
    grid: Grid, choices: Mapping[str, Sequence[Value]], stacked: Array, facts: Mapping[str, Sequence[Value]]
) -> xr.Dataset:
    """From counts (cells, methods, penalties, ...), the labels in `choices`, and `facts` with one value a cell."""
    # The grid's dimensions get their names last, when it is known that no result has one of them.
    axes = {f"axis {place}": key for place, key in enumerate(grid.axes)}
    stacked = stacked.reshape(*grid.shape, *stacked.shape[1:])
    counts = {
        name: xr.DataArray(stacked[..., place], dims=(*axes, "method", "penalty", GROUPS[name]))
        for name, place in layout(len(choices["alpha"])).items()
    }
    by_cell = {name: xr.DataArray(np.array(values).reshape(grid.shape), dims=[*axes]) for name, values in facts.items()}
    variables = {
        **_rates(counts, by_cell["replications"], by_cell["truth"]),
        **by_cell,
        "failures": counts["statuses"].isel(status=slice(1, None)).rename(status="cause"),
        "short_samples": counts["short_samples"].max(("method", "penalty", "once")),
        **{name: values for name, values in counts.items() if name == "repairs" or name.endswith("_counts")},
    }
    coordinates = {
        **{axis: grid.coordinates[key] for axis, key in axes.items()},
        **choices,
        "cause": [status.name.lower() for status in Status if status],
        "repair": list(REPAIRS),
        **{dim: edges[:-1] for dim, edges in BINS.items()},
    }
    if clash := set(grid.axes) & {*variables, *coordinates}:
        raise ExperimentError(f"The results have their own {clash.pop()!r}. Rename that argument of the DGP.")
    return xr.Dataset(variables, coordinates).rename(axes)


def _rates(counts: dict[str, xr.DataArray], total: xr.DataArray, truth: xr.DataArray) -> dict[str, xr.DataArray]:
    a, b = counts["select_a"], counts["select_b"]
    failed = total - counts["statuses"].isel(status=Status.OK) + 0 * a
    neither, differ = total - a - b - failed, truth.isin(["A", "B"])
    events = {
        "p_select_a": a,
        "p_select_b": b,
        "p_neither": neither,
        "p_failed": failed,
        "type1_rate": (a + b).where(truth == "H0"),
        "type2_rate": neither.where(differ),
        "power": a.where(truth == "A", b).where(differ),
        "wrong_model_rate": b.where(truth == "A", a).where(differ),
    }
    for stage in ("variance", "difference"):
        was_run = counts[f"{stage}_pvalue_counts"].any("pvalue_bin")
        events[f"{stage}_rejection_rate"] = counts[f"{stage}_rejections"].where(was_run)
    rates = {}
    for name, count in events.items():
        rates[name] = rate = count.transpose(*a.dims) / total
        rates[f"{name}_mcse"] = rate_mcse(rate, total)
    for name in ("type1_rate", "type2_rate"):
        rates[f"{name}_low"], rates[f"{name}_high"] = (end.transpose(*a.dims) for end in wilson(rates[name], total))
        # The rate itself counts no failure as an error, which is the best that they allow.
        rates[f"{name}_best"], rates[f"{name}_worst"] = rates[name], rates[name] + rates["p_failed"]
    return rates
