"""The dataset of an error-rate study. docs/format.md describes it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from drmst.core.status import Status
from experiments.core.grid import storable
from experiments.core.rates import rate_mcse, wilson
from experiments.core.tally import Tally
from experiments.studies.error_rates.counts import BINS, GROUPS, REPAIRS, layout
from experiments.studies.error_rates.risk import Gap

if TYPE_CHECKING:
    from experiments.studies.error_rates.study import ErrorRates


def error_dataset(
    study: "ErrorRates", tallies: Sequence[Tally], replications: Sequence[int], gaps: Sequence[Gap]
) -> xr.Dataset:
    keys, shape = tuple(study.grid.axes), study.grid.shape

    def by_cell(values: Any) -> xr.DataArray:
        return xr.DataArray(np.reshape(values, shape), dims=keys)

    stacked = np.reshape([tally.counts for tally in tallies], (*shape, len(study.variants), -1))
    counts = {
        name: xr.DataArray(
            stacked[..., place][..., study.variant_places, :], dims=(*keys, "method", "penalty", GROUPS[name])
        )
        for name, place in layout(len(study.alphas)).items()
    }
    total, truth = by_cell(replications), by_cell([gap.truth for gap in gaps])
    variables = {
        **_rates(counts, total, truth),
        "replications": total,
        "risk_gap": by_cell([gap.value for gap in gaps]),
        "risk_gap_mcse": by_cell([gap.error for gap in gaps]),
        "truth": truth,
        "failures": counts["statuses"].isel(status=slice(1, None)).rename(status="cause"),
        "short_samples": counts["short_samples"].max(("method", "penalty", "once")),
        "first_failure": by_cell([tally.failure[0] if tally.failure else -1 for tally in tallies]),
        "first_failure_message": by_cell([tally.failure[1] if tally.failure else "" for tally in tallies]),
        **{name: values for name, values in counts.items() if name == "repairs" or name.endswith("_counts")},
        **{f"{key}_value": by_cell(values) for key, values in _hidden_settings(study).items()},
    }
    coordinates = {
        "method": study.methods,
        "penalty": study.penalties,
        "alpha": list(study.alphas),
        "cause": [status.name.lower() for status in Status if status],
        "repair": list(REPAIRS),
        **{dim: edges[:-1] for dim, edges in BINS.items()},
    }
    return xr.Dataset(variables, {**study.grid.coordinates, **coordinates})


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
        **{
            f"{stage}_rejection_rate": counts[f"{stage}_rejections"].where(
                counts[f"{stage}_pvalue_counts"].any("pvalue_bin")
            )
            for stage in ("variance", "difference")
        },
    }
    rates = {}
    for name, count in events.items():
        rates[name] = rate = count.transpose(*a.dims) / total
        rates[f"{name}_mcse"] = rate_mcse(rate, total)
    for name in ("type1_rate", "type2_rate"):
        rates[f"{name}_low"], rates[f"{name}_high"] = (end.transpose(*a.dims) for end in wilson(rates[name], total))
        # The rate itself counts no failure as an error, which is the best that they allow.
        rates[f"{name}_best"], rates[f"{name}_worst"] = rates[name], rates[name] + rates["p_failed"]
    return rates


def _hidden_settings(study: "ErrorRates") -> dict[str, list[Any]]:
    """The values of keys that were tied to a label or solved for, which no coordinate shows."""
    labels, defaults = (
        study.grid.coordinates,
        {**study.source.defaults, **study.source.fixed, "pair": study.node["pair"]},
    )
    found = {}
    for key in dict.fromkeys(key for settings in study.settings for key in settings):
        values = [
            settings.get(key, defaults.get(key, cell.tau))
            for settings, cell in zip(study.settings, study.cells, strict=True)
        ]
        values = storable(values)
        if key not in labels or (isinstance(labels[key][0], str) and not isinstance(values[0], str)):
            found[key] = values
    return found
