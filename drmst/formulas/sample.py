"""Users' data: a data frame, or a mapping of arrays that may have leading axes of replications."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from drmst.core.fit import as_numbers
from drmst.core.indexes import as_times, is_pandas, order_of, times_and_units
from drmst.core.messages import name_rows, suggest
from drmst.core.status import ComparisonError, NotBatchable
from drmst.formulas.disguises import refuse_disguised
from drmst.formulas.expressions import Expression, Need, from_tree
from drmst.formulas.lags import Lags
from drmst.numerics.compiled import Array

TIME_COLUMN = "<time>"  # the times of rows that are in order already, and keep other labels, such as a file's lines
# By NumPy's letter for a type, or pandas' word for the objects in a column.
_KINDS = {
    **dict.fromkeys(("i", "u", "f", "floating", "integer", "mixed-integer-float", "decimal"), "numbers"),
    **dict.fromkeys(("b", "boolean"), "booleans"),
    **dict.fromkeys(("m", "M", "date", "datetime", "datetime64", "timedelta", "timedelta64", "period"), "times"),
}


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
        times, units = times_and_units(self.table.index) if self.framed else (None, None)
        self.time_series = self.lagged or times is not None
        self._order = order_of(times, units)
        self._lags = self._find_lags(times, units) if self.lagged else None
        self._columns: dict[str, Any] = {}
        self._kinds: dict[str, str] = {}
        self._known_moments: dict[str, tuple[Array, Array, float]] = {}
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
            return self._column(name).array[self._source(lag)]
        column = np.asarray(self.table[name])
        if column.shape[: len(self.shape)] != self.shape:
            raise ComparisonError(f"Column {name!r} has shape {column.shape}, which does not start with {self.shape}.")
        return column[(slice(None),) * (len(self.shape) - 1) + (self._source(lag),)]

    def is_text(self, name: str) -> bool:
        return self.framed and name in self.table and self._column(name).dtype.kind not in "biufmM"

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
        if (kind := self._kind(name)) == "times":
            return self._days(name, lag)
        if kind == "labels":
            refuse_disguised(name, self.table[name])
            raise ComparisonError(f"Column {name!r} holds text, such as {values[0]!r}, where numbers are needed.")
        return np.asarray(values, float)

    def holds_labels(self, name: str) -> bool:
        """Whether a column stands for categories when it is used as it is."""
        if not self.is_text(name):
            return False
        dtype = self._column(name).dtype
        if dtype == "category" or str(dtype).startswith("dictionary"):
            return True
        if labels := self._kind(name) == "labels":
            refuse_disguised(name, self.table[name])
        return labels

    def holds_booleans(self, name: str) -> bool:
        return name in self.table and self._kind(name) == "booleans"

    def population(self, expression: Expression) -> tuple[Array, Array | None]:
        """The values and weights on every row that has them, whatever else it lacks, as in statsmodels and R."""
        sample = self
        if len(self.index) < self.shape[-1]:
            sample = Sample(self.table, expression.needs, self.groups, self.frequencies)
            sample._known_moments = self._known_moments
        values, weights = sample.compute(expression), sample.weights
        if values.ndim == 1 and (defined := np.isfinite(values)).any():
            return values[defined], None if weights is None else weights[defined]
        return values, weights

    def compute(self, expression: Expression) -> Array:
        """The values on these rows, finite or not."""
        values = expression.evaluate(self.numbers, self.raw, self._moments)
        if np.ndim(values) == 0:
            return np.full((*self.shape[:-1], len(self.index)), values)
        return values

    def evaluate(self, expression: Expression) -> Array:
        values = self.compute(expression)
        if len(self.shape) == 1 and not np.isfinite(values.sum()):
            bad = ~np.isfinite(values).reshape(-1, len(self.index)).all(0)
            raise ComparisonError(
                f"{expression.text} is infinite or undefined in {name_rows(self.index[bad])}. "
                "Correct or remove those rows, or change the term."
            )
        return values

    def _column(self, name: str) -> Any:
        """Looked up once, which in a small comparison saves a good part of the time."""
        if name not in self._columns:
            self._columns[name] = self.table[name]
        return self._columns[name]

    def _moments(self, node: ast.expr) -> tuple[Array, Array, float]:
        if (text := ast.unparse(node)) not in self._known_moments:
            values, weights = self.population(from_tree(node, text))
            count = float(values.shape[-1] if weights is None else weights.sum())
            mean = np.average(values, -1, weights, keepdims=True)
            squares = count * np.average(np.square(values - mean), -1, weights, keepdims=True)
            self._known_moments[text] = mean, squares, count
        return self._known_moments[text]

    def _kind(self, name: str) -> str:
        """What a column holds: "numbers", "booleans", "times" or "labels"."""
        if name not in self._kinds:
            column = self._column(name) if self.framed else np.asarray(self.table[name])
            kind = _KINDS.get(column.dtype.kind, "labels")
            if kind == "labels" and self.framed and str(column.dtype) not in ("str", "string"):
                import pandas as pd

                kind = _KINDS.get(pd.api.types.infer_dtype(np.asarray(self._column(name).dropna())), "labels")
            self._kinds[name] = kind
        return self._kinds[name]

    def _days(self, name: str, lag: int) -> Array:
        """Durations in days, and dates in days since the first that the models use."""
        import pandas as pd

        times: Any = as_times(pd.Index(self.table[name]))
        times = times.to_timestamp() if isinstance(times, pd.PeriodIndex) else times
        if times.dtype.kind == "M":
            lags = {lag, *(back for other, back in self.needs if other == name)}
            times = times - min(times[self._source(back)].min() for back in lags)
        return np.asarray(times[self._source(lag)] / np.timedelta64(1, "D"))

    def _find_lags(self, times: Any, units: Array | None) -> Lags:
        """Lags stay within the units of a panel's index, or else the clusters."""
        units = self.groups if units is None else units
        if self.framed and times is None:
            if TIME_COLUMN in self.table:
                import pandas as pd

                column = pd.Index(self.table[TIME_COLUMN])
                times = column if (dates := as_times(column)) is None else dates
            elif units is None and self.table.index.nlevels > 1:
                raise ComparisonError(
                    "lag() needs one series, with one row for each date. For a panel, pass cluster= with the unit."
                )
        lags = Lags(self.shape[-1], times, units, self.frequencies)
        if lags.irregular:
            self.note("The times are not evenly spaced, so lag() counts rows, however far apart they are.")
        if lags.after_gaps.size:
            self.note(
                f"Periods are absent before {name_rows(self.table.index[lags.after_gaps])}. lag() does not step "
                "over them, so the rows that need them were left out."
            )
        return lags

    def _earlier(self, lag: int) -> Array:
        assert self._lags is not None
        return self._lags.earlier(lag)

    def _source(self, lag: int) -> Array | slice:
        if lag and isinstance(self.rows, slice) and self._lags is not None and self._lags.adjacent:
            return slice(self.rows.start - lag, self.rows.stop - lag)
        return self._earlier(lag)[self.rows] if lag else self.rows

    def _complete_rows(self) -> Array | slice:
        total = self.shape[-1]
        keep = np.ones(total, bool)
        if self.lagged:
            for lag in {lag for _, lag in self.needs if lag}:
                keep &= self._earlier(lag) >= 0
            present = total if self.frequencies is None else np.count_nonzero(self.frequencies)
            self.notes.append(f"{present - keep.sum():,} rows serve only as lags; both models start after them.")
        missing, gaps = np.zeros(total, bool) if self.groups is None else self.groups < 0, []
        for name, lag in self.needs if len(self.shape) == 1 else ():
            column = self._column(name)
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
