"""Which row lies a given number of periods before another."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from drmst.adapters.periods import periods_between
from drmst.numerics.compiled import Array
from drmst.status import ComparisonError

if TYPE_CHECKING:
    import pandas as pd


@dataclass(eq=False)
class Lags:
    """Lags among `total` rows, within `units`: by the calendar of `times`, or else by the order of the rows."""

    total: int
    times: pd.Index | None
    units: Array | None
    frequencies: Array | None
    irregular: bool = field(default=False, init=False)

    def __post_init__(self) -> None:
        rows = np.arange(self.total) if self.frequencies is None else np.flatnonzero(self.frequencies)
        if self.frequencies is not None and (self.frequencies > 1).any():
            raise ComparisonError(
                "lag() with weights above 1 is ambiguous: the row before a repeated row may be its own copy, or the "
                "period before. Compute the lag as a column, or repeat the rows yourself."
            )
        if self.times is not None:
            rows = rows[self.times[rows].argsort(kind="stable")]
        linked = np.ones(max(len(rows) - 1, 0), bool)
        if self.units is not None:
            rows = rows[self.units[rows] >= 0]
            rows = rows[np.argsort(self.units[rows], kind="stable")]
            linked = np.diff(self.units[rows]) == 0
        steps = np.ones(len(linked), int)
        if self.times is not None and linked.any():
            steps[linked] = self._steps(self.times[rows], linked)
        self._rows, self._periods = rows, np.concatenate([[0], np.cumsum(steps)])[: len(rows)]
        self.after_gaps = rows[1:][steps > 1]  # the rows that follow an absent period
        self._found: dict[int, Array] = {}

    @property
    def adjacent(self) -> bool:
        """Whether the rows are one series with none absent."""
        return self.units is None and len(self._rows) == self.total and not self.after_gaps.size

    def earlier(self, lag: int) -> Array:
        """For each position, that of the row `lag` periods before it, or -1."""
        if lag not in self._found:
            rows, periods = self._rows, self._periods
            wanted = periods - min(lag, 2**62)
            places = np.searchsorted(periods, wanted) if self.after_gaps.size else np.maximum(wanted, 0)
            present = periods[places] == wanted
            if self.units is not None:
                present &= self.units[rows[places]] == self.units[rows]
            self._found[lag] = np.full(self.total, -1)
            self._found[lag][rows[present]] = rows[places[present]]
        return self._found[lag]

    def _steps(self, times: pd.Index, linked: Array) -> Array | int:
        if (repeats := np.flatnonzero((times[1:] == times[:-1]) & linked)).size:
            raise ComparisonError(
                f"lag() needs one row for each date in a series, but {times[repeats[0]]} repeats. For a panel, pass "
                "cluster= with the unit, or index the rows by unit and date."
            )
        assert self.times is not None
        if self.times.dtype.kind in "mM" and self.times.freq is not None and len(times) == self.total:
            return 1  # pandas vouches that none is absent
        steps = periods_between(times, linked)
        self.irregular = steps is None
        return 1 if steps is None else steps
