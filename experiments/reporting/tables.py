"""Each study as tables: a short summary, every cell, and the failures."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from drmst.results import markup
from experiments.core.labels import value_text
from experiments.core.rates import rate_mcse
from experiments.studies.error_rates.performance import entrants, grid_dims, size_adjusted_power

RATES = (
    "p_select_a",
    "p_select_b",
    "p_neither",
    "p_failed",
    "type1_rate",
    "type2_rate",
    "wrong_model_rate",
    "variance_rejection_rate",
)
FEW_ROWS = 16


def cells(dataset: xr.Dataset) -> pd.DataFrame:
    if dataset.attrs["kind"] == "calibration":
        return _frame(dataset[["c1_star", "c1_star_mcse", "c1_star_exact"]])
    if dataset.attrs["kind"] == "selection":
        ends = {
            f"{end}_{name}": dataset[name].isel(point=place(dataset["p_select_a_exact"], "point")).drop_vars("point")
            for end, place in (("lowest", xr.DataArray.argmin), ("highest", xr.DataArray.argmax))
            for name in ("p_select_a", "p_select_a_mcse", "p_select_a_exact")
        }
        return _frame(xr.Dataset(ends))
    names = [f"{rate}{suffix}" for rate in RATES for suffix in ("", "_mcse")]
    names += [f"type{kind}_rate_{end}" for kind in (1, 2) for end in ("low", "high", "worst")]
    hidden = [name for name in map(str, dataset.data_vars) if name.endswith("_value")]
    table = dataset[[*hidden, "replications", "risk_gap", "risk_gap_mcse", "truth", *names]]
    causes = dataset["failures"].sel(
        cause=dataset["failures"].any([d for d in dataset["failures"].dims if d != "cause"])
    )
    table = table.assign({f"failed_{cause}": causes.sel(cause=cause, drop=True) for cause in causes["cause"].values})
    return _frame(table, dataset["p_failed"].dims)


def _frame(dataset: xr.Dataset, order: Any = None) -> pd.DataFrame:
    return dataset.to_dataframe(order and list(order)).reset_index()


def summary(dataset: xr.Dataset) -> pd.DataFrame:
    """A few rows of text."""
    if dataset.attrs["kind"] != "error_rates":
        name = "c1_star" if "c1_star" in dataset else "p_select_a"
        miss, exact = np.abs(dataset[name] - dataset[f"{name}_exact"]), dataset[f"{name}_exact"]
        error = dataset["c1_star_mcse"] if name == "c1_star" else rate_mcse(exact, dataset["replications"])
        figures = {
            "values": f"{miss.size:,}",
            "largest |simulated - exact|": f"{float(miss.max()):.4f}",
            "within 2 standard errors": f"{float((miss <= 2 * error + 1e-12).mean()):.1%}",
        }
        return pd.DataFrame([{"quantity": name, **figures}])
    if dataset["p_failed"].size <= FEW_ROWS:
        return readable(dataset, cells(dataset))
    adjusted = size_adjusted_power(dataset)
    if adjusted is not None:
        dataset = dataset.assign(adjusted=adjusted)
    rows = [
        {
            "method": label,
            "alpha": f"{alpha:g}",
            **_overall(dataset.sel({"method": method, "penalty": penalty, "alpha": alpha})),
        }
        for label, (method, penalty) in entrants(dataset).items()
        for alpha in dataset["alpha"].values
    ]
    return pd.DataFrame(rows)


def _overall(one: xr.Dataset) -> dict[str, str]:
    row, null, truth = {}, one["type1_rate"], one["truth"]
    if null.notnull().any():
        worst = one.isel(null.argmax(...))
        row["worst Type 1"] = _with_error(float(worst["type1_rate"]), float(worst["type1_rate_mcse"]))
        row["where"] = " ".join(
            f"{dim}={value_text(dim, worst[dim].item())}"
            for dim in grid_dims(one)
            if one.sizes[dim] > 1 and dim != "shift"
        )
    if "adjusted" in one:
        row["worst if not short"] = _number(float(null.where(one["short_samples"] == 0).max()))
        for side in "AB":
            power, adjusted = (_number(float(one[name].where(truth == side).mean())) for name in ("power", "adjusted"))
            row[f"power {side} (adjusted)"] = f"{power} ({adjusted})" if adjusted else power
    elif truth.isin(["A", "B"]).any():
        row["mean Type 2"], row["worst wrong model"] = (
            _number(float(one["type2_rate"].mean())),
            _number(float(one["wrong_model_rate"].max())),
        )
    if unclear := int((truth == "unclear").sum()):
        row["cells too near H0 to classify"] = str(unclear)
    return {**row, "failed": f"{int(one['failures'].sum()):,}"}


def readable(dataset: xr.Dataset, frame: pd.DataFrame) -> pd.DataFrame:
    """Rows of `cells` as text, with each Monte Carlo error in brackets after its figure."""
    out = {
        str(key): [value_text(str(key), value) for value in frame[key].tolist()]
        for key in frame
        if key in dataset.dims and (dataset.sizes[key] > 1 or key in ("n", "method", "penalty", "alpha"))
    }
    if dataset.attrs["kind"] != "error_rates":
        for name in frame:
            if name not in dataset.dims and not name.endswith("_mcse"):
                out[name] = list(map(_with_error, frame[name], frame.get(f"{name}_mcse", 0 * frame[name])))
        return pd.DataFrame(out)
    out["risk gap"] = [
        f"{gap:.4g} ({error:.1g})" if error else f"{round(gap, 10) + 0:.4g}"
        for gap, error in zip(frame["risk_gap"], frame["risk_gap_mcse"], strict=True)
    ]
    out["truth"] = (
        frame["truth"].replace({"A": "A better", "B": "B better", "unclear": "too near zero to classify"}).tolist()
    )
    for name, title in (
        ("p_select_a", "selects A"),
        ("p_select_b", "selects B"),
        ("type1_rate", "Type 1"),
        ("type2_rate", "Type 2"),
    ):
        if frame[name].notna().any():
            out[title] = list(map(_with_error, frame[name], frame[f"{name}_mcse"]))
    causes = frame.filter(regex="^failed_")
    out["failed"] = [
        ", ".join(f"{count} {name[7:]}" for name, count in row.items() if count) or "0" for _, row in causes.iterrows()
    ]
    if causes.shape[1]:
        best, worst = (frame[f"type1_rate{end}"].fillna(frame[f"type2_rate{end}"]) for end in ("", "_worst"))
        out["best to worst rate"] = [
            _number(low) and f"{low:.4f} to {high:.4f}" for low, high in zip(best, worst, strict=True)
        ]
    return pd.DataFrame(out)


def failures(dataset: xr.Dataset) -> pd.DataFrame:
    """The first failure of each cell that had one, as `replay` takes it."""
    if "first_failure" not in dataset:
        return pd.DataFrame()
    frame, keys = _frame(dataset[["first_failure", "first_failure_message"]]), grid_dims(dataset)
    frame = frame[frame["first_failure"] >= 0]
    where = [
        " ".join(f"{key}={value_text(key, row[key])}" for key in keys if dataset.sizes[key] > 1)
        for row in frame.to_dict("records")
    ]
    return pd.DataFrame(
        {
            "cell": where,
            "replication": frame["first_failure"].astype(str),
            "first error": frame["first_failure_message"],
        }
    )


def _number(value: float) -> str:
    return "" if np.isnan(value) else f"{value:.4f}"


def _with_error(value: float, error: float) -> str:
    return f"{value:.4f} ({error:.4f})" if error > 0 else _number(value)


def as_text(table: pd.DataFrame) -> str:
    return markup.text_table([list(table.columns), *table.values.tolist()])


def as_latex(table: pd.DataFrame) -> str:
    return markup.latex_table(list(table.columns), table.values.tolist()) + "\n"


def as_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def inert(value: Any) -> Any:
        return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value

    text = {name: table[name].map(inert) for name in table if table[name].dtype.kind not in "biuf"}
    return table.assign(**text).rename(columns=inert).to_csv(index=False, float_format="%.10g", lineterminator="\n")
