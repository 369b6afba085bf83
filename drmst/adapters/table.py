"""Users' data: a data frame, or a mapping of arrays that may have leading axes of replications."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from drmst.adapters.expressions import Expression, Need
from drmst.adapters.indexes import is_pandas, is_time_index, time_order, units
from drmst.fit import as_numbers
from drmst.messages import name_rows, suggest
from drmst.numerics.compiled import Array
from drmst.status import ComparisonError, NotBatchable

_CURRENCY = "$\u20ac\u00a3"
LOOKS_NUMERIC = f"\\s*[-+\u2212(]?[{_CURRENCY}]?[\\d.,' \u00a0]*\\d[.,]?(?:[eE][-+]?\\d+)?\\s*[-%){_CURRENCY}]?\\s*"


def as_table(data: Any) -> Any:
    """A data frame for one data set; a mapping of arrays is kept if it holds a batch or a matrix."""
    if is_pandas(data, "DataFrame"):
        return data
    if isinstance(data, Mapping) and any(np.ndim(column) > 1 for column in data.values()):
        indexes = [column.index for column in data.values() if is_pandas(column, "Series", "DataFrame")]
        if not all(index.equals(indexes[0]) for index in indexes):
            raise ComparisonError("The pandas objects in data have different indexes. Join them into one data frame.")
        return {name: column for name, column in data.items() if np.ndim(column)}
    import pandas as pd

    if hasattr(data, "to_pandas"):
        return data.to_pandas()
    if not isinstance(data, Mapping) and getattr(getattr(data, "dtype", None), "names", None) is None:
        raise ComparisonError(
            f"Formulas need data= to be a data frame or a mapping of columns, not {type(data).__name__}."
        )
    try:
        return pd.DataFrame(data)
    except ValueError as error:
        raise ComparisonError(f"The columns of data do not form a table ({error}).") from None


@dataclass(eq=False)
class Sample:
    """The rows of a table on which every one of `needs` is present, in time order if it has one."""

    table: Any
    needs: Iterable[Need]
    groups: Array | None = None  # lags stay within these; -1 marks a row to leave out
    frequencies: Array | None = None  # of all rows; those with none are left out
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.framed, names = not isinstance(self.table, Mapping), list(self.table.keys())
        self.needs = sorted({need for need in self.needs if need[0] != "pi" or "pi" in names})
        for name in {name for name, _ in self.needs}:
            if (count := names.count(name)) != 1:
                problem = (
                    f"{count} columns are named {name!r}. Rename them."
                    if count
                    else f"The data have no column {name!r}. {suggest(name, names)}"
                )
                raise ComparisonError(problem)
        self.shape = (len(self.table),) if self.framed else min(map(np.shape, self.table.values()), key=len)
        self.lagged = any(lag for _, lag in self.needs)
        self.time_series = self.lagged or (self.framed and is_time_index(self.table.index))
        self._order = time_order(self.table.index) if self.framed else None
        self._units = self._lag_units() if self.lagged else None
        self.rows = self._complete_rows()

    @cached_property
    def index(self) -> Any:
        return (self.table.index if self.framed else np.arange(self.shape[-1]))[self.rows]

    @cached_property
    def weights(self) -> Array | None:
        return None if self.frequencies is None else self.frequencies[self.rows]

    @property
    def nobs(self) -> int:
        return len(self.index) if self.weights is None else int(self.weights.sum())

    @property
    def description(self) -> dict[str, Any]:
        """What every fit on these rows carries."""
        clusters = None if self.groups is None else self.groups[self.rows]
        return {"index": self.index, "weights": self.weights, "clusters": clusters, "time_series": self.time_series}

    @property
    def data(self) -> Any:
        """The table itself, on these rows."""
        if self.framed:
            return self.table.iloc[self.rows]
        return {name: self.raw(name, 0) for name in self.table}

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def raw(self, name: str, lag: int) -> Any:
        if self.framed:
            return self.table[name].array[self._source(lag)]
        column = np.asarray(self.table[name])
        if column.shape[: len(self.shape)] != self.shape:
            raise ComparisonError(f"Column {name!r} has shape {column.shape}, which does not start with {self.shape}.")
        return column[(slice(None),) * (len(self.shape) - 1) + (self._source(lag),)]

    def is_text(self, name: str) -> bool:
        return self.framed and name in self.table and self.table[name].dtype.kind not in "biufmM"

    def numbers(self, name: str, lag: int) -> Array:
        """Shape (..., n), or (k, ..., n) for a column that is a matrix, so that the two broadcast."""
        if name == "pi" and name not in self.table:  # a column of that name comes first
            return np.full((*self.shape[:-1], len(self.index)), np.pi)
        values = self.raw(name, lag)
        if not self.framed:
            if values.dtype.kind in "OUS":
                raise NotBatchable(f"Column {name!r} is not numeric. Labels need a data frame of one data set.")
            values = as_numbers(values, f"Column {name!r}")
            return np.moveaxis(values, -1, 0) if values.ndim > len(self.shape) else values
        if values.dtype.kind in "mM":
            return np.asarray((values - values.min()) / np.timedelta64(1, "D"))
        if self.is_text(name):
            import pandas as pd

            if pd.api.types.infer_dtype(np.asarray(values)) not in (
                "floating",
                "integer",
                "mixed-integer-float",
                "boolean",
                "decimal",
            ):
                self.refuse_numbers_as_text(name)
                raise ComparisonError(f"Column {name!r} holds text, such as {values[0]!r}, where numbers are needed.")
        return np.asarray(values, float)

    def holds_labels(self, name: str) -> bool:
        """Whether a column stands for categories when it is used as it is."""
        if not self.is_text(name):
            return False
        import pandas as pd

        column = self.table[name]
        if isinstance(column.dtype, pd.CategoricalDtype):
            return True
        if pd.api.types.infer_dtype(column) not in ("string", "mixed", "mixed-integer"):
            return False
        self.refuse_numbers_as_text(name)
        return True

    def refuse_numbers_as_text(self, name: str) -> None:
        """A column that is mostly numbers would otherwise become a dummy for each of them."""
        text = self.table[name].dropna().astype(str)
        distinct = text.drop_duplicates()
        numeric = distinct.str.fullmatch(LOOKS_NUMERIC)
        if len(distinct) == 0 or max(numeric.mean(), text.isin(distinct[numeric]).mean()) < 0.5:
            return
        stray = text[text.isin(distinct[~distinct.str.fullmatch(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*")])]
        where = (
            f"{stray.iloc[0]!r} in {name_rows(stray.index)} is not a plain number"
            if len(stray)
            else "it is stored as text"
        )
        raise ComparisonError(
            f"Column {name!r} looks numeric, but {where}. Correct it (a decimal comma, a unit, a code for "
            f"missing), or write C({name}) if its values are categories."
        )

    def evaluate(self, expression: Expression) -> Array:
        values = expression.evaluate(self.numbers, self.raw)
        if np.ndim(values) == 0:
            return np.full((*self.shape[:-1], len(self.index)), values)
        if len(self.shape) == 1 and not np.isfinite(values.sum()):
            bad = ~np.isfinite(values).reshape(-1, len(self.index)).all(0)
            raise ComparisonError(
                f"{expression.text} is infinite or undefined in {name_rows(self.index[bad])}. "
                "Correct or remove those rows, or change the term."
            )
        return values

    def _lag_units(self) -> Array | None:
        """What lags stay within: the units of a panel's index, or else the clusters."""
        index = self.table.index if self.framed else None
        found = self.groups if (panel := units(index)) is None else panel
        several = index is not None and (index.nlevels > 1 or (is_time_index(index) and index.has_duplicates))
        if found is None and several:
            raise ComparisonError(
                "lag() needs one series, with one row for each date. For a panel, pass cluster= with the unit."
            )
        return found

    def _earlier(self, lag: int) -> Array:
        """For each position, that of the row `lag` steps before it, or -1."""
        order = np.arange(self.shape[-1]) if self._order is None else self._order
        if self._units is not None:
            order = order[np.argsort(self._units[order], kind="stable")]
        earlier = np.full(len(order), -1)
        earlier[order[lag:]] = order[: max(len(order) - lag, 0)]
        return earlier if self._units is None else np.where(self._units[earlier] == self._units, earlier, -1)

    def _source(self, lag: int) -> Array | slice:
        if lag and isinstance(self.rows, slice) and self._units is None:
            return slice(self.rows.start - lag, self.rows.stop - lag)
        return self._earlier(lag)[self.rows] if lag else self.rows

    def _complete_rows(self) -> Array | slice:
        total, deepest = self.shape[-1], max((lag for _, lag in self.needs), default=0)
        keep = self._earlier(deepest) >= 0 if deepest else np.ones(total, bool)
        if deepest:
            self.notes.append(f"{total - keep.sum():,} rows serve only as lags; both models start after them.")
        missing, gaps = np.zeros(total, bool) if self.groups is None else self.groups < 0, []
        for name, lag in self.needs if len(self.shape) == 1 else ():
            column = self.table[name]
            absent: Any = (
                np.asarray(column.isna())
                if self.framed
                else np.isnan(as_numbers(column, name)).reshape(total, -1).any(1)
            )
            if absent.any():
                missing |= absent[self._earlier(lag)] if lag else absent
                gaps.append(name)
        if (missing := missing & keep).any():
            labels = (self.table.index if self.framed else np.arange(total))[missing]
            cause = ", ".join(dict.fromkeys(gaps)) or "the cluster"
            self.notes.append(
                f"Dropped {len(labels):,} of {total:,} rows for missing values in {cause} ({name_rows(labels)}); "
                "the models use the common rows."
            )
        keep &= ~missing if self.frequencies is None else ~missing & (self.frequencies > 0)
        if not keep.any():
            cause = (
                f"Values are missing in {', '.join(dict.fromkeys(gaps))}." if gaps else "Check the lags and weights."
            )
            raise ComparisonError(f"No row is complete for all the models. {cause}")
        if self._order is not None:
            self.notes.append("Rows were put in time order.")
            return self._order[keep[self._order]]
        first = int(keep.argmax())
        return slice(first, total) if keep[first:].all() else np.flatnonzero(keep)
