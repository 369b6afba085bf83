"""What the tables of all studies share."""

from collections.abc import Collection

import numpy as np
import pandas as pd
import xarray as xr

from drmst.results import markup
from experiments.core.labels import value_text

LATEX_ROWS = 3000  # the most that are made readable; the CSV files have them all


def labels(dataset: xr.Dataset, frame: pd.DataFrame, always: Collection[str] = ()) -> dict[str, list[str]]:
    """The frame's columns of dimensions as text: those that vary, and those shown `always`."""
    shown = [key for key in frame if key in dataset.dims and (dataset.sizes[key] > 1 or key in always)]
    return {key: [value_text(key, value) for value in frame[key].tolist()] for key in shown}


def number(value: float) -> str:
    return "" if np.isnan(value) else f"{value:.4f}"


def with_error(value: float, error: float) -> str:
    return f"{value:.4f} ({error:.4f})" if error > 0 else number(value)


def as_text(table: pd.DataFrame) -> str:
    return markup.text_table([list(table.columns), *table.values.tolist()])


def as_latex(table: pd.DataFrame) -> str:
    return markup.latex_table(list(table.columns), table.values.tolist()) + "\n"


def as_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def inert(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value

    text = {name: table[name].map(inert) for name in table if table[name].dtype.kind not in "biuf"}
    return table.assign(**text).rename(columns=inert).to_csv(index=False, float_format="%.10g", lineterminator="\n")
