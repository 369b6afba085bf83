"""Performance measures that are read off an error-rate dataset."""

import numpy as np
import xarray as xr

from drmst.inference.methods import METHODS, takes_penalty
from experiments.core.rates import bin_edges, histogram_quantile, histogram_rank


def grid_dims(dataset: xr.Dataset) -> list[str]:
    return list(map(str, dataset["risk_gap"].dims))


def entrants(dataset: xr.Dataset) -> dict[str, tuple[str, str]]:
    """Each distinct (method, penalty) by its label. A method that takes no penalty appears once."""
    found = {}
    for method in dataset["method"].values.tolist():
        penalised = takes_penalty(method)
        for penalty in dataset["penalty"].values.tolist()[: None if penalised else 1]:
            shown = METHODS[method].default_penalty if penalised and penalty == "auto" else penalty
            found[f"{method}, {shown}" if penalised else method] = method, penalty
    return found


def size_adjusted_power(dataset: xr.Dataset) -> xr.DataArray | None:
    """Power at the cut-off that rejects exactly alpha of the matching null, the cell with `shift` 0."""
    if "shift" not in dataset.dims or 0 not in dataset["shift"].values.tolist():
        return None
    edges, null = bin_edges(dataset["pvalue_bin"].values, 1), dataset.sel(shift=0, drop=True)
    counts = null["pvalue_a_counts"] + null["pvalue_b_counts"]
    right = dataset["pvalue_a_counts"].where(dataset["truth"] == "A", dataset["pvalue_b_counts"])
    bins = [["pvalue_bin"], []]
    cut = xr.apply_ufunc(
        lambda counts, rank: histogram_quantile(
            counts + np.zeros_like(rank, int)[..., None], edges, rank + np.zeros(counts.shape[:-1])
        ),
        counts,
        null["replications"] * dataset["alpha"],
        input_core_dims=bins,
    )
    found = xr.apply_ufunc(lambda counts, value: histogram_rank(counts, edges, value), right, cut, input_core_dims=bins)
    has_level = xr.DataArray(
        [not (name in METHODS and METHODS[name].always_selects) for name in dataset["method"].values], dims="method"
    )
    return (found / dataset["replications"]).where(
        dataset["truth"].isin(["A", "B"]) & (null["truth"] == "H0") & has_level
    )
