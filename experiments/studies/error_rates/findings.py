"""What is shown of an error-rate study: a short summary, every cell, the failures and the figures."""

from collections.abc import Mapping

import pandas as pd
import xarray as xr

from experiments.core.labels import value_text
from experiments.reporting.report import Findings
from experiments.reporting.tables import LATEX_ROWS, labels, number, with_error
from experiments.studies.error_rates.figures import drawings
from experiments.studies.error_rates.performance import entrants, grid_dims, size_adjusted_power

TRUTHS = {"A": "A better", "B": "B better", "unclear": "too near zero to classify"}
TITLES = {"p_select_a": "selects A", "p_select_b": "selects B", "type1_rate": "Type 1", "type2_rate": "Type 2"}
RATES = (
    "p_select_a", "p_select_b", "p_neither", "p_failed", "type1_rate", "type2_rate", "wrong_model_rate",
    "variance_rejection_rate",
)  # fmt: skip
PAGE = "studies/error_rates/report.html.jinja"
FEW_ROWS = 16  # no more than these are their own summary


def findings(dataset: xr.Dataset) -> Findings:
    cells = _cells(dataset)
    readable = _readable(dataset, cells[:LATEX_ROWS])
    summary = readable if len(cells) <= FEW_ROWS else _summary(dataset)
    return Findings(dataset, PAGE, grid_dims(dataset), cells, readable, summary, drawings(dataset), _failures(dataset))


def _cells(dataset: xr.Dataset) -> pd.DataFrame:
    names = [f"{rate}{suffix}" for rate in RATES for suffix in ("", "_mcse")]
    names += [f"type{kind}_rate_{end}" for kind in (1, 2) for end in ("low", "high", "worst")]
    hidden = [name for name in map(str, dataset.data_vars) if name.endswith("_value")]
    table = dataset[[*hidden, "replications", "risk_gap", "risk_gap_mcse", "truth", *names]]
    for cause in dataset["cause"].values:
        if (failed := dataset["failures"].sel(cause=cause, drop=True)).any():
            table[f"failed_{cause}"] = failed
    return table.to_dataframe(dataset["p_failed"].dims).reset_index()


def _summary(dataset: xr.Dataset) -> pd.DataFrame:
    if (adjusted := size_adjusted_power(dataset)) is not None:
        dataset = dataset.assign(adjusted=adjusted)
    rows = []
    for label, (method, penalty) in entrants(dataset).items():
        for alpha in dataset["alpha"].values:
            one = dataset.sel({"method": method, "penalty": penalty, "alpha": alpha})
            rows.append({"method": label, "alpha": f"{alpha:g}", **_overall(one)})
    return pd.DataFrame(rows)


def _overall(one: xr.Dataset) -> dict[str, str]:
    row, null, truth = {}, one["type1_rate"], one["truth"]
    if null.notnull().any():
        worst = one.isel(null.argmax(...))
        row["worst Type 1"] = with_error(float(worst["type1_rate"]), float(worst["type1_rate_mcse"]))
        row["where"] = _place(one, {dim: worst[dim].item() for dim in grid_dims(one) if dim != "shift"})
    if "adjusted" in one:
        row["worst if not short"] = number(float(null.where(one["short_samples"] == 0).max()))
        for side in "AB":
            power, adjusted = (number(float(one[name].where(truth == side).mean())) for name in ("power", "adjusted"))
            row[f"power {side} (adjusted)"] = f"{power} ({adjusted})" if adjusted else power
    elif truth.isin(["A", "B"]).any():
        row["mean Type 2"] = number(float(one["type2_rate"].mean()))
        row["worst wrong model"] = number(float(one["wrong_model_rate"].max()))
    if unclear := int((truth == "unclear").sum()):
        row["cells too near H0 to classify"] = str(unclear)
    return {**row, "failed": f"{int(one['failures'].sum()):,}"}


def _readable(dataset: xr.Dataset, frame: pd.DataFrame) -> pd.DataFrame:
    """Rows of cells as text, with each Monte Carlo error in brackets after its figure."""
    out = labels(dataset, frame, always=("n", "method", "penalty", "alpha"))
    out["risk gap"] = [
        f"{gap:.4g} ({error:.1g})" if error else f"{round(gap, 10) + 0:.4g}"
        for gap, error in zip(frame["risk_gap"], frame["risk_gap_mcse"], strict=True)
    ]
    out["truth"] = frame["truth"].replace(TRUTHS).tolist()
    for name, title in TITLES.items():
        if frame[name].notna().any():
            out[title] = list(map(with_error, frame[name], frame[f"{name}_mcse"]))
    causes = frame.filter(regex="^failed_")
    out["failed"] = [
        ", ".join(f"{count} {name[7:]}" for name, count in row.items() if count) or "0" for _, row in causes.iterrows()
    ]
    if causes.shape[1]:
        best, worst = (frame[f"type1_rate{end}"].fillna(frame[f"type2_rate{end}"]) for end in ("", "_worst"))
        out["best to worst rate"] = [
            number(low) and f"{low:.4f} to {high:.4f}" for low, high in zip(best, worst, strict=True)
        ]
    return pd.DataFrame(out)


def _failures(dataset: xr.Dataset) -> pd.DataFrame:
    """The first failure of each cell that had one, as `replay` takes it."""
    # A frame needs a dimension, and a grid may have none.
    frame = dataset.isel(alpha=[0])[["first_failure", "first_failure_message", "alpha"]].to_dataframe().reset_index()
    frame = frame[frame["first_failure"] >= 0]
    where = [_place(dataset, row) for row in frame.to_dict("records")]
    first, message = frame["first_failure"].astype(str), frame["first_failure_message"]
    return pd.DataFrame({"cell": where, "replication": first, "first error": message})


def _place(dataset: xr.Dataset, cell: Mapping[str, str | float]) -> str:
    keys = (key for key in grid_dims(dataset) if key in cell and dataset.sizes[key] > 1)
    return " ".join(f"{key}={value_text(key, cell[key])}" for key in keys)
