"""Users' data: a data frame, or a mapping of arrays that may have leading axes of replications."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from drmst.core.fit import as_numbers
from drmst.core.indexes import as_times, is_pandas
from drmst.core.messages import suggest
from drmst.core.status import ComparisonError
from drmst.formulas.disguises import refuse_disguised
from drmst.numerics.compiled import Array

if TYPE_CHECKING:
    import pandas as pd

Data: TypeAlias = "pd.DataFrame | Mapping[str, ArrayLike]"
TIME_COLUMN = "<time>"  # the times of rows that are in order already, and keep other labels, such as a file's lines
# By NumPy's letter for a type, or pandas' word for the objects in a column.
_KINDS = {
    **dict.fromkeys(("i", "u", "f", "floating", "integer", "mixed-integer-float", "decimal"), "numbers"),
    **dict.fromkeys(("b", "boolean"), "booleans"),
    **dict.fromkeys(("m", "M", "date", "datetime", "datetime64", "timedelta", "timedelta64", "period"), "times"),
}


def as_table(data: Any) -> Data:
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


class Table:
    """The columns of a data frame or of a mapping of arrays, and what each holds."""

    def __init__(self, source: Data) -> None:
        self.source, self.names = source, list(source.keys())
        self.frame: pd.DataFrame | None = None if isinstance(source, Mapping) else source
        self.shape = min(map(np.shape, source.values()), key=len) if self.frame is None else (len(source),)
        self._columns: dict[str, pd.Series] = {}
        self._kinds: dict[str, str] = {}

    @cached_property
    def labels(self) -> pd.Index | Array:
        return np.arange(self.shape[-1]) if self.frame is None else self.frame.index

    def require(self, name: str) -> None:
        if not (count := self.names.count(name)):
            raise ComparisonError(f"The data have no column {name!r}. {suggest(name, self.names)}")
        if count > 1:
            raise ComparisonError(f"{count} columns are named {name!r}. Rename them.")

    def column(self, name: str) -> pd.Series:
        """An array, if the source is a mapping. Looked up once, which in a small comparison saves much of the time."""
        if name not in self._columns:
            self._columns[name] = np.asarray(self.source[name]) if self.frame is None else self.frame[name]
        return self._columns[name]

    def missing(self, name: str) -> Array:
        if self.frame is None:
            return np.asarray(np.isnan(as_numbers(self.source[name], name)).reshape(self.shape[-1], -1).any(1))
        return np.asarray(self.column(name).isna())

    def kind(self, name: str) -> str:
        """What a column holds: "numbers", "booleans", "times" or "labels"."""
        if name not in self._kinds:
            column = self.column(name)
            kind = _KINDS.get(column.dtype.kind, "labels")
            if kind == "labels" and self.frame is not None and str(column.dtype) not in ("str", "string"):
                import pandas as pd

                kind = _KINDS.get(pd.api.types.infer_dtype(np.asarray(column.dropna())), "labels")
            self._kinds[name] = kind
        return self._kinds[name]

    def times(self, name: str) -> pd.Index:
        """A column in pandas' own index for its dates, periods or durations. Numbers stay as they are."""
        import pandas as pd

        column = pd.Index(self.column(name))
        return column if (times := as_times(column)) is None else times

    def is_text(self, name: str) -> bool:
        return self.frame is not None and name in self.frame and self.column(name).dtype.kind not in "biufmM"

    def holds_labels(self, name: str) -> bool:
        """Whether a column stands for categories when it is used as it is."""
        if not self.is_text(name):
            return False
        if str(self.column(name).dtype).startswith(("category", "dictionary")):
            return True
        if labels := self.kind(name) == "labels":
            refuse_disguised(name, self.column(name))
        return labels

    def holds_booleans(self, name: str) -> bool:
        return name in self.source and self.kind(name) == "booleans"
