"""What a pandas index says about time and units."""

import sys
from typing import Any

import numpy as np

from drmst.numerics.compiled import Array
from drmst.status import ComparisonError


def is_pandas(value: Any, *kinds: str) -> bool:
    """Without importing pandas: if nobody has, the value is not one of its objects."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, tuple(getattr(pandas, kind) for kind in kinds))


def _time_levels(index: Any) -> list[bool]:
    levels = index.levels if is_pandas(index, "MultiIndex") else [index]
    return [is_pandas(level, "DatetimeIndex", "PeriodIndex", "TimedeltaIndex") for level in levels]


def is_time_index(index: Any) -> bool:
    """Dates, alone or as one level of a panel's index."""
    return sum(_time_levels(index)) == 1


def units(index: Any) -> Array | None:
    """Codes for the units of a panel that is indexed by unit and date."""
    if not is_time_index(index) or index.nlevels == 1:
        return None
    return index.droplevel(_time_levels(index).index(True)).factorize(sort=True)[0]


def time_order(index: Any) -> Array | None:
    """Positions in order of unit and then of time, if the index has dates and is not in that order."""
    if not is_time_index(index):
        return None
    dates, unit = index.get_level_values(_time_levels(index).index(True)), units(index)
    if dates.hasnans:
        raise ComparisonError("The time index has missing dates. Fill them in or remove those rows.")
    if unit is None and dates.is_monotonic_increasing:
        return None
    order = np.lexsort([dates.asi8] if unit is None else [dates.asi8, unit])
    return None if (np.diff(order) == 1).all() else order
