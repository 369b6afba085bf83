"""Which row lies a given number of periods before another."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from drmst.core.status import ComparisonError
from drmst.numerics.compiled import Array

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
        self._found: dict[int, Array] = {}
        if self.times is not None and not self.times.is_monotonic_increasing:
            rows = rows[self.times[rows].argsort(kind="stable")]
        linked = np.ones(max(len(rows) - 1, 0), bool)
        if self.units is not None:
            rows = rows[self.units[rows] >= 0]
            rows = rows[np.argsort(self.units[rows], kind="stable")]
            linked = np.diff(self.units[rows]) == 0
        self._in_order = self.units is None and len(rows) == self.total
        self._in_order &= self.times is None or self.times.is_monotonic_increasing
        self._rows, self._periods = rows, np.arange(len(rows))
        self.after_gaps = rows[:0]  # the rows that follow an absent period
        if self.times is not None and linked.any() and (counts := self._steps(self.times, linked)) is not None:
            steps = np.ones(len(linked), int)
            steps[linked] = counts
            self._periods[1:], self.after_gaps = np.cumsum(steps), rows[1:][steps > 1]

    @property
    def adjacent(self) -> bool:
        """Whether the rows are one series, in order and with none absent."""
        return self._in_order and not self.after_gaps.size

    def earlier(self, lag: int) -> Array:
        """For each position, that of the row `lag` periods before it, or a negative number."""
        if self.adjacent:
            return np.arange(self.total) - min(lag, self.total)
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

    def _steps(self, times: pd.Index, linked: Array) -> Array | None:
        """The periods from each row to the next of its series; None if that is always one."""
        if times.dtype.kind in "mM" and times.freq is not None and len(self._rows) == self.total:
            return None  # pandas vouches that none is absent
        times = times if self._in_order else times[self._rows]
        gaps = np.diff(np.asarray(times) if times.dtype.kind in "iuf" else times.asi8)[linked]
        if (shortest := gaps.min()) == 0:
            raise ComparisonError(
                f"lag() needs one row for each date in a series, but {times[1:][linked][gaps.argmin()]} repeats. For "
                "a panel, pass cluster= with the unit, or index the rows by unit and date."
            )
        if shortest == gaps.max():
            return None
        from drmst.formulas.periods import periods_between

        steps = periods_between(times, linked)
        self.irregular = steps is None
        return steps
